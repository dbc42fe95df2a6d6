"""Whole commands, from the start of Python to the last file written."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
import tables
from harness import THREADS, Measured, Report, peak_megabytes
from pyarrow import csv

_ARBORDX = """
import atexit, pathlib, runpy
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
runpy.run_module("arbordx", run_name="__main__")
"""


def compilation(report: Report, _: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        first = _run(folder, "demo --out first", NUMBA_CACHE_DIR=folder)
        later = _run(folder, "demo --out later", NUMBA_CACHE_DIR=folder)
    report.compare("`arbordx demo`", {"a later run": later, "the first run": first})
    report.at_most("Seconds that a first run adds", first.seconds - later.seconds, 25)


def fit(report: Report, _: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        frame = tables.as_frame(tables.generated(100_000))
        _write(frame[:500], folder, "short.csv")
        _write(frame, folder, "long.csv")
        _fit(folder, "short.csv --out compiled")
        results = {
            "`--model forest`": _fit(folder, "long.csv --out forest --model forest"),
            "default": _fit(folder, "long.csv --out default"),
        }
    ratios = report.compare("`arbordx fit`, 100,000 x 50", results)
    report.at_most("Default fit: times as long as `--model forest`", ratios["default"], 3)


def ranked(report: Report, _: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write(tables.as_frame(tables.generated(216, 15_000)), folder, "wide.csv")
        command = "wide.csv --model adaboost --criterion kl --top 15 --out ranked --force"
        _fit(folder, command)  # Compiles.
        result = _fit(folder, command)
    report.compare("`arbordx fit`, top 15 of 216 x 15,000", {"`--model adaboost`": result})
    report.at_most("Ranked 10-fold fit: peak MB", result.megabytes, 1000)


def predict(report: Report, _: Path) -> None:
    frame, results = tables.as_frame(tables.generated(1_010_000)), {}
    with tempfile.TemporaryDirectory() as folder:
        _write(frame[-10_000:], folder, "known.csv")
        _fit(folder, "known.csv --model forest --folds 2 --out fitted")
        for n_rows in 100_000, 1_000_000:
            _write(frame.iloc[:n_rows, :-1], folder, "new.csv")
            command = f"predict fitted/model.adx new.csv --out {n_rows}.csv"
            results[f"{n_rows:,} rows"] = _run(folder, command)
    ratios = report.compare("`arbordx predict`, 201 trees, 50 columns", results)
    report.at_most("Ten times the rows: times as long to predict", ratios["1,000,000 rows"], 12)
    report.at_most("Predict 1,000,000 rows: peak MB", results["1,000,000 rows"].megabytes, 1000)


def _write(frame: pd.DataFrame, folder: str, name: str) -> None:
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), Path(folder, name))


def _fit(folder: str, arguments: str) -> Measured:
    return _run(folder, f"fit {arguments} --target ill --jobs {THREADS}")


def _run(folder: str, command: str, **variables: str) -> Measured:
    start = time.perf_counter()
    run = subprocess.run(
        [sys.executable, "-c", _ARBORDX, *command.split()],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        sys.exit(f"`arbordx {command}` failed:\n{run.stderr}")
    return Measured(time.perf_counter() - start, peak_megabytes(run.stdout))
