"""The time to a proof on one thread, and on two threads or two Dask workers."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import mapopt
from benchmarks.answers import table
from benchmarks.instances import listed, matching


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.threads", description=__doc__)
    parser.add_argument("folder", type=Path, help="has a catalog.csv")
    parser.add_argument("only", help="a regular expression for the names of instances")
    parser.add_argument("--limit", type=float, default=120.0, help="seconds for each run")
    parser.add_argument("--dask", action="store_true", help="use two worker processes, not two threads")
    options, rows = parser.parse_args(), []
    with ExitStack() as stack:
        shared = {"threads": 2}
        if options.dask:
            from distributed import Client

            client = Client(
                n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
            )
            shared = {"threads": 1, "executor": stack.enter_context(client)}
        for instance in matching(listed(options.folder), options.only):
            model = instance.load()
            mapopt.solve(model, time_limit=3 if options.dask else 0.5, **shared)
            one, two = (
                mapopt.solve(model, time_limit=options.limit, **how) for how in ({"threads": 1}, shared)
            )
            proved = one.status == two.status == "optimal"
            ratio = f"{one.seconds / two.seconds:.2f}" if proved else "no proof"
            rows.append(
                [
                    instance.name,
                    one.objective,
                    two.objective,
                    f"{one.seconds:.2f}",
                    f"{two.seconds:.2f}",
                    ratio,
                ]
            )
    print(table(["Instance", "Objective on one", "On two", "One, s", "Two, s", "Speed-up"], rows))


if __name__ == "__main__":
    main()
