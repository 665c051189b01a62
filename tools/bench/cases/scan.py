"""The scan against NumPy, on large tensors and on many small ones. Whole processes are timed."""

import sys
from pathlib import Path

from harness import BENCH, DUMPLENS, Bench, Timing


def scan_natively(bench: Bench, dump: Path, repeats: int | None = None) -> Timing:
    return bench.time([DUMPLENS, "stats", dump, "--non-finite", "--json"], repeats)


def scan_in_wasm(bench: Bench, dump: Path) -> Timing:
    return bench.time(["node", BENCH / "node_scan.mjs", dump])


def against_numpy(bench: Bench, what: str, dump: Path, native: float, wasm: float) -> None:
    numpy = bench.time([sys.executable, BENCH / "generators/numpy_scan.py", dump], repeats=2).json()
    builds = [
        ("native", scan_natively(bench, dump), "total", native),
        ("WASM", scan_in_wasm(bench, dump), "non_finite", wasm),
    ]
    for build, timing, key, target in builds:
        if timing.json()[key] != numpy["non_finite"]:
            raise RuntimeError(f"{build} and NumPy disagree on {dump}")
        detail = f"{timing.seconds:.2f} s against {numpy['seconds']:.2f} s"
        bench.at_least(
            f"{what}, {build}: times NumPy", numpy["seconds"] / timing.seconds, target, detail
        )
        bench.at_most(f"{what}, {build}: MiB", timing.peak_mib, 256)


def run(bench: Bench) -> None:
    against_numpy(bench, "1 GiB folder", bench.dump(), native=15, wasm=5)
    small = bench.dump(".zip", mib=100, tensors=100_000)
    against_numpy(bench, "100,000 small tensors in a zip", small, native=30, wasm=15)
