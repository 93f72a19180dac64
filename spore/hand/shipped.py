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


def run_network(name: str, picture: np.ndarray) -> list[np.ndarray]:
    """A network's outputs for one (height, width, 3) BGR picture. Threads may call it at once."""
    return [output[0] for output in _session(name).run(None, {"pictures": picture[None]})]


@cache
def _session(name: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a run is too short to share, and a pool of its own would not survive a fork
    model = (files("spore") / "data" / f"{name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
