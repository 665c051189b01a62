"""recorded_tensor.py RUN.zip NODE STEP: what the stand-in job holds after that step, by NumPy."""

import json
import sys
from pathlib import Path

import numpy as np
from recording import Recording

recording = Recording(Path(sys.argv[1]), None, None)
x = recording.read(recording.iterations[int(sys.argv[3]) + 1], sys.argv[2])[0].astype(np.float64)
values = [v if np.isfinite(v) else json.dumps(v) for v in x.ravel().tolist()]
print(json.dumps({"values": values, "mean": x[np.isfinite(x)].mean()}))
