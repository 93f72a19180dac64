"""The engine. Arrays are C-ordered unless they are called X; callers have checked their contents."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

SIMD: str  # the instruction set in use
SIMD_LEVELS: tuple[str, ...]  # those that this processor runs, fastest first
VECTOR_BYTES: int
LINKS: dict[str, int]
GAINS: dict[str, int]  # addresses of the built-in gains

def encode_columns(X: np.ndarray, offsets: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`float32((X - offsets) * factors).T`, exactly as the walks compute it."""

def bin_column(values: np.ndarray, max_bins: int, n_merged: int, bounds: np.ndarray, bins: np.ndarray) -> None:
    """Fill one feature's `bins` and their `bounds`: a bin for each of up to `max_bins` values, or else `n_merged` bins.

    NaN gets the bin `len(bounds)`.
    """

def standard_scores(values: np.ndarray, centre: float, scale: float, out: np.ndarray) -> None:
    """`int16((values - centre) * scale)`, as oblique splits read a feature."""

def draw_bag(seed: int, n_units: int, n_draws: int, ends: np.ndarray | None) -> np.ndarray:
    """How often each unit comes up in draws with replacement: evenly, or by the running sum `ends` of its chances."""

def draw_subset(seed: int, n_units: int, n_draws: int) -> np.ndarray:
    """The units that come up in draws without replacement."""

def random_fractions(seed: int, count: int) -> np.ndarray:
    """Uniform numbers from 0 to below 1."""

class BinnedTable:
    """One thread's view of a `spore.trees.binning.Binned`: the result of its `find_detail`, and then its `arrays`."""

    def __init__(self, has_detail: np.ndarray, *arrays: np.ndarray | None) -> None: ...
    def measure_detail(self, features: np.ndarray, rows: np.ndarray, response: np.ndarray) -> np.ndarray:
        """(features, 2): how the `rows`' response covaries between neighbours within a bin, and the standard error."""

class Objective:
    """Each row's statistics (rows, k) or class (rows,), and the gain: a C function's address or a Python function.

    `relabel(sizes, rows, weights)` gives new statistics for the rows of some nodes. They go into `statistics`.
    """

    def __init__(
        self,
        statistics: np.ndarray,
        gain: int | Callable[..., np.ndarray],
        n_responses: int,
        relabel: Callable[..., np.ndarray] | None = None,
    ) -> None: ...

class GrowingTree:
    """A growing tree over the rows of positive weight."""

    def __init__(self, weights: np.ndarray, seed: int, n_features: int) -> None: ...
    def export(self) -> dict[str, Any]:
        """The arrays of `Trees` for this tree, with the features as the table numbers them.

        Also each split's `set_sizes` and their `members`, and the tree's `rows` by leaf, with each leaf's `sizes`.
        """

class TreeGrower:
    """One thread's working memory for growing trees on a binned table, by one objective or a draw of two.

    Limits of 0 are none. Decreases are in the gain's own unit.
    """

    def __init__(
        self,
        table: BinnedTable,
        objectives: list[Objective],
        *,
        p_first: float,
        max_features: int,
        min_samples_leaf: int,
        min_samples_split: int,
        scores: np.ndarray | None,
        oblique_features: int,
        oblique_ridge: float,
        abandoned: bytearray,
        is_random: bool,
        max_leaf_nodes: int,
        min_weight_fraction_leaf: float,
        min_impurity_decrease: float,
        ccp_alpha: float,
        monotonic_cst: np.ndarray | None,
    ) -> None: ...
    def grow(self, tree: GrowingTree, max_depth: int) -> None:
        """Split the tree's leaves, and theirs, down to `max_depth`. Raises once `abandoned[0]` is set."""
    def refill(self, tree: GrowingTree, weights: np.ndarray) -> None:
        """Put the rows of positive weight in place of the tree's own, and prune the leaves that none reaches."""

def forms_trees(sizes: np.ndarray, is_split: np.ndarray) -> bool:
    """Whether every node but the roots is a child of an earlier split. Then there is no cycle, and no stray index."""

def tree_depths(sizes: np.ndarray, is_split: np.ndarray) -> np.ndarray:
    """(trees,): the most splits on the way to a leaf."""

class Splits:
    """A `Trees` as the descent reads it: its own arrays, and 4 bytes more for each split."""

    def __init__(self, trees: Any) -> None: ...

class KeyedTrees:
    """The first `sizes` nodes of each tree, as the keyed walk reads them."""

    ends_all: bool  # whether they hold every split
    depths: np.ndarray  # for each tree, the steps that most walks take there
    def __init__(self, trees: Any, splits: Splits, sizes: np.ndarray, knows_missing: bool) -> None: ...

