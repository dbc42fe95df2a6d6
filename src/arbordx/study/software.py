"""The versions that a result depends on."""

import platform
from importlib.metadata import version

from arbordx._version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas")


def software_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in _LIBRARIES}
    return {"arbordx": __version__, "python": platform.python_version(), **libraries}
