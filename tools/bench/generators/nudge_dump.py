#!/usr/bin/python3
"""Copy a dump folder, changing the last bit of half the elements as other rounding might."""
import argparse
import shutil
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    shutil.copytree(args.source, args.out, dirs_exist_ok=True)
    random = np.random.default_rng(0)
    for path in sorted(args.out.rglob("*.npy")):
        values = np.load(path)
        bits = values.view(f"u{values.itemsize}")
        flips = random.integers(0, 2, bits.shape, dtype=bits.dtype)
        bits ^= flips * (np.isfinite(values) & (values != 0))
        np.save(path, values)


if __name__ == "__main__":
    main()
