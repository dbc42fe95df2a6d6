import os
from pathlib import Path

import pytest
from sklearn.datasets import load_breast_cancer


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference results, which is not part of the project."""
    folder = os.environ.get("ARBORDX_SHARED")
    if not folder:
        pytest.skip("ARBORDX_SHARED does not name the folder of public data")
    return Path(folder)


@pytest.fixture(scope="session")
def wdbc():
    """Features as a frame, and 1 for malignant."""
    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    return X, 1 - benign.to_numpy()
