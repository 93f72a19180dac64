"""Timing several functions on the same work. They take turns, so that a change in the machine's load hits all alike."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


def time_interleaved(
    functions: Mapping[str, Callable[[Any], object]],
    arguments: Sequence[Any],
    rounds: int = 5,
    turn_seconds: float = 0.02,
    max_seconds: float = 1.0,
) -> dict[str, np.ndarray]:
    """Return the seconds that each call of each function took.

    In each round, a function cycles through `arguments` for `turn_seconds`, and is called at least once. It skips the
    remaining rounds once its calls have taken `max_seconds` in all.
    """
    times: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(rounds):
        for name, function in functions.items():
            taken, end = times[name], time.perf_counter() + turn_seconds
            is_done = sum(taken) > max_seconds
            while not is_done:
                argument = arguments[len(taken) % len(arguments)]
                start = time.perf_counter()
                function(argument)
                stop = time.perf_counter()
                taken.append(stop - start)
                is_done = stop > end
    return {name: np.array(taken) for name, taken in times.items()}
