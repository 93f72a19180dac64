"""Reading a user's table as the library that trained a model would."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spore.checks import all_within, as_numbers, column_names, is_array
from spore.columns import Columns
from spore.formats.foreign.statistics import Statistics, hash_category
from spore.frames import match_columns
from spore.stored import Stored, require


@dataclass(frozen=True, eq=False, repr=False)
class Inputs(Stored, kind="inputs"):
    """A converted model's columns, and its library's rules for them.

    Attributes
    ----------
    library : str
    columns : Columns
    labelled : (k,) int32 or None
        The columns that a frame gives as labels. None stands for those that have the type of categories there.
    labels : list of k, or None
        Each one's labels, in the order of their codes. Without them, a frame's own codes count. A string is what
        XGBoost kept of labels that it cut short: their bytes in a row, which the frame's categories must begin with.
    missing : float or None
        A value that counts as NaN.
    statistics : Statistics or None
        The columns that CatBoost derives. They follow the user's.
    """

    library: str
    columns: Columns
    labelled: np.ndarray | None = None
    labels: list[Any] | None = None
    missing: float | None = None
    statistics: Statistics | None = None

    @property
    def absent(self) -> float:
        """What a sparse matrix's empty cell stands for."""
        return np.nan if self.library == "XGBoost" else 0

    def encode(self, X: Any, model: Any) -> np.ndarray:
        """(rows, features) numbers. A table with other columns is refused in the name of `model`."""
        if type(X) is not np.ndarray or X.dtype.kind != "f" or self.statistics:
            X = self._read(X)
        X = self._unnamed.encode(X, model)
        if self.missing is not None:
            X = X.astype(np.float32)
            X[np.float32(self.missing) == X] = np.nan
        return X if self.statistics is None else self.statistics.compiled.extend(X.astype(np.float64, copy=False))

    @cached_property
    def _unnamed(self) -> Columns:
        return Columns(self.columns.count)

    def _read(self, X: Any) -> Any:
        if (names := column_names(X)) is None:
            if self.labelled is not None and len(self.labelled) and np.ndim(X) == 2:
                has_text = np.asarray(X).dtype.kind in "OUT"
                if has_text or self.library == "CatBoost":  # to the others, numbers are codes
                    return self._join(list(np.asarray(X, object).T), self.labelled.tolist())
            return X.astype(np.float32) if self.library == "LightGBM" and isinstance(X, np.ndarray) else X
        if self.columns.names is not None:
            spelled = [name.replace(" ", "_") for name in names] if self.library == "LightGBM" else names
            X = match_columns(X, spelled, self.columns.names.tolist())
        if self.labelled is not None and not len(self.labelled):
            return X
        import narwhals.stable.v1 as narwhals

        frame = narwhals.from_native(X, eager_only=True)
        typed = [j for j, dtype in enumerate(frame.schema.values()) if dtype in (narwhals.Categorical, narwhals.Enum)]
        labelled = typed if self.labelled is None else self.labelled.tolist()
        require(
            self.labels is None or len(self.labels) == len(labelled),
            f"X has {len(labelled)} columns of categories, but the model was fitted on {len(self.labels or ())}",
        )
        return self._join([column.to_native() for column in frame.iter_columns()], labelled) if labelled else X

    def _join(self, columns: list[Any], labelled: list[int]) -> np.ndarray:
        require(len(columns) == self.columns.count, f"X has {len(columns)} features, not {self.columns.count}")
        labels = dict(zip(labelled, self.labels or [None] * len(labelled), strict=True))
        X = np.empty((len(columns[0]), len(columns)), order="F")
        for j, column in enumerate(columns):
            name = f"column {self.columns.describe(j)} of X"
            if j not in labels:
                X[:, j] = as_numbers(column, name)
            else:
                X[:, j] = _hash(column, name) if self.library == "CatBoost" else _recode(column, labels[j], name)
        return X

    @property
    def width(self) -> int:
        """Of an encoded row."""
        return self.columns.count + (self.statistics.width if self.statistics else 0)

    def __post_init__(self) -> None:
        require(isinstance(self.library, str) and isinstance(self.columns, Columns), "bad inputs")
        require(isinstance(self.missing, float | int | None), "bad missing value")
        require(isinstance(self.statistics, Statistics | None), "bad statistics")
        require(not self.statistics or all_within(self.statistics.columns, 0, self.columns.count), "bad statistics")
        if self.labelled is not None:
            is_within = is_array(self.labelled, np.int32, None) and all_within(self.labelled, 0, self.columns.count)
            require(is_within, "bad columns of labels")
        if self.labels is not None:
            are_lists = isinstance(self.labels, list) and all(isinstance(each, list | str) for each in self.labels)
            require(are_lists and (self.labelled is None or len(self.labels) == len(self.labelled)), "bad labels")
            require(all(isinstance(label, Hashable) for each in self.labels for label in each), "bad labels")


def factorize(column: Any) -> tuple[list[Any], np.ndarray]:
    """A column's distinct values, and each row's place among them. pandas gives -1 for a missing category."""
    if hasattr(column, "cat") and hasattr(column.cat, "codes"):
        return column.cat.categories.tolist(), column.cat.codes.to_numpy()
    if hasattr(column, "factorize"):
        codes, found = column.factorize()
        return found.tolist(), codes
    places: dict[Any, int] = {}
    codes = [places.setdefault(value, len(places)) for value in np.asarray(column).tolist()]
    return list(places), np.array(codes, np.intp)


def _hash(column: Any, name: str) -> np.ndarray:
    found, places = factorize(column)
    hashes = np.array([*map(hash_category, found), None], float)[places]
    require(not np.isnan(hashes).any(), f"{name} has a missing value or a fraction, which is no category to CatBoost")
    return hashes


def _recode(column: Any, labels: Any, name: str) -> np.ndarray:
    """The model's codes, with NaN for a label that it has not seen."""
    found, places = factorize(column)
    if isinstance(labels, list):
        known = {label: code for code, label in enumerate(labels)}
        return np.array([*(known.get(label, np.nan) for label in found), np.nan])[places]
    require(
        hasattr(getattr(column, "cat", None), "codes")
        and "".join(map(str, found)).encode().decode("latin-1").startswith(labels or ""),
        f"the model does not hold the labels of {name}: give it as pandas categories, the same as in training",
    )
    return np.where(places < 0, np.nan, places)
