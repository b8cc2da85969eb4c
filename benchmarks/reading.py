"""The time from a path to a model, against toulbar2's. Each reading is the first of its file in a process."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import mapopt
from benchmarks.answers import table
from mapopt.formats.files import load, suffix

SAMPLES = {"uai": "MARKOV 1 2 1 1 0 2 1 1", "wcsp": "a 1 2 1 9 2 1 0 0 1 0 1"}
GENERATED = {"n": 70, "labels": 33}  # 50 MB of numbers that never repeat: the hardest case for the scanner


def _ours(path: Path) -> float:
    for kind, text in SAMPLES.items():  # loads the kernels
        (sample := path.with_name(f"sample.{kind}")).write_text(text)
        mapopt.read(sample)
    before = time.process_time()
    model = mapopt.read(path)
    seconds = time.process_time() - before
    del model
    return seconds


def _toulbar2(path: Path) -> float:
    import pytoulbar2

    network = pytoulbar2.CFN(resolution=0 if suffix(path) == "wcsp" else 7)
    before = time.process_time()
    network.CFN.read(str(path))
    return time.process_time() - before


def _row(path: Path) -> list[str]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        ours, theirs = (pool.submit(reader, path).result() for reader in (_ours, _toulbar2))
    size = path.stat().st_size / 1e6
    figures = f"{size:.1f} {1e3 * ours:.1f} {size / ours:.0f} {1e3 * theirs:.0f} {theirs / ours:.1f}"
    return [path.name, *figures.split()]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.reading", description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="UAI, LG or WCSP; by default a generated one")
    files, rows = parser.parse_args().files, []
    with tempfile.TemporaryDirectory() as folder:
        for path in files:
            copy = Path(folder, path.stem if path.suffix in (".gz", ".xz", ".bz2") else path.name)
            copy.write_bytes(load(path))
            rows.append(_row(copy))
        if not files:
            mapopt.write(mapopt.problems.dense_random(**GENERATED), Path(folder, "dense.uai"))
            rows.append(_row(Path(folder, "dense.uai")))
    print(table(["File", "MB", "mapopt, ms of CPU", "MB/s", "toulbar2, ms of CPU", "Speed-up"], rows))


if __name__ == "__main__":
    main()
