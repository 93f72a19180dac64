"""A tree as text."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spore.trees.structure import Trees

_MAX_INDENT = 64  # deeper lines give their depth as a number, or a long chain's text would grow with its square


def dump(trees: Trees, tree: int, describe_leaf: Callable[[int], str]) -> str:
    """One tree, with a line for each node."""
    directions = np.cumsum(trees.feature < 0) - 1
    thresholds = trees.plain_thresholds() if trees.is_shifted or trees.steps else trees.threshold
    lines, waiting = [], [(int(trees.roots[tree]), 0, "")]
    while waiting:
        node, depth, prefix = waiting.pop()
        if node < 0:
            text = describe_leaf(~node)
        else:
            if trees.feature[node] < 0:
                text = _oblique_test(trees, tree, node, directions[node])
            else:
                text = _axis_test(trees, node, thresholds)
            left, right = trees.children[node].tolist()
            waiting += [(right, depth + 1, "no:  "), (left, depth + 1, "yes: ")]
        lines.append("    " * min(depth, _MAX_INDENT) + f"[depth {depth}] " * (depth > _MAX_INDENT) + prefix + text)
    return "\n".join(lines)


def _name(trees: Trees, feature: int) -> str:
    names = trees.columns.given_names
    return f"x[{feature}]" if names is None else names[feature]


def _axis_test(trees: Trees, split: int, thresholds: np.ndarray) -> str:
    feature, threshold = trees.feature[split], thresholds[split]
    members = None if trees.categories is None else trees.categories.set_of(split)
    labels = trees.columns.categories and trees.columns.categories[feature]
    if members is not None:
        shown = (repr(labels[code]) if labels and code < len(labels) else str(code) for code in members)
        test = f"not in {{{', '.join(shown)}}}"
    elif labels and threshold >= 0:
        test = f"<= {labels[int(min(threshold, len(labels) - 1))]!r}"
    else:
        test = f"<= {threshold!s}"
    return f"{_name(trees, feature)} {test}{'' if trees.missing_right[split] else ' or missing'}?"


def _oblique_test(trees: Trees, tree: int, split: int, number: int) -> str:
    oblique = trees.oblique
    assert oblique is not None
    direction = oblique.directions[number]
    features = oblique.subsets[tree][direction != 0]
    factors = trees.factors[features]
    weights = direction[direction != 0] * factors * oblique.scales[features] / 32
    limit = trees.threshold[split] + weights @ (oblique.centres[features] / factors + trees.offsets[features])
    size = np.abs(weights).max()
    terms = (f"{weight / size:+.3g} {_name(trees, j)}" for weight, j in zip(weights, features, strict=True))
    return f"{' '.join(terms)} <= {limit / size:.4g}?"
