import csv

import numpy as np
import pandas as pd

from arbordx.data.write import write_csv


def written(frames, tmp_path):
    write_csv(frames, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_formulas_stay_text_in_cells_and_headers(tmp_path):
    formulas = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t1"]
    frame = pd.DataFrame({"=name": formulas, "label": pd.Categorical(formulas)})
    expected = [["'=name", "label"], *([f"'{formula}"] * 2 for formula in formulas)]
    assert written([frame], tmp_path) == expected
    assert frame["=name"].tolist() == formulas


def test_everything_else_is_written_as_it_came(tmp_path):
    cells = ["007", "-1", "-2.5e-3", "++", "-", "恶性", 'a,"b"\nc', "a\r=1", ""]
    assert written([pd.DataFrame({"id": cells})], tmp_path)[1:] == [[cell] for cell in cells]
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_batches_share_one_header_and_floats_lose_nothing(tmp_path):
    frames = (pd.DataFrame({"p": [value], "note": [None]}) for value in (-0.1 - 0.2, np.nan))
    assert written(frames, tmp_path) == [["p", "note"], ["-0.30000000000000004", ""], ["", ""]]
