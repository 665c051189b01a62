"""A comparison against scanning both dumps, when no tensor differs and when all do."""

from harness import DUMPLENS, Bench


def run(bench: Bench) -> None:
    dump = bench.dump(flags="--model")
    nudged = bench.make("nudge_dump.py", f"{dump.name}-nudged", str(dump), "{}")
    for other, verdict in ((dump, "identical"), (nudged, "rounding_only")):
        scans = sum(
            bench.time([DUMPLENS, "stats", path, "--json"]).seconds for path in (dump, other)
        )
        comparison = bench.time([DUMPLENS, "compare", dump, other, "--json"])
        if (found := comparison.json()["verdict"]) != verdict:
            raise RuntimeError(f"the verdict is {found}, not {verdict}")
        detail = f"{comparison.seconds:.2f} s against {scans:.2f} s, {comparison.peak_mib:.0f} MiB"
        bench.at_most(f"compare ({verdict}) / two scans", comparison.seconds / scans, 1.5, detail)
