"""NumPy's statistics of .npy files, as JSON.

numpy_statistics.py zip FILE     every .npy member, by path
numpy_statistics.py write DIR    writes a dump with every type, order and version, then the same
"""

import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np

TYPES = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split()
SLICE = "[::-7, 2, 1:4]"


def strict(value):
    if isinstance(value, list):
        return [strict(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return json.dumps(value)
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


def describe(tensor):
    finite = tensor[np.isfinite(tensor)]
    if tensor.dtype == bool:
        finite = finite.astype(np.uint8)
    wide = finite.astype(np.float64)
    exact = {
        "dtype": tensor.dtype.name,
        "shape": list(tensor.shape),
        "count": tensor.size,
        "bytes": tensor.nbytes,
        "nan": int(np.isnan(tensor).sum()),
        "pos_inf": int(np.isposinf(tensor).sum()),
        "neg_inf": int(np.isneginf(tensor).sum()),
        "zero": int((wide == 0).sum()),
        "negative": int((wide < 0).sum()),
        "positive": int((wide > 0).sum()),
        "min": strict(finite.min().item()) if wide.size else None,
        "max": strict(finite.max().item()) if wide.size else None,
    }
    if wide.size < tensor.size:
        exact["first_non_finite"] = np.argwhere(~np.isfinite(tensor))[0].tolist()
    if not wide.size:
        return {"exact": exact | dict.fromkeys(["mean", "abs_mean", "l2", "std"]), "close": {}}
    close = {
        "mean": wide.mean(),
        "abs_mean": np.abs(wide).mean(),
        "l2": np.sqrt(np.square(wide).sum()),
        "std": wide.std(),
    }
    return {"exact": exact, "close": close}


def random_tensor(random, code):
    dtype, shape = np.dtype(code), (41, 5, 23)
    if dtype.kind == "b":
        return random.random(shape) < 0.3
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    tensor = (random.standard_normal(shape) * 10.0 ** random.integers(-6, 4, shape)).astype(dtype)
    tensor[40, 2, 1], tensor[3, 4, 20], tensor[30, 0, 0], tensor[0, 0, 0] = (
        np.nan,
        np.inf,
        -np.inf,
        0,
    )
    return tensor


def write(folder):
    random = np.random.default_rng(2)
    step = folder / "rank_0/Net/0/0"
    step.mkdir(parents=True)
    tensors = [np.float32(3), np.zeros((0, 3), np.float32), np.full(40, np.nan, np.float16)]
    tensors.append(random.standard_normal(300_000).astype(np.float32) + np.float32(1000))
    for code in TYPES:
        tensor = random_tensor(random, code)
        swapped = tensor.astype(tensor.dtype.newbyteorder(">"))
        tensors += [tensor, swapped, np.asfortranarray(tensor), np.asfortranarray(swapped)]
    for number, tensor in enumerate(map(np.asanyarray, tensors)):
        path = step / f"Add.Add-op{number}.0.0.{number + 1}.output.0.DefaultFormat.npy"
        with path.open("wb") as file:
            np.lib.format.write_array(file, tensor, version=(number % 3 + 1, 0))
        values = strict(tensor[::-7, 2, 1:4].tolist()) if tensor.ndim == 3 else None
        yield f"Add-op{number}", describe(tensor) | {"slice": SLICE, "values": values}


def read(path):
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".npy"):
                yield name, describe(np.load(io.BytesIO(archive.read(name))))


if __name__ == "__main__":
    print(json.dumps(dict({"zip": read, "write": write}[sys.argv[1]](Path(sys.argv[2])))))
