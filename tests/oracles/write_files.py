"""write_files.py FOLDER FILES_JSON: lays out small dumps that tests describe as data."""

import json
import sys
from pathlib import Path

import numpy as np

for file in json.loads(sys.argv[2]):
    path = Path(sys.argv[1], file["path"])
    path.parent.mkdir(parents=True, exist_ok=True)
    if "values" in file:
        values = np.array([float(value) for value in file["values"]], file.get("dtype", "float32"))
        np.save(path, values.reshape(file.get("shape", -1)))
    else:
        path.write_bytes(bytes.fromhex(file["hex"]) if "hex" in file else file["text"].encode())
