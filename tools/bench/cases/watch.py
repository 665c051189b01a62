"""A changed threshold against the scan that it does not repeat, in WASM."""

from harness import BENCH, BUILD, Bench


def run(bench: Bench) -> None:
    dump = bench.dump(".zip", mib=1024, tensors=100_000)
    script = BENCH / "cases/watch.mjs"
    times = bench.time(["node", script, BUILD / "npm/node.js", dump], repeats=1).json()
    bench.at_most(
        f"new threshold over {times['tensors']:,} tensors / their scan",
        times["threshold_ms"] / times["scan_ms"],
        1 / 50,
        f"{times['threshold_ms']:.1f} ms against {times['scan_ms']:.0f} ms",
    )
