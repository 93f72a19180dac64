"""Time a tree model on this machine, beside every installed engine that runs the same trees.

MODEL is a file of spore, XGBoost, LightGBM or CatBoost. One whose name ends in .pkl, .pickle or .joblib is unpickled,
which runs its code.
"""

import argparse
import json
import tempfile
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import spore
from spore.cli.messages import count

_PICKLES = (".pkl", ".pickle", ".joblib")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, nargs="?", metavar="MODEL", help="default: 100 trees, trained on the spot")
    parser.add_argument(
        "--rows", type=Path, metavar="FILE", help=".npy, or CSV with a header (default: drawn from around the splits)"
    )
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="for every engine; -1 is one for each core")
    parser.add_argument("--json", action="store_true", help="print JSON, with times in seconds")


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from spore.parallel import count_threads
    from spore.timing.benchmark import Benchmark, single_rows, wrap_model

    threads = count_threads(arguments.threads)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        timed = wrap_model(_read_model(arguments.model), Path(folder))
        try:
            model = timed.ours
        except TypeError as error:
            raise ValueError(f"{arguments.model}: {error}") from None
        X = _choose_rows(arguments.rows, timed)
        benchmark = Benchmark(wrap_model(timed.source, Path(folder)), X, threads)
        times = {"batch": benchmark.time([X], turn_seconds=0.1), "one_row": benchmark.time(single_rows(X))}
    engines = {
        name: {
            **{
                kind: {"median": np.median(each[name]), "p99": np.quantile(each[name], 0.99)}
                for kind, each in times.items()
            },
            "load": loaded.load_seconds,
            "differing": loaded.differing,
        }
        for name, loaded in benchmark.engines.items()
    }
    walked = _find_forest(model)
    report = {
        "model": type(model).__name__,
        "trees": len(walked.trees_),
        "leaves": walked.trees_.n_leaves,
        "instruction_set": spore.SIMD,
        "kernel": walked.model_.predictor.describe_kernel(len(X)),
        "rows": len(X),
        "threads": threads,
        "engines": engines,
        "absent": benchmark.absent,
    }
    print(json.dumps(report, indent=2) if arguments.json else _lay_out(report))


def _read_model(path: Path | None) -> Any:
    """The model to time. Of a model with parts, such as a hand's, the outermost part that predicts from a table."""
    import joblib

    from spore.estimator import Estimator, fitted_parts
    from spore.timing.rows import example_forest

    if path is None:
        return example_forest()
    if path.suffix.lower() in _PICKLES:
        model = joblib.load(path)
    else:
        model = spore.load(path) if zipfile.is_zipfile(path) or path.suffix == ".spore" else path
    if not isinstance(model, Estimator):
        return model
    n_features = _find_forest(model).n_features_in_
    parts = (part for _, part in fitted_parts(model) if hasattr(part, "predict"))
    return next(part for part in parts if getattr(part, "n_features_in_", None) == n_features)


def _find_forest(model: Any) -> Any:
    from spore.estimator import fitted_parts

    for _, part in fitted_parts(model):
        if hasattr(part, "trees_"):
            return part
    raise ValueError(f"a {type(model).__name__} holds no forest to time")


def _choose_rows(path: Path | None, timed: Any) -> Any:
    """An array that all engines take. Categories are codes, unless the model's library needs their labels."""
    from dataclasses import replace

    import numpy as np

    from spore.checks import as_numbers
    from spore.timing.rows import typical_rows

    forest = _find_forest(timed.ours)
    inputs = getattr(forest.model_, "inputs", None)
    labelled = [] if inputs is None or inputs.labelled is None else inputs.labelled.tolist()
    takes_labels = bool(labelled) and inputs is not None and inputs.library not in ("XGBoost", "LightGBM")
    if path is None:
        if takes_labels:
            raise ValueError("this model reads labels, which cannot be made up: give rows with --rows")
        return typical_rows(forest.trees_)[:, : forest.n_features_in_]
    X = np.load(path) if path.suffix.lower() == ".npy" else _read_csv(path, forest.columns_)
    if X.ndim != 2 or not len(X):
        raise ValueError(f"{path}: has the shape {X.shape}, and not (rows, features)")
    if X.dtype != object or takes_labels:
        return X
    is_text = np.array([any(isinstance(cell, str) for cell in column) for column in X.T])
    if inputs is None or inputs.labels is None:
        return as_numbers(X, str(path))
    if inputs.labelled is None:
        if is_text.sum() != len(inputs.labels):
            raise ValueError(f"{path}: cannot tell which columns hold the categories. Save their codes as .npy")
        inputs = replace(inputs, labelled=np.flatnonzero(is_text).astype(np.int32))
    return np.ascontiguousarray(inputs.encode(X, forest))


def _read_csv(path: Path, columns: Any) -> Any:
    """The model's columns, by name where the file has them all."""
    import numpy as np

    from spore.frames import index_labels, read_values
    from spore.hand.io.tables import MISSING, read_table

    def read_cell(cell: str, codes: dict[Any, int], is_time: bool) -> Any:
        if codes:
            return codes.get(cell, np.nan)
        if not cell or MISSING.fullmatch(cell):
            return np.nan
        with suppress(ValueError):
            if is_time:
                return read_values([datetime.fromisoformat(cell)], cell)[0][0]
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            return cell

    table = read_table(path)
    names = [] if columns.given_names is None else [name.lower().replace(" ", "_") for name in columns.given_names]
    if names and set(names) <= set(table.header):
        chosen = list(map(table.header.index, names))
    elif len(table.header) == columns.count:
        chosen = list(range(columns.count))
    else:
        raise ValueError(f"{path}: has {len(table.header)} columns, and not the model's {columns.count}")
    codes = [index_labels(labels or []) for labels in columns.categories or [None] * len(chosen)]
    places = list(
        zip(chosen, codes, [False] * len(chosen) if columns.is_time is None else columns.is_time, strict=True)
    )
    return np.array(
        [[read_cell("".join(row[j : j + 1]), known, is_time) for j, known, is_time in places] for _, row in table.rows],
        object,
    )


def _lay_out(report: dict[str, Any]) -> str:
    from spore.methods.comparison import markdown_table

    def figure(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"

    rows, ours = [["engine", "batch", "p99", "lead", "one row", "p99", "lead", "load ms", "answers"]], None
    for name, engine in report["engines"].items():
        cells, ours = [name], ours or engine
        for kind, n_rows in (("batch", report["rows"]), ("one_row", 1)):
            cells += [figure(1e6 * seconds / n_rows) for seconds in engine[kind].values()]
            cells.append("" if engine is ours else f"{engine[kind]['median'] / ours[kind]['median']:.1f}x")
        verdict = f"{engine['differing']:.1%} differ" if engine["differing"] else "agree"
        rows.append([*cells, figure(1e3 * engine["load"]), "" if engine is ours else verdict])
    lines = [
        f"{report['model']}: {count(report['trees'], 'tree')}, {report['leaves']:,} leaves; "
        f"{report['instruction_set']} build ({report['kernel']}), {count(report['threads'], 'thread')}",
        f"Microseconds a row, in batches of {report['rows']:,} and alone: median, 99th percentile, and spore's lead.",
        "",
        markdown_table(rows),
    ]
    return "\n".join(lines + [f"{name}: {reason}" for name, reason in report["absent"].items()])
