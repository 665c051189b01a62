"""Checks the rows of a comparison against NumPy, and prints how many it checked and what is wrong.

    pair_errors.py REFERENCE_FOLDER DUMP_FOLDER COMPARISON.json
"""
import json
import sys
from pathlib import Path

import numpy as np


def files_by_place(folder):
    files = {}
    for path in Path(folder).glob("rank_0/*/*/[0-9]*/*.npy"):
        head, side, slot = path.name.rsplit(".DefaultFormat")[0].rsplit(".", 2)
        name = head.split(".", 1)[1].rsplit(".", 3)[0]
        files[int(path.parent.name), name, side, int(slot)] = path
    return files


def load(files, place):
    key = place["step"], place["node"].rpartition("/")[2], place["io"], place["slot"]
    return np.load(files[key]).astype(float)


def figures(values, reference):
    shape, x, r = values.shape, values.ravel(), reference.ravel()
    d = np.abs(x - r)
    norms = np.linalg.norm(x) * np.linalg.norm(r)
    return {
        "max_abs_error": d.max(),
        "max_abs_index": np.unravel_index(d.argmax(), shape),
        "max_rel_error": (d[r != 0] / np.abs(r[r != 0])).max(),
        "relative_l2": np.linalg.norm(d) / np.linalg.norm(r),
        "cosine": x @ r / norms,
        "share_beyond_tolerance": (d > 1e-8 + 1e-3 * np.abs(r)).mean(),
    }


def main():
    reference_files, files = files_by_place(sys.argv[1]), files_by_place(sys.argv[2])
    checked, wrong = 0, []
    for row in json.loads(Path(sys.argv[3]).read_text())["rows"]:
        if row["step"] is None:
            continue
        values, reference = load(files, row), load(reference_files, row["reference"])
        checked += 1
        if np.array_equal(values, reference):
            expected = {"relative_l2": 0, "cosine": 1}
        elif values.any() and reference.any():
            expected = figures(values, reference)
        else:
            continue
        for key, value in expected.items():
            if not np.allclose(row[key], value, rtol=1e-6, atol=0):
                wrong.append(f"{row['node']} {key}: {row[key]}, not {value}")
    print(json.dumps({"checked": checked, "wrong": wrong}))


if __name__ == "__main__":
    main()
