"""Timing several engines on the same work, in turns."""

import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spore.methods.comparison import markdown_table


@dataclass(frozen=True)
class Race:
    """Seconds for one unit of work, by engine. The first engine is ours."""

    name: str
    threads: int
    seconds: dict[str, float]
    note: str = ""

    @property
    def lead(self) -> float:
        """How many times faster than the fastest peer."""
        ours, *peers = self.seconds.values()
        return min(peers, default=float("nan")) / ours


def race(
    calls: Mapping[str, Callable[[], Any]], rounds: int = 5, turn: float = 0.1, patience: float = 4.0
) -> tuple[dict[str, float], dict[str, Any]]:
    """The median seconds a call of each function in `calls`, and its last result.

    In each round, every function has a turn of at least one call. One that has used `patience` seconds sits out.
    """
    times, results = {name: [] for name in calls}, {}
    for _ in range(rounds):
        for name, call in calls.items():
            if sum(times[name]) > patience:
                continue
            end = time.perf_counter() + turn
            while (start := time.perf_counter()) < end:
                results[name] = call()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}, results


def installed(makers: Mapping[str, Callable[[], Any]], missing: dict[str, str | None]) -> dict[str, Any]:
    """Call each maker, leaving out, and noting in `missing`, those whose package is not installed."""
    made = {}
    for name, maker in makers.items():
        try:
            made[name] = maker()
        except ImportError as error:
            missing[name] = error.name
    return made


def table(races: Sequence[Race], unit: float = 1.0) -> str:
    """Markdown, with times in multiples of `unit` seconds."""
    engines = list(dict.fromkeys(name for each in races for name in each.seconds))
    has_notes = any(each.note for each in races)
    rows = [["work", "threads", *engines, "lead", *["note"] * has_notes]]
    for each in races:
        times = [figure(each.seconds[name] / unit) if name in each.seconds else "" for name in engines]
        rows.append([each.name, str(each.threads), *times, f"**{each.lead:.1f}x**", *[each.note] * has_notes])
    return markdown_table(rows)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def progress(each: Race) -> Race:
    times = ", ".join(f"{name} {seconds:.3g}" for name, seconds in each.seconds.items())
    print(f"{each.name}, {each.threads} thread(s): {each.lead:.2f}x ({times}) {each.note}", file=sys.stderr, flush=True)
    return each
