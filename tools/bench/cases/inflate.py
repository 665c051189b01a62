"""Scanning a deflated zip against merely testing it with unzip."""

from cases.scan import scan_in_wasm, scan_natively
from harness import Bench


def run(bench: Bench) -> None:
    dump = bench.dump(".zip", mib=256, flags="--deflate")
    unzip = bench.time(["unzip", "-tq", dump], repeats=2).seconds
    builds = [("native", scan_natively(bench, dump), 2), ("WASM", scan_in_wasm(bench, dump), 1)]
    for build, timing, target in builds:
        detail = f"{timing.seconds:.2f} s against {unzip:.2f} s"
        bench.at_least(
            f"deflated zip, {build}: times unzip -t", unzip / timing.seconds, target, detail
        )
