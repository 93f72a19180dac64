"""Time spore beside its peers, and write the tables as Markdown: `python benchmarks/forests -o tables.md`.

Engines take turns in one run, with equal threads. Predictions come from the very same trees, and are compared.
"""

import argparse
import os
import platform
import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import results
import sections
from results import Race
from workloads import Workloads

import spore
from spore.methods.comparison import markdown_table

PACKAGES = """scikit-learn scikit-learn-intelex onnxruntime lightgbm xgboost xgboost-cpu catboost tl2cgen lleaves
quantile-forest shap"""


def split_by_size(races: Sequence[Race]) -> Iterator[tuple[str, list[Race]]]:
    """The batches on each number of threads, and then the single rows."""
    groups: dict[str, list[Race]] = {}
    for each in races:
        name = each.name.removesuffix(sections.ALONE)
        title = "One row a call" if name != each.name else f"Batches on {each.threads} thread{'s' * (each.threads > 1)}"
        groups.setdefault(title, []).append(replace(each, name=name))
    yield from groups.items()


def describe(section: str, races: Sequence[Race], unit: float) -> list[str]:
    if section not in ("forests", "boosters"):
        return [results.table(races, unit)]
    text = []
    for title, group in split_by_size(races):
        leads = [each.lead for each in group]
        summary = f"{title}: at least {min(leads):.1f}x, and {statistics.geometric_mean(leads):.1f}x in geometric mean."
        if 0 < len(beside := [each.lead for each in group if "oneDAL" in each.seconds]) < len(leads):
            summary += f" That mean is {statistics.geometric_mean(beside):.1f}x over the rows that oneDAL can run."
        text += [summary, results.table(group, unit)]
    return text


def chart(found: Mapping[str, Sequence[Race]], path: Path) -> None:
    """spore's speed on one thread, as a multiple of the fastest peer's."""
    from spore import plots

    groups = dict(split_by_size([*found["forests"], *found["boosters"]]))
    figure = plots.new_figure(9, 4.6)
    for axes, title in zip(figure.subplots(1, 2, sharey=True), ("Batches on 1 thread", "One row a call"), strict=True):
        bars = axes.barh([each.name for each in groups[title]], [each.lead for each in groups[title]], color="#2a7f62")
        axes.bar_label(bars, fmt="%.1fx", padding=3)
        axes.axvline(1, color="black", linewidth=1)
        axes.set(title=title, xlabel="times the fastest peer's speed", ylim=(len(bars) - 0.4, -0.6))
        axes.margins(x=0.18)
        axes.spines[["top", "right"]].set_visible(False)
    plots.save(figure, path)


def main() -> None:
    names = {section.__name__: section for section in [*sections.UNITS, sections.start_up]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=list(names), help="these sections")
    parser.add_argument("--skip", nargs="+", default=[], metavar="PEER", help="leave out these peers")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5, help="turns of each engine; 0 only fills the cache")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the models, and what peers compile")
    parser.add_argument("--processor", default=platform.machine(), help="its name, for the heading")
    parser.add_argument("--chart", type=Path, help="a picture of the forests' and boosters' leads")
    parser.add_argument("-o", "--output", type=Path, help="a Markdown file")
    arguments = parser.parse_args()

    versions = {each.name: each.version for each in metadata.distributions() if each.name in PACKAGES.split()}
    text = [
        f"# Speed of the {spore.SIMD} build",
        f"Written by `benchmarks/forests` on {os.cpu_count()} cores of {arguments.processor}, with "
        f"{', '.join(f'{name} {version}' for name, version in sorted(versions.items()))}. "
        "The lead is over the fastest peer in the row. [Speed](speed.md) gives the method.",
    ]
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.cache or Path(scratch)).mkdir(exist_ok=True)
        bench = sections.Bench(Workloads(folder), arguments.threads, arguments.skip, arguments.rounds)
        for name in arguments.only:
            if names[name] is sections.start_up:
                text += ["## Start-up, in milliseconds", markdown_table(sections.start_up(bench))]
                continue
            found[name] = races = [results.progress(each) for each in names[name](bench)]
            text += [f"## {names[name].__doc__} ({arguments.processor})"]
            text += describe(name, races, sections.UNITS[names[name]]) if races else []
            text += [f"{reason} ({', '.join(sorted(works))})." for reason, works in bench.absent.items()]
            bench.absent.clear()
    print("\n\n".join(text))
    if arguments.output:
        arguments.output.write_text("\n\n".join(text) + "\n", encoding="utf-8")
    if arguments.chart:
        chart(found, arguments.chart)


if __name__ == "__main__":
    main()
