"""The time to a proof on one thread and on two."""

import argparse
from pathlib import Path

import mapopt
from benchmarks.answers import table
from benchmarks.instances import listed, matching


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.threads", description=__doc__)
    parser.add_argument("folder", type=Path, help="has a catalog.csv")
    parser.add_argument("only", help="a regular expression for the names of instances")
    parser.add_argument("--limit", type=float, default=60.0, help="seconds for each run")
    options, rows = parser.parse_args(), []
    for instance in matching(listed(options.folder), options.only):
        model = instance.load()
        mapopt.solve(model, time_limit=0.5)
        one, two = (mapopt.solve(model, time_limit=options.limit, threads=threads) for threads in (1, 2))
        ratio = f"{one.seconds / two.seconds:.2f}" if one.status == two.status == "optimal" else "no proof"
        rows.append([instance.name, f"{one.seconds:.2f}", f"{two.seconds:.2f}", ratio])
    print(table(["Instance", "One thread, s", "Two, s", "Speed-up"], rows))


if __name__ == "__main__":
    main()
