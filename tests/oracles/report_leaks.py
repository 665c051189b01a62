"""Unpacks a report by its documented format, without Dumplens.

report_leaks.py REPORT           prints its plain summary and all its data
report_leaks.py DUMP.zip REPORT  prints the batches and weights of the dump that it holds
"""

import base64
import io
import json
import re
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np


def varint(stream):
    value = shift = 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


def unpack(report):
    html = Path(report).read_bytes()
    summary = re.search(rb'<main id="report-summary">.*?</main>', html, re.S)[0]
    data = re.findall(rb'<script id="dumplens-report"[^>]*>([^<]*)</script>', html)[-1]
    stream = io.BytesIO(base64.b64decode(data))
    sections = []
    for _ in range(4):
        size = varint(stream)
        sections.append(zlib.decompress(stream.read(varint(stream))))
        assert len(sections[-1]) == size
    return summary + b"".join(sections)


def holds(contents, values):
    """Whether a run of eight varied elements is there: packed, widened or as a JSON list."""
    runs = np.lib.stride_tricks.sliding_window_view(values.ravel(), 8)
    run = max(runs[:200], key=lambda run: len(set(run)))
    text = json.dumps(run.tolist(), separators=(",", ":"))[1:-1].encode()
    return any(form in contents for form in (run.tobytes(), run.astype("f8").tobytes(), text))


def leaked_tensors(dump, contents):
    with zipfile.ZipFile(dump) as archive:
        for name in archive.namelist():
            if re.search(r"/Parameter\.(inputs0|\w+\.weight)\.", name):
                values = np.load(io.BytesIO(archive.read(name)))
                if np.isfinite(values).all() and holds(contents, values):
                    yield name


if __name__ == "__main__":
    if len(sys.argv) == 2:
        print(ascii(unpack(sys.argv[1])))
    else:
        print(json.dumps(list(leaked_tensors(sys.argv[1], unpack(sys.argv[2])))))
