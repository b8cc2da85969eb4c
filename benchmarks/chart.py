"""Draw the speed-ups in the rows that ``race --output`` wrote. Later rows replace earlier ones."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import answers
from benchmarks.summary import OURS, speed_up


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chart", description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("rows", nargs="+", type=Path, metavar="CSV")
    options = parser.parse_args()
    rows = [answer for path in options.rows for answer in answers.read(path)]
    suites = list(dict.fromkeys(answer.suite for answer in rows))
    groups = [answers.by_instance(each for each in rows if each.suite == suite) for suite in suites]
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Speed-up of mapopt")
    for peer, marker in zip(sorted({each.solver for each in rows} - {OURS}), "os^vD", strict=False):
        ratios = [speed_up(group, peer) or float("nan") for group in groups]
        axes.plot(ratios, suites, marker, label=peer, alpha=0.8)
    axes.set_xlim(left=1)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
