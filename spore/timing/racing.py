"""Timing several functions on the same work. They take turns, so that a change in the machine's load hits all alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


def race(
    functions: Mapping[str, Callable[[Any], object]],
    arguments: Sequence[Any],
    rounds: int = 5,
    turn: float = 0.02,
    patience: float = 1.0,
) -> dict[str, np.ndarray]:
    """The seconds that each call of each function took.

    In each round, a function is called on `arguments` in a circle for `turn` seconds, and at least once. One that has
    used `patience` seconds sits out.
    """
    times: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(rounds):
        for name, function in functions.items():
            taken, end = times[name], time.perf_counter() + turn
            is_done = sum(taken) > patience
            while not is_done:
                argument = arguments[len(taken) % len(arguments)]
                start = time.perf_counter()
                function(argument)
                stop = time.perf_counter()
                taken.append(stop - start)
                is_done = stop > end
    return {name: np.array(taken) for name, taken in times.items()}
