"""Opening and searching a large graph in WASM, against the bare protobuf parse of its file."""

import os
import subprocess

from harness import BENCH, BUILD, Bench

NODES = 100_000


def measure(bench: Bench, nodes: int) -> tuple[dict[str, float], float]:
    """The quickest seconds for each request, and the process's peak MiB."""
    graph = bench.make("make_graph.py", f"graph-{nodes}.pb", str(nodes), "{}", "--model")
    script = BENCH / "programs/open_graph.mjs"
    runs = [
        bench.time(["node", script, BUILD / "npm/node.js", graph], repeats=1)
        for _ in range(bench.repeats)
    ]
    seconds = {key: min(run.json()[key] for run in runs) for key in runs[0].json()}
    return seconds, max(run.peak_mib for run in runs)


def run(bench: Bench) -> None:
    nodes = max(1000, round(NODES * bench.scale))
    seconds, peak_mib = measure(bench, nodes)
    # Debian's Emscripten links with modules that only Debian's Node finds by itself.
    environment = {"NODE_PATH": "/usr/share/nodejs", **os.environ}
    subprocess.check_output(
        ["cmake", "--build", BUILD / "wasm", "--target", "bare_graph_parse"], env=environment
    )
    parser = BUILD / "wasm/tools/bench/bare_graph_parse.js"
    parse = bench.time(["node", parser, bench.data / f"graph-{nodes}.pb"]).json()

    for what, key, target in [
        (f"graph of {nodes:,} nodes ready", "ready", 4),
        ("substring search", "search", 0.1),
        ("opening a scope", "scope", 0.1),
    ]:
        detail = f"{seconds[key] * 1000:.1f} ms, parse {parse * 1000:.0f} ms"
        bench.at_most(f"WASM: {what} / bare parse", seconds[key] / parse, target, detail)
    bench.at_most("WASM: peak MiB with that graph, Node included", peak_mib, 200)

    large, large_mib = measure(bench, nodes * 10)
    detail = f"{large['ready']:.2f} s, {large_mib:.0f} MiB"
    bench.at_most("WASM: ten times the nodes / time", large["ready"] / seconds["ready"], 12, detail)
