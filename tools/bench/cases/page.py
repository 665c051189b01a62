"""The page in Chromium: its size, and the longest main-thread task of each activity."""

import gzip
from pathlib import Path

from harness import BENCH, BUILD, Bench

PAGE = BUILD / "web/index.html"
LONG_TASK_MS = 100
CLICK_MS = 1000


def walk(bench: Bench, title: str, kind: str, file: Path) -> None:
    command = ["node", str(BENCH / "page_tasks.mjs"), str(PAGE), kind, str(file)]
    runs = [bench.time(command, repeats=1).json() for _ in range(bench.repeats)]
    figures = {
        activity: min((run[activity] for run in runs), key=lambda task: float(task["wall_ms"]))
        for activity in runs[0]
    }
    if click := figures.pop("click_during_scan", None):
        detail = "during the scan" if click["still_scanning"] else "the scan had ended by then"
        bench.at_most(f"{title}: ms to answer a click", click["wall_ms"], CLICK_MS, detail)
    for activity, task in figures.items():
        what = f"{title}: longest task while {activity}, ms"
        bench.at_most(what, task["wall_ms"], LONG_TASK_MS, f"{task['cpu_ms']:.0f} ms of CPU")


def run(bench: Bench) -> None:
    bench.at_most("Page, MB gzipped", len(gzip.compress(PAGE.read_bytes())) / 1e6, 2)
    nodes = max(2000, round(100_000 * bench.scale))
    graph = bench.make("make_graph.py", f"graph-{nodes}-model.pb", str(nodes), "{}", "--model")
    walk(bench, f"{nodes:,} nodes", "graph", graph)
    mib = max(1, round(1024 * bench.scale))
    for method in ("stored", "deflated"):
        dump = bench.make("make_tensor.py", f"tensor-{mib}-{method}.zip", "{}", str(mib), method)
        walk(bench, f"{mib} MiB {method}", "tensor", dump)
