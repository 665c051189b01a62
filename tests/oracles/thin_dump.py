#!/usr/bin/python3
"""Copy a zipped MindSpore dump with parts left out, as other dump settings would have left them.

    thin_dump.py IN.zip OUT_FOLDER VARIANT...

A variant is one or more of these, joined by "+": inputs, outputs, parameters, values (statistics
stay), graph (with the execution order), rank_N. Each gives OUT_FOLDER/IN-VARIANT.zip.
"""
import collections
import io
import sys
import zipfile
from pathlib import Path

import numpy as np

HEADING = (
    "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,"
    "Min Value,Avg Value,Count,NaN Count,Negative Inf Count,Positive Inf Count,Zero Count"
)


def is_left_out(path, parts):
    marks = {
        "inputs": ".input." in path,
        "outputs": ".output." in path and "/Parameter." not in path,
        "parameters": "/Parameter." in path,
        "graph": "/graphs/" in path or "/execution_order/" in path,
    }
    return any(marks.get(part, f"/{part}/" in f"/{path}") for part in parts)


def statistics_row(name, body):
    fields = name.split(".")
    side = max(at for at, field in enumerate(fields) if field in ("input", "output"))
    stored = np.load(io.BytesIO(body))
    values = stored.astype(np.float64)
    finite = values[np.isfinite(values)]
    figures = [
        f"{reduce(finite):.6g}" if finite.size else "null" for reduce in (np.max, np.min, np.mean)
    ]
    counts = [
        test.sum()
        for test in (np.isnan(values), np.isneginf(values), np.isposinf(values), values == 0)
    ]
    shape = '"(' + ",".join(map(str, stored.shape)) + ')"'
    row = [
        fields[0],
        ".".join(fields[1 : side - 3]),
        *fields[side - 3 : side + 2],
        stored.nbytes,
        stored.dtype,
        shape,
    ]
    return ",".join(map(str, [*row, *figures, values.size, *counts]))


def thin(members, target, parts):
    # A statistics file would bring back whatever else is left out.
    keeps_statistics = parts == ["values"] and any(
        path.endswith("/statistic.csv") for path in members
    )
    rows = collections.defaultdict(list)
    with zipfile.ZipFile(target, "w") as archive:
        for path, body in members.items():
            folder, _, name = path.rpartition("/")
            if is_left_out(path, parts) or (name == "statistic.csv" and not keeps_statistics):
                continue
            if "values" not in parts or not name.endswith(".npy"):
                archive.writestr(path, body)
            elif not keeps_statistics:
                rows[folder].append(statistics_row(name, body))
        for folder, lines in rows.items():
            archive.writestr(f"{folder}/statistic.csv", "\n".join([HEADING, *lines, ""]))


def main(source, folder, *variants):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for variant in variants:
        thin(members, Path(folder) / f"{Path(source).stem}-{variant}.zip", variant.split("+"))


if __name__ == "__main__":
    main(*sys.argv[1:])
