"""Imports point only downwards."""

import ast
from pathlib import Path

import pytest

import spore

PACKAGE = Path(spore.__file__).parent
LAYERS = [
    ["_engine", "_forest", "atomic", "stored"],
    ["criteria"],
    ["forest"],
    ["methods", "baselines", "metrics", "plots"],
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