class VectorKernel:
    """A `spore.trees.layout.WalkPlan`, for tiles of up to `tile` rows."""

    def __init__(self, plan: Any, tile: int) -> None: ...

class Sweep(VectorKernel): ...
class ByteWalk(VectorKernel): ...

class DenseLeaves:
    """The fields of a `LeafValues`, with a link by its name in `LINKS`. Leaves may share `rows` of the values."""

    n_answers: int  # for each row
    def __init__(
        self,
        values: np.ndarray,
        is_mean: bool = True,
        base: np.ndarray | None = None,
        outputs: np.ndarray | None = None,
        link: str = "identity",
        scale: float = 1.0,
        is_binary: bool = False,
        rows: np.ndarray | None = None,
    ) -> None: ...
    def combine(self, leaves: np.ndarray) -> np.ndarray:
        """(rows, answers) from the leaves, (rows, trees). A leaf of -1 casts no vote."""

class Lookups:
    """The tables of a `Statistics`, hashed."""

    def __init__(self, statistics: Any) -> None: ...
    def extend(self, X: np.ndarray) -> np.ndarray:
        """Rows of float64 as float32, with the derived columns after their own."""

class Walker:
    """Takes `tile` rows at a time through the heads, the tops and the descent."""

    def __init__(
        self, trees: Any, splits: Splits, tops: KeyedTrees | None, heads: VectorKernel | None, tile: int
    ) -> None: ...
    def describe(self) -> str:
        """The walks that it uses."""
    def walk(self, X: np.ndarray, sums: DenseLeaves | None, n_threads: int) -> np.ndarray | None:
        """As `Predictor.walk`. None if X has an infinity, or a NaN that the tops do not provide for."""

class Explainer:
    """TreeSHAP, with a rule of integration for each tree: its points, their weights, and -1 / (1 - point)."""

    def __init__(
        self,
        trees: Any,
        walker: Walker,
        sums: DenseLeaves,
        rules: np.ndarray,
        rule_starts: np.ndarray,
        rule_sizes: np.ndarray,
        depth: int,
    ) -> None: ...
    def explain(self, X: np.ndarray, out: np.ndarray) -> bool:
        """Write the sums over the trees to `out`, (rows, features, outputs). False if X has a refused infinity."""

def leaf_means(sizes: np.ndarray, rows: np.ndarray, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(leaves, d): the mean of `y[rows]`, weighted by `weights[rows]`, in consecutive runs of `sizes`."""

def merge_lists(
    sizes: np.ndarray, items: np.ndarray, weights: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same lists, with the weights of each list's equal items added up."""

def average_vectors(leaves: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(rows, d): the mean of `values[leaves]` over the trees. A leaf of -1 casts no vote."""

class SparseLeaves:
    """The arrays of a `LeafLists`, with each leaf's weights scaled to sum to 1. A leaf of -1 casts no vote."""

    def __init__(self, sizes: np.ndarray, items: np.ndarray, weights: np.ndarray, width: int) -> None: ...
    def add(self, leaves: np.ndarray, out: np.ndarray, scales: np.ndarray | None = None, column: int = 0) -> None:
        """Add each row's mean distribution, times `scales[row, column]`, to `out`, which must be zero without it."""

class RankedLists:
    """The same arrays, where items are ranks, laid out for quantiles."""

    def __init__(self, sizes: np.ndarray, items: np.ndarray, weights: np.ndarray, width: int) -> None: ...
    def quantiles(self, leaves: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(rows, levels): the first item at which the mean distribution reaches each level, or -1 with no votes."""

class Lattice:
    """The cells of a `Grid`."""

    def __init__(self, shape: Sequence[int], low: Sequence[float], step: np.ndarray, wraps: Sequence[bool]) -> None: ...
    def smooth(self, histograms: np.ndarray, taps: np.ndarray) -> np.ndarray:
        """Convolve (rows, cells) along each axis with that row of `taps`, and normalize."""
    def mode(self, densities: np.ndarray) -> np.ndarray: ...
    def quantiles(self, densities: np.ndarray, levels: np.ndarray, firsts: np.ndarray | None) -> np.ndarray:
        """(rows, axes, levels), counting along each axis from cell `firsts[row, axis]`, or from 0."""

def mixture_weights(posteriors: np.ndarray, prior: np.ndarray, max_steps: int, tolerance: float) -> np.ndarray:
    """As `marginalization_weights`, on (experts, rows, cells) and (rows, cells)."""

def multiply(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix` in float32, for a few rows and a matrix of at least 16 columns."""
