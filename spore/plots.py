"""Plots of errors and posteriors. They are matplotlib figures, and need the `plots` extra.

Examples
--------
>>> figure = confusion_matrix(["fist", "fist", "open"], ["fist", "open", "open"])
>>> figure.axes[0].get_title()
'66.7% correct'
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from spore import metrics
from spore.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from spore.forests import Grid

ANGLES = ("azimuth", "elevation")
MAX_ANNOTATED_CLASSES = 26


def new_figure(width: float = 6.0, height: float = 4.5) -> "Figure":
    """Return an empty figure of this size in inches, which needs no display."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("plots need matplotlib: install it, or spore's `plots` extra") from None
    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def save(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a figure in the format that the suffix names. An older file survives a failure."""
    with replacing(path) as temporary:
        figure.savefig(temporary)


def error_curves(truth: ArrayLike, predictions: Mapping[str, ArrayLike], max_error: float = 40.0) -> "Figure":
    """Return a figure of the share of the rows under each error in degrees, with a curve for each prediction."""
    figure = new_figure()
    axes = figure.subplots()
    errors = np.linspace(0, max_error, 201)
    for name, prediction in predictions.items():
        axes.plot(errors, 100 * metrics.share_under(truth, prediction, errors), label=name)
    axes.set(xlabel="error (degrees)", ylabel="data under this error (%)", xlim=(0, max_error), ylim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def true_against_predicted(truth: ArrayLike, prediction: ArrayLike, names: Sequence[str] = ANGLES) -> "Figure":
    """Return a figure of predictions, (n, len(names)), against the truth. Mirror flips lie on the falling diagonal."""
    errors = metrics.mae(truth, prediction)
    truth, prediction = np.reshape(truth, (-1, len(errors))), np.reshape(prediction, (-1, len(errors)))
    figure = new_figure(4.5 * len(errors))
    panels = figure.subplots(1, len(errors), squeeze=False)[0]
    for axes, name, true, predicted, error in zip(panels, names, truth.T, prediction.T, errors, strict=True):
        limits = min(true.min(), predicted.min()) - 2, max(true.max(), predicted.max()) + 2
        axes.plot(limits, limits, color="grey", linewidth=1)
        axes.scatter(true, predicted, s=8, alpha=np.clip(1000 / len(true), 0.05, 0.8), linewidths=0)
        axes.set(xlabel=f"true {name}", ylabel=f"predicted {name}", title=f"mean absolute error {error:.2f}")
        axes.set(xlim=limits, ylim=limits, aspect="equal")
    return figure


def confusion_matrix(truth: ArrayLike, prediction: ArrayLike) -> "Figure":
    """Return a figure of the percentage of each true class that was predicted as each class."""
    classes, counts = metrics.confusion_matrix(truth, prediction)
    present = counts.any(1)
    percentages = 100 * counts[present] / counts[present].sum(1, keepdims=True)
    side = min(3.5 + 0.3 * len(classes), 16)
    figure = new_figure(side, side)
    axes = figure.subplots()
    axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100)
    axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(present.sum()), classes[present], parse_math=False)
    axes.set(xlabel="predicted", ylabel="true", title=f"{counts.trace() / counts.sum():.1%} correct")
    if len(classes) <= MAX_ANNOTATED_CLASSES:
        for row, column in np.argwhere(percentages > 0):
            value = percentages[row, column]
            colour = "white" if value > 50 else "black"
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", color=colour, fontsize=8)
    return figure


def posteriors(
    grid: "Grid", densities: ArrayLike, truth: ArrayLike | None = None, names: Sequence[str] = ANGLES
) -> "Figure":
    """Return a figure of densities on a 2D grid, (n, *grid.shape), as heat maps with a cross at each true value."""
    if len(grid.shape) != 2:
        raise ValueError(f"a heat map needs a grid of 2 targets, not {len(grid.shape)}")
    densities = np.reshape(densities, (-1, *grid.shape))
    columns = int(np.ceil(np.sqrt(len(densities))))
    rows = -(-len(densities) // columns)
    figure = new_figure(1 + 3 * columns, 1 + 3 * rows)
    for index, density in enumerate(densities):
        axes = figure.add_subplot(rows, columns, index + 1, xlabel=names[0], ylabel=names[1], aspect="equal")
        axes.pcolormesh(*grid.centres, density.T, cmap="magma", vmin=0)
        if truth is not None:
            axes.plot(*np.reshape(truth, (-1, 2))[index], "+", color="cyan", markersize=14, markeredgewidth=2)
    return figure
