"""What a diagnosis costs beyond the scan that it needs."""

from harness import DUMPLENS, Bench


def run(bench: Bench) -> None:
    for what, mib, tensors in (("1 GiB", 1024, 2000), ("100,000 small tensors", 64, 100_000)):
        dump = bench.dump(mib=mib, tensors=tensors, flags="--model")
        # Listing only the non-finite tensors scans them all and prints next to nothing.
        scan = bench.time([DUMPLENS, "stats", dump, "--non-finite", "--json"])
        diagnosis = bench.time([DUMPLENS, "diagnose", dump, "--json"])
        if diagnosis.json()["findings"][0]["node"] != scan.json()["tensors"][0]["node"]:
            raise RuntimeError("the diagnosis missed the one non-finite tensor")
        detail = f"{diagnosis.seconds:.2f} s against {scan.seconds:.2f} s"
        bench.at_most(f"diagnose / scan, {what}", diagnosis.seconds / scan.seconds, 1.3, detail)
