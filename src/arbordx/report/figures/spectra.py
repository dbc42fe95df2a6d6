"""Class means across thousands of columns, with the picked ones marked."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure as Drawing

from arbordx.report.figures.canvas import FULL, INK, finish, line_style, new_plot

_SLICES = 1_000


def mean_spectra(
    x: np.ndarray, x_label: str, means: Mapping[str, np.ndarray], picks: np.ndarray
) -> Drawing:
    axes = new_plot(x_label, "Class mean", width=FULL, left=0.7)
    order, legend = np.argsort(x, kind="stable"), []
    for index, (name, mean) in enumerate(means.items()):
        drawn = order[_peaks_and_troughs(mean[order])]
        (line,) = axes.plot(x[drawn], mean[drawn], linewidth=0.7, alpha=0.85, **line_style(index))
        legend.append((name, line))
    place = axes.get_xaxis_transform()
    axes.vlines(x[picks], 0, 1, color=INK, alpha=0.2, linewidth=0.5, transform=place, zorder=0)
    (marks,) = axes.plot(
        x[picks], np.ones(len(picks)), "v", color=INK, transform=place, clip_on=False
    )
    axes.margins(x=0.01)
    return finish(axes, [*legend, ("Picked", marks)])


def _peaks_and_troughs(values: np.ndarray) -> np.ndarray:
    """Where each thin slice is lowest and highest: few points, and the same picture."""
    known = np.flatnonzero(~np.isnan(values))
    slices = (part for part in np.array_split(known, _SLICES) if len(part))
    ends = [(part[values[part].argmin()], part[values[part].argmax()]) for part in slices]
    return np.unique(np.array(ends, np.int64))
