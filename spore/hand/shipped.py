"""The models and tables in `spore/data`."""

from functools import cache
from importlib.resources import as_file, files
from typing import Any

import numpy as np

from spore.formats.files import load


@cache
def shipped_model(name: str) -> Any:
    """An estimator, which all callers share."""
    with as_file(files("spore") / "data" / f"{name}.spore") as path:
        return load(path)


def shipped_arrays(name: str) -> dict[str, np.ndarray]:
    """An archive's arrays, in the order in which they were saved."""
    with (files("spore") / "data" / f"{name}.npz").open("rb") as file, np.load(file) as stored:
        return dict(stored)
