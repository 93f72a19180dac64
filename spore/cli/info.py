"""Say what a model file holds."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spore
from spore.cli.messages import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, nargs="?", metavar="MODEL", help="any model (default: the shipped one)")


def run(arguments: argparse.Namespace) -> None:
    from spore.estimator import fitted_parts

    if arguments.model is None:
        model, file = spore.HandEstimator.pretrained(), f"shipped with spore {spore.__version__}"
    else:
        model, file = spore.load(arguments.model), f"{arguments.model}, {arguments.model.stat().st_size / 1e6:.2f} MB"
    lines = [("file", file), ("model", repr(model))]
    if (grid := getattr(model, "grid_", None)) is not None:
        axes = zip(grid.low, grid.high, grid.shape, strict=True)
        lines.append(("grid", " by ".join(f"{low:.4g} to {high:.4g} in {cells} cells" for low, high, cells in axes)))
    if len(classes := getattr(model, "classes_", ())):
        lines.append(("classes", f"{len(classes)}: {', '.join(map(str, classes))}"))
    lines += _training(getattr(model, "training_", {}), classes)
    lines += [(name or "forest", _describe(part)) for name, part in fitted_parts(model) if hasattr(part, "trees_")]
    width = max(len(name) for name, _ in lines)
    print("\n".join(f"{name:{width}}  {text}" for name, text in lines))


def _training(training: dict[str, Any], classes: Any) -> Iterator[tuple[str, str]]:
    """What a hand model learned from, and how well."""
    if "images" in training:
        groups = f", in {count(training['groups'], 'group')}" if training.get("groups", 1) > 1 else ""
        yield "learned from", f"the {training['kind']} of {count(training['images'], 'hand')}{groups}"
    if "poses" in training:
        yield "of each class", ", ".join(f"{name} {n:,}" for name, n in zip(classes, training["poses"], strict=True))
    if "cmae" in training:
        yield "out-of-bag CMAE", f"{training['cmae']:.2f} degrees"
    if "pose_accuracy" in training:
        yield "out-of-bag poses", f"{training['pose_accuracy']:.1%} right"


def _describe(forest: Any) -> str:
    trees, split = forest.trees_, getattr(forest, "chosen_params_", {}).get("split", getattr(forest, "split", "axis"))
    shape = f"{count(len(trees), 'tree')}, {trees.n_leaves:,} leaves, depth {trees.depth}"
    return f"{type(forest).__name__}: {shape}, {split} splits on {count(forest.n_features_in_, 'feature')}"
