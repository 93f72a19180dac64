"""Imports point only downwards."""

import ast
import graphlib
from pathlib import Path

import pytest

import spore

PACKAGE = Path(spore.__file__).parent
LAYERS = [
    ["_engine", "_forest", "atomic", "stored"],
    ["parallel", "checks", "sparse", "frames", "columns"],
    ["criteria"],
    ["trees"],
    ["formats"],
    ["estimator"],
    ["forests"],
    ["methods", "baselines", "metrics", "plots", "timing"],
    ["hand"],
    ["cli", "__main__"],
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
MODULES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[:-1], ids=lambda layer: layer[0])
def test_a_layer_imports_nothing_above_it(layer):
    height = HEIGHT[layer[0]]
    for path in MODULES:
        if HEIGHT[path.relative_to(PACKAGE).parts[0].removesuffix(".py")] != height:
            continue
        for package, *inner in imports(path):
            if package == "spore":
                assert inner and HEIGHT.get(inner[0], len(LAYERS)) <= height, f"{path} imports spore.{'.'.join(inner)}"
            assert package != "cv2" or height >= HEIGHT["hand"], f"{path} imports OpenCV"


def test_no_imports_below_the_hands_run_in_a_circle():
    names = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in MODULES}
    names = {name.removesuffix(".__init__"): path for name, path in names.items()}
    graph = {}
    for name, path in names.items():
        if HEIGHT[name.split(".")[1]] < HEIGHT["hand"]:
            imported = ((".".join(parts), ".".join(parts[:-1])) for parts in imports(path))
            graph[name] = {whole if whole in names else parent for whole, parent in imported} & names.keys()
    order = list(graphlib.TopologicalSorter(graph).static_order())  # raises a CycleError that names the circle
    assert order.index("spore.trees.structure") < order.index("spore.forests")
