"""Time spore beside its peers, and write the tables as Markdown: `python benchmarks/forests -o docs/speed-tables.md`.

Engines take turns in one run, with equal threads. Predictions come from the very same trees, and must agree.
"""

import argparse
import os
import platform
import statistics
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import joblib
import racing
import sections
from workloads import workloads

import spore
from spore import plots
from spore.methods.comparison import markdown_table

PACKAGES = [
    "scikit-learn",
    "scikit-learn-intelex",
    "onnxruntime",
    "lightgbm",
    "xgboost",
    "xgboost-cpu",
    "quantile-forest",
]


def chart(results: Mapping[str, Sequence[racing.Race]], path: Path) -> None:
    """Each engine's speed on one thread, as a share of the fastest peer's."""
    shown = {"batches": "batch prediction", "single_rows": "one row a call", "training": "training"}
    shown = {name: title for name, title in shown.items() if name in results}
    figure = plots.new_figure(3.8 * len(shown), 3.4)
    for axes, (name, title) in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown.items(), strict=True):
        races = [each for each in results[name] if each.threads == 1]
        bars = axes.barh([each.name for each in races], [each.lead for each in races], color="#2a7f62")
        axes.bar_label(bars, fmt="%.1fx", padding=3)
        axes.axvline(1, color="black", linewidth=1)
        axes.set(title=title, xlabel="times the fastest peer's speed")
        axes.margins(x=0.18)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    plots.save(figure, path)


def main() -> None:
    names = {section.__name__: section for section in [*sections.UNITS, sections.start_up]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=list(names), help="these sections")
    parser.add_argument("--skip", nargs="+", default=[], metavar="PEER", help="leave out these peers")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--cache", help="a folder that keeps the shared forests between runs")
    parser.add_argument("-o", "--output", type=Path, help="a Markdown file; the chart goes beside it")
    arguments = parser.parse_args()

    cache = joblib.Memory(arguments.cache, verbose=0).cache
    bench = sections.Bench(workloads(cache), cache, arguments.threads, arguments.skip)
    versions = {each.name: each.version for each in metadata.distributions() if each.name in PACKAGES}
    text = [
        "# Forest speed tables",
        f"Written by `benchmarks/forests` on {os.cpu_count()} {platform.machine()} cores with the {spore.SIMD} build, "
        f"beside {', '.join(f'{name} {version}' for name, version in sorted(versions.items()))}. "
        "The lead is over the fastest peer in the row. [Speed](speed.md) gives the method.",
    ]
    results = {}
    for name in arguments.only:
        if names[name] is sections.start_up:
            text += ["## Start-up, in milliseconds", markdown_table(sections.start_up(bench))]
            continue
        results[name] = races = [racing.progress(each) for each in names[name](bench)]
        text += [f"## {names[name].__doc__}", racing.table(races, sections.UNITS[names[name]])]
        if name == "batches":
            means = (statistics.geometric_mean(each.lead for each in races if each.threads == n) for n in bench.threads)
            text.append(
                "Geometric mean: "
                + ", ".join(f"{mean:.1f}x on {n}" for mean, n in zip(means, bench.threads, strict=True))
                + " threads."
            )
    text += [f"{engine} is missing: `{package}` is not installed." for engine, package in bench.missing.items()]
    print("\n\n".join(text))
    if arguments.output:
        arguments.output.write_text("\n\n".join(text) + "\n", encoding="utf-8")
        if "batches" in results and "training" in results:
            chart(results, arguments.output.with_suffix(".png"))


if __name__ == "__main__":
    main()
