import errno
import os
import shutil
from pathlib import Path

import pytest
from clinic import clinic

import arbordx
from arbordx import InputError
from arbordx.api.destination import RUN_FILES

TREE = {"target": "ill", "model": "cart", "folds": 2}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("first") / "run"
    arbordx.fit(clinic(), out=out, **TREE)
    (out / "notes.txt").write_text("mine")
    return out


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "run")


def test_a_finished_run_is_replaced_only_by_force_and_the_users_files_stay(out):
    before = contents(out)
    with pytest.raises(InputError, match="--force"):
        arbordx.fit(clinic(seed=1), out=out, **TREE)
    assert contents(out) == before
    arbordx.fit(clinic(seed=1), out=out, force=True, **TREE)
    assert contents(out)[Path("results.json")] != before[Path("results.json")]
    assert {path.name for path in out.iterdir()} == {*RUN_FILES, "notes.txt"}
    assert list(out.parent.iterdir()) == [out]


def test_a_folder_of_the_users_own_figures_is_never_replaced(tmp_path):
    (tmp_path / "figures").mkdir()
    with pytest.raises(InputError, match="not part of a finished run"):
        arbordx.fit(clinic(), out=tmp_path, force=True, **TREE)


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize(
    ("function", "failing_call"),
    [("arbordx.api.run.write_csv", 1), ("pathlib.Path.rename", 3), ("pathlib.Path.rename", 9)],
)
def test_a_full_disk_or_ctrl_c_leaves_the_earlier_run_whole(
    out, monkeypatch, trouble, function, failing_call
):
    before, calls = contents(out), []
    real = Path.rename

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise trouble
        return real(*arguments)

    monkeypatch.setattr(function, failing)
    with pytest.raises(type(trouble)):
        arbordx.fit(clinic(seed=1), out=out, force=True, **TREE)
    assert contents(out) == before


def test_a_folder_on_another_disk_that_fills_keeps_its_earlier_run(out, monkeypatch):
    before, rename = contents(out), os.rename

    def within_a_disk(source, target):
        if Path(source).is_relative_to(out) != Path(target).is_relative_to(out):
            raise OSError(errno.EXDEV, "Another disk")
        rename(source, target)

    def full(source, target, copy=shutil.copyfile, **options):
        copy(source, target, **options)
        if Path(target).is_relative_to(out) and Path(target).suffix == ".svg":
            raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "rename", within_a_disk)
    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(OSError, match="No space"):
        arbordx.fit(clinic(seed=1), out=out, force=True, **TREE)
    assert contents(out) == before


def test_predictions_never_replace_an_input_and_failure_leaves_the_earlier_file(out):
    data, file = out / "new.csv", out / "scored.csv"
    clinic().to_csv(data, index=False)
    arbordx.predict(out / "model.adx", data, out=file)
    before = contents(out)
    for source, target, force, message in [
        (data, file, False, "--force"),
        (data, data, True, "one of the inputs"),
        (data, out / "scored.xlsx", True, "writes no .xlsx"),
        (clinic().drop(columns="marker"), file, True, "marker"),
    ]:
        with pytest.raises(InputError, match=message):
            arbordx.predict(out / "model.adx", source, out=target, force=force)
    assert contents(out) == before
