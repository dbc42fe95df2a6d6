"""Time the extremely randomised forest against scikit-learn's on a multi-label table.

python benchmarks/extra_trees.py yeast.arff.gz --last-labels 14
"""

import argparse
import time
from pathlib import Path

from sklearn import ensemble

from arbordx.data.read import read_table
from arbordx.models.extra_trees import ExtraTreesClassifier


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="numbers only, with the labels last")
    parser.add_argument("--last-labels", type=int, required=True, metavar="COUNT")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    values = read_table(options.table).astype(float).to_numpy()
    X, y = values[:, : -options.last_labels], values[:, -options.last_labels :].astype(int)
    ExtraTreesClassifier(1).fit(X, y)  # Compiles.
    settings = {"max_features": round(X.shape[1] ** 0.5), "n_jobs": 1, "random_state": 0}
    models = {
        "arbordx": ExtraTreesClassifier(options.trees, **settings),
        "scikit-learn": ensemble.ExtraTreesClassifier(options.trees, **settings),
    }
    best = dict.fromkeys(models, float("inf"))
    for _ in range(options.repeats):  # In turns, so that both meet the same load.
        for name, model in models.items():
            start = time.process_time()
            model.fit(X, y)
            best[name] = min(best[name], time.process_time() - start)

    print(f"{len(X)} rows, {options.trees} trees, one thread, best of {options.repeats} fits")
    for name, seconds in best.items():
        print(f"{name:<14}{seconds:6.2f} CPU seconds{seconds / best['arbordx']:6.1f}x")


if __name__ == "__main__":
    main()
