"""Fitting time of CART against scikit-learn's tree, and of C4.5 against Weka's J48.

    python benchmarks/single_trees.py --data DIR --weka weka.jar

DIR holds binary/sick.arff. J48's time is the build time that it reports itself, on the clock;
the others are processor time on one thread, after compilation. sick.arff gets the best of 15
runs, the generated table one run. CART and scikit-learn get the same one-hot matrix.
"""

import argparse
import re
import subprocess
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from arbordx.data.read import read_table
from arbordx.models.c45 import C45Classifier
from arbordx.models.cart import CARTClassifier


def fit_seconds(model: Any, X: Any, y: Any, runs: int) -> float:
    model.fit(X[:500], y[:500])
    return min(
        timeit.repeat(lambda: model.fit(X, y), timer=time.process_time, repeat=runs, number=1)
    )


def j48(weka: Path, file: Path, runs: int) -> tuple[float, int]:
    """Its seconds and its leaves."""
    command = ["java", "-Xmx4g", "-cp", weka, "weka.classifiers.trees.J48", "-no-cv", "-t", file]
    outputs = [subprocess.check_output(command, text=True) for _ in range(runs)]
    seconds = [float(re.findall(r"build model: (\S+) seconds", text)[0]) for text in outputs]
    return min(seconds), int(re.findall(r"Number of Leaves\s*:\s*(\d+)", outputs[0])[0])


def write_generated(file: Path, n_rows: int) -> None:
    X, y = make_classification(n_rows, 50, n_informative=10, flip_y=0.05, random_state=0)
    attributes = [*((f"x{column}", "REAL") for column in range(50)), ("class", ["0", "1"])]
    rows = [[*values, str(label)] for values, label in zip(X.round(4).tolist(), y, strict=True)]
    with file.open("w", encoding="utf-8") as stream:
        arff.dump({"relation": "generated", "attributes": attributes, "data": rows}, stream)


def compare(file: Path, weka: Path, runs: int) -> None:
    frame = read_table(file)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].cat.codes.to_numpy()
    numbers = pd.get_dummies(X, drop_first=True).to_numpy(np.float64)
    peer = DecisionTreeClassifier(min_samples_split=10, random_state=0)
    scikit_learn = "scikit-learn", fit_seconds(peer, numbers, y, runs), peer.get_n_leaves()
    print(f"{file.name}: {len(X):,} x {X.shape[1]}")
    for name, model, table, (peer_name, peer_seconds, peer_leaves) in [
        ("CART, unpruned", CARTClassifier(pruning=None), numbers, scikit_learn),
        ("CART, 10-fold", CARTClassifier(random_state=0), numbers, scikit_learn),
        ("C4.5", C45Classifier(), X, ("J48", *j48(weka, file, runs))),
    ]:
        seconds = fit_seconds(model, table, y, runs)
        print(
            f"  {name:15}{seconds:8.4f} s {model.get_n_leaves():5} leaves"
            f"  {peer_name:13}{peer_seconds:8.4f} s {peer_leaves:5} leaves"
            f"  {peer_seconds / seconds:5.2f} times as fast",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"))
    parser.add_argument("--rows", type=int, default=100_000, help="of the generated table")
    options = parser.parse_args()
    compare(options.data / "binary" / "sick.arff", options.weka, runs=15)
    with tempfile.TemporaryDirectory() as folder:
        generated = Path(folder) / "generated.arff"
        write_generated(generated, options.rows)
        compare(generated, options.weka, runs=1)


if __name__ == "__main__":
    main()
