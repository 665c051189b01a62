"""The scan against NumPy, on large tensors and on many small ones."""

import sys
from pathlib import Path

from harness import BENCH, DUMPLENS, Bench, Command, Timing


def scan_natively(bench: Bench, dump: Path, repeats: int | None = None) -> Timing:
    return bench.time([DUMPLENS, "stats", dump, "--non-finite", "--json"], repeats)


def self_timed(bench: Bench, command: Command) -> Timing:
    """The quickest run of a script that reports its own seconds."""
    runs = [bench.time(command, repeats=1) for _ in range(bench.repeats)]
    peak_mib = max(run.peak_mib for run in runs)
    return Timing(min(run.json()["seconds"] for run in runs), peak_mib, runs[0].output)


def scan_in_wasm(bench: Bench, dump: Path) -> Timing:
    return self_timed(bench, ["node", BENCH / "node_scan.mjs", dump])


def against_numpy(bench: Bench, what: str, dump: Path, native: float, wasm: float) -> None:
    numpy = self_timed(bench, [sys.executable, BENCH / "generators/numpy_scan.py", dump])
    builds = [
        ("native", scan_natively(bench, dump), "total", native),
        ("WASM", scan_in_wasm(bench, dump), "non_finite", wasm),
    ]
    for build, timing, key, target in builds:
        if timing.json()[key] != numpy.json()["non_finite"]:
            raise RuntimeError(f"{build} and NumPy disagree on {dump}")
        detail = f"{timing.seconds:.2f} s against {numpy.seconds:.2f} s"
        bench.at_least(
            f"{what}, {build}: times NumPy", numpy.seconds / timing.seconds, target, detail
        )
        bench.at_most(f"{what}, {build}: MiB", timing.peak_mib, 256)


def run(bench: Bench) -> None:
    against_numpy(bench, "1 GiB folder", bench.dump(), native=15, wasm=5)
    small = bench.dump(".zip", mib=100, tensors=100_000)
    against_numpy(bench, "100,000 small tensors in a zip", small, native=30, wasm=15)
