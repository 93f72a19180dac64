"""spore and its peers behind one call.

An engine takes a `TimedModel` and a number of threads, and returns a function from rows to predictions, or to
probabilities for a classifier. It returns None if it is not made for such models, and raises ImportError if it is not
installed.
"""

from __future__ import annotations

import copy
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from spore.columns import Table
from spore.forests import ForestClassifier, ForestRegressor
from spore.forests.conversion import convert
from spore.stored import require
from spore.trees.structure import Trees

Predict = Callable[[np.ndarray], Any]

_MAX_PADDED_LEAVES = 2**27  # oneDAL pads each tree to a complete one


@dataclass(frozen=True)
class TimedModel:
    """A model to time.

    Attributes
    ----------
    source : one of spore's estimators, or anything that `convert` takes
    library : str
        The name of the source's package.
    folder : Path
        It keeps what peers compile. They use what they find there.
    """

    source: Any
    library: str
    folder: Path

    @cached_property
    def ours(self) -> Any:
        return self.source if self.library == "spore" else convert(self.source)

    @cached_property
    def theirs(self) -> Any:
        """The source as its library's own object. Of XGBoost and LightGBM it is the booster, which is faster."""
        model, is_file = self.source, isinstance(self.source, str | os.PathLike)
        if self.library == "xgboost":
            import xgboost

            if is_file:
                booster = xgboost.Booster(model_file=bytearray(Path(model).read_bytes()))
            else:
                booster = model.get_booster() if hasattr(model, "get_booster") else model
            # An estimator that stopped early predicts without its last trees, and so must its booster.
            is_cut = len(booster.get_dump()) > len(self.ours.trees_) if booster.attr("best_iteration") else False
            return booster[: booster.best_iteration + 1] if is_cut else booster.copy()
        if self.library == "lightgbm":
            import lightgbm

            return lightgbm.Booster(model_file=model) if is_file else getattr(model, "booster_", model)
        if self.library == "catboost" and is_file:
            import catboost

            form = "cbm" if Path(model).read_bytes().startswith(b"CBM1") else "json"
            kind = catboost.CatBoostClassifier if self.is_classifier else catboost.CatBoostRegressor
            return kind().load_model(os.fspath(model), form)
        return model

    @property
    def is_classifier(self) -> bool:
        return self.ours._task == "classifier"

    @property
    def is_forest(self) -> bool:
        return isinstance(self.ours, ForestRegressor | ForestClassifier)

    def predict_method(self, estimator: Any) -> Callable[..., Any]:
        """Return the method that is timed: probabilities, an isolation forest's scores, or else `predict`."""
        if self.is_classifier:
            return estimator.predict_proba
        return getattr(estimator, "score_samples", estimator.predict)


def run_spore(timed: TimedModel, threads: int) -> Predict:
    estimator = copy.copy(timed.ours)
    estimator.n_jobs = threads
    answer, columns = timed.predict_method(estimator), getattr(estimator, "columns_", None)
    # Text and dates come as the numbers that they are read as, to spore as to its peers.
    return answer if columns is None or columns.is_plain else lambda X: answer(Table(X, columns))


def run_xgboost(timed: TimedModel, threads: int) -> Predict | None:
    if timed.library != "xgboost":
        return None
    timed.theirs.set_param({"nthread": threads})
    missing = timed.ours.model_.inputs.missing
    return partial(
        timed.theirs.inplace_predict, validate_features=False, missing=np.nan if missing is None else missing
    )


def run_lightgbm(timed: TimedModel, threads: int) -> Predict | None:
    return partial(timed.theirs.predict, num_threads=threads) if timed.library == "lightgbm" else None


def run_catboost(timed: TimedModel, threads: int) -> Predict | None:
    return partial(timed.predict_method(timed.theirs), thread_count=threads) if timed.library == "catboost" else None


def run_sklearn(timed: TimedModel, threads: int) -> Predict | None:
    if timed.library != "sklearn":
        return None
    estimator = copy.copy(timed.theirs)
    estimator.n_jobs = threads
    return timed.predict_method(estimator)


def run_onedal(timed: TimedModel, threads: int) -> Predict | None:
    """Intel's oneDAL: a forest that it trained itself, or any model as boosted trees.

    Its models are made anew each time, since they are a quarter slower after pickling.
    """
    import daal4py

    daal4py.daalinit(threads)
    if timed.library == "sklearnex":
        return timed.predict_method(copy.copy(timed.theirs).set_params(n_jobs=threads))
    trees = timed.ours.trees_
    require(len(trees) << trees.depth <= _MAX_PADDED_LEAVES, "it imports no trees this deep")
    if timed.is_forest:
        return _run_onedal_forest(timed)
    if timed.library == "spore":
        return None
    source = timed.theirs if timed.library != "sklearn" else _as_treelite(timed)
    with warnings.catch_warnings(action="ignore"):
        return timed.predict_method(daal4py.mb.convert_model(source))


