"""One random stream a tree (SplitMix64), held in a one-element ``uint64`` array."""

import numpy as np

from arbordx.engine.jit import step


def tree_seeds(seed: int, n_trees: int) -> np.ndarray:
    """Each tree's first state. A larger forest begins with the trees of a smaller one."""
    return np.random.SeedSequence(seed).generate_state(n_trees, np.uint64)


@step
def uniform(stream: np.ndarray) -> float:
    """The next number in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@step
def below(stream: np.ndarray, bound: int) -> int:
    """The next integer in [0, bound)."""
    return int(uniform(stream) * bound)
