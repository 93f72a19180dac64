"""The result of a race, and tables of them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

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