def _run_onedal_forest(timed: TimedModel) -> Predict:
    """Its leaves hold one number, so each output takes a pass. Two classes need only one."""
    import daal4py

    trees, model = timed.ours.trees_, timed.ours.model_
    values = model.shares.table() if timed.is_classifier else model.leaves.values.reshape(trees.n_leaves, -1)
    is_plain = trees.oblique is None and trees.categories is None and not trees.is_shifted
    require(is_plain and values.shape[1] <= 2, "it imports only plain splits, and one or two outputs")
    outputs = values.T[timed.is_classifier :] / len(trees)  # oneDAL sums the trees, where a forest averages
    models = [_build_onedal(trees, output) for output in outputs]

    def predict(model: Any, X: np.ndarray) -> np.ndarray:
        algorithm = daal4py.gbt_regression_prediction(fptype="float" if X.dtype == np.float32 else "double")
        return algorithm.compute(X, model).prediction

    if len(models) == 1:
        return partial(predict, models[0])
    return lambda X: np.hstack([predict(model, X) for model in models])


def _build_onedal(trees: Trees, values: np.ndarray) -> Any:
    import daal4py

    builder = daal4py.gbt_reg_model_builder(n_features=trees.columns.count, n_iterations=len(trees))
    splits = zip(trees.feature.tolist(), trees.threshold.tolist(), (~trees.missing_right).tolist(), strict=True)
    leaves, is_split = iter(values.tolist()), iter(trees.is_split.tolist())
    for size in trees.sizes.tolist():
        tree, parents = builder.create_tree(2 * size + 1), list[int]()
        for node in range(2 * size + 1):
            # Nodes are breadth first: the children of the k-th split are the nodes 2k + 1 and 2k + 2.
            place = {"parent_id": parents[(node - 1) // 2], "position": (node - 1) % 2} if node else {}
            if next(is_split):
                parents.append(builder.add_split(tree, *next(splits), cover=1, **place))
            else:
                builder.add_leaf(tree, next(leaves), cover=1, **place)
    return builder.model(base_score=0)


def run_onnx_runtime(timed: TimedModel, threads: int) -> Predict | None:
    if not timed.is_forest or timed.ours.columns_.categories:  # such a graph takes labels, and the rows here are codes
        return None
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads must not slow the next engine
    if not (graph := timed.folder / "model.onnx").exists():
        graph.write_bytes(timed.ours.to_onnx().SerializeToString())
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    outputs, dtype = [session.get_outputs()[-1].name], np.float64 if timed.ours.trees_.is_shifted else np.float32
    return lambda X: session.run(outputs, {"X": X.astype(dtype, copy=False)})[0]


def run_tl2cgen(timed: TimedModel, threads: int) -> Predict | None:
    """Treelite's compiler, which writes the trees as C."""
    if timed.library not in ("xgboost", "lightgbm", "sklearn"):
        return None
    import tl2cgen

    _check_compilable(timed, 30_000)
    toolchain, suffix = {"win32": ("msvc", "dll"), "darwin": ("clang", "dylib")}.get(sys.platform, ("gcc", "so"))
    if not (path := timed.folder / f"tl2cgen.{suffix}").exists():
        tl2cgen.export_lib(_as_treelite(timed), toolchain, path, params={"parallel_comp": 8, "quantize": 1})
    predictor = tl2cgen.Predictor(path, nthread=threads)
    return lambda X: predictor.predict(tl2cgen.DMatrix(X.astype(predictor.threshold_type, copy=False)))


def run_lleaves(timed: TimedModel, threads: int) -> Predict | None:
    """A compiler for LightGBM's models, on LLVM."""
    if timed.library != "lightgbm":
        return None
    import lleaves

    _check_compilable(timed, 10_000)
    timed.theirs.save_model(timed.folder / "lightgbm.txt")
    model = lleaves.Model(str(timed.folder / "lightgbm.txt"))
    model.compile(cache=str(timed.folder / "lleaves.o"))
    return partial(model.predict, n_jobs=threads)


def _check_compilable(timed: TimedModel, most_leaves: int) -> None:
    require(timed.ours.trees_.n_leaves <= most_leaves, "a model this large would take minutes to compile")


def _as_treelite(timed: TimedModel) -> Any:
    import treelite

    readers = {"xgboost": treelite.frontend.from_xgboost, "lightgbm": treelite.frontend.from_lightgbm}
    return readers.get(timed.library, treelite.sklearn.import_model)(timed.theirs)


ENGINES: dict[str, Callable[[TimedModel, int], Predict | None]] = {
    "spore": run_spore,
    "XGBoost": run_xgboost,
    "LightGBM": run_lightgbm,
    "CatBoost": run_catboost,
    "scikit-learn": run_sklearn,
    "oneDAL": run_onedal,
    "ONNX Runtime": run_onnx_runtime,
    "TL2cgen": run_tl2cgen,
    "lleaves": run_lleaves,
}
