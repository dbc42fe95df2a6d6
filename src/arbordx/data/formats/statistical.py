"""SPSS and Stata files, with their value labels and declared missing values."""

from pathlib import Path
from typing import IO

import pandas as pd
import pyreadstat

from arbordx.core.encoding import category_name
from arbordx.data.dataset import Reading
from arbordx.data.files import damage_reported
from arbordx.data.formats.frame import frame_sheet
from arbordx.data.limits import check_shape
from arbordx.data.sheet import Expected, Sheet
from arbordx.errors import InputError, listing


def read(file: IO[bytes], path: Path, reading: Reading, expected: Expected) -> Sheet:
    if path.suffix.lower() == ".gz":
        raise InputError(f"Unpack '{path.name}' first: SPSS and Stata files are read as they are.")
    is_stata = path.suffix.lower() == ".dta"
    load = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    with damage_reported(path, "a Stata file" if is_stata else "an SPSS file"):
        _, about = load(str(path), metadataonly=True, encoding=reading.encoding)
        check_shape(about.number_rows or 0, about.number_columns or 0)
        frame, about = load(str(path), encoding=reading.encoding)
    partly_labelled = []
    for name, labels in about.variable_value_labels.items():
        codes = frame[name].dropna()
        if codes[codes != ""].isin(list(labels)).all():
            frame[name] = _labelled(frame[name], labels)
        elif codes.isin(list(labels)).any():
            partly_labelled.append(name)
    sheet = frame_sheet(frame)
    if partly_labelled:
        sheet.notices.append(
            f"Only some values of {listing(partly_labelled)} have labels, so the codes were read. "
            "If a code means that there is no value, name it with --missing."
        )
    return sheet


def _labelled(codes: pd.Series, labels: dict) -> pd.Categorical:
    """The labels that occur, in the order of their codes."""
    names = {code: labels[code] or category_name(code) for code in labels}
    used = sorted(code for code in codes.dropna().unique() if code in names)
    return pd.Categorical(codes.map(names), list(dict.fromkeys(names[code] for code in used)))
