"""Evaluates watchpoints with NumPy alone, from the conditions' definitions.

watch_oracle.py write FOLDER     writes a dump of seeded random tensors
watch_oracle.py DUMP WATCH_FILE  prints the records that `check` must give, as JSON
"""

import functools
import io
import json
import operator
import re
import sys
import zipfile
from pathlib import Path

import numpy as np

TENSOR = re.compile(
    r"rank_(\d+)/[^/]+/\d+/(\d+)/([^./]+)\.([^/]+)\.\d+\.\d+\.\d+\.output\.(\d+)\.[^/]+\.npy$"
)
ACTIVATIONS = {"relu", "reluv2", "gelu", "sigmoid", "softmax", "logsoftmax", "tanh"}
COMPARISONS = {"gt": operator.gt, "lt": operator.lt, "ge": operator.ge}
NON_FINITE = {"tensor_overflow", "weight_overflow", "gradient_exploding", "tensor_general_overflow"}


def random_tensor(rng, dtype, shape, before):
    if before is not None and before.shape == shape and rng.random() < 0.5:
        drift = rng.choice([0, 1e-7, 1e-4, 0.3])
        values = before * (1 + drift * rng.standard_normal(shape))
    else:
        values = (rng.standard_normal(shape) + rng.choice([-4, 0, 4])) * rng.choice([1e-6, 1, 50])
    values = np.where(rng.random(shape) < rng.choice([0, 0, 0.6, 1]), 0, values)
    for special in (np.nan, np.inf, -np.inf):
        if np.dtype(dtype).kind == "f" and values.size and rng.random() < 0.07:
            values.flat[rng.integers(values.size)] = special
    return values.astype(dtype)


def write_random_dump(folder):
    rng = np.random.default_rng(20)
    dtypes = ["float32", "float16", "float64", "float32", "int32", "bool", "int64"]
    shapes = [(), (0, 3), (1,), (7,), (4, 5), (3, 2, 2), (5000,), (2,)]
    kinds = ["Parameter.fc{}.weight", "ReLU.ReLU-op{}", "Mul.Mul-op{}", "Add.Add-op{}"]
    scopes = {"ReLU": "Default/net", "Mul": "Gradients/Default/net", "Add": "Default/net"}
    order = ["NodeExecutionOrder-FullNameWithScope"]
    for index in range(112):
        name = kinds[index // 8 % 4].format(index)
        kind, short = name.split(".", 1)
        order += [f"{scopes[kind]}/{short}"] if kind in scopes else []
        values = None
        for step in (3, 4, 5):
            shape = (3,) if step == 5 and index % 13 == 0 else shapes[index % 8]
            values = random_tensor(rng, dtypes[index % 7], shape, values)
            path = folder / f"rank_0/Net/0/{step}/{name}.0.0.{index}.output.0.DefaultFormat.npy"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, values)
    (folder / "rank_0/execution_order").mkdir()
    (folder / "rank_0/execution_order/ms_execution_order_graph_0.csv").write_text("\n".join(order))


def read_files(dump):
    if dump.is_dir():
        return {str(path): path.read_bytes() for path in dump.rglob("*") if path.is_file()}
    with zipfile.ZipFile(dump) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def lines_of(files, ending):
    text = next((text for path, text in files.items() if path.endswith(ending)), b"")
    return text.decode().split()


class Tensor:
    def __init__(self, kind, name, values):
        self.kind, self.name, self.x = kind, name, values.astype(np.float64)
        self.errors = int(np.isnan(self.x).any()) | 2 * int(np.isinf(self.x).any())

    def is_of(self, target):
        is_gradient = self.name.startswith("Gradients/")
        if target == "weight":
            is_state = self.name.startswith("moment")
            is_named = re.search(r"[._](weight|bias)$", self.name)
            return self.kind == "Parameter" and is_named and not is_state
        if target == "activation":
            return self.kind.lower() in ACTIVATIONS and not is_gradient
        return is_gradient if target == "gradient" else True

    @functools.cached_property
    def figures(self):
        x = self.x
        return {
            "max": x.max(),
            "min": x.min(),
            "max_min": x.max() - x.min(),
            "mean": x.mean(),
            "abs_mean": np.abs(x).mean(),
            "sd": x.std(ddof=1) if x.size > 1 else 0.0,
            "zero_percentage": 100 * np.count_nonzero(x == 0) / x.size,
        }

    def figure(self, quantity, params, previous):
        if quantity == "range_percentage":
            start, end = params["range_start_inclusive"], params["range_end_inclusive"]
            return 100 * np.count_nonzero((start <= self.x) & (self.x <= end)) / self.x.size
        if quantity == "abs_mean_update_ratio":
            size = previous.figures["abs_mean"] + params.get("epsilon", 1e-9)
            return np.abs(self.x - previous.x).mean() / size
        return self.figures[quantity]


def evaluate(condition, params, tensor, previous):
    """Gives (hit, error code, actual values by parameter)."""
    if condition in NON_FINITE | {"nan", "inf"}:
        return bool(tensor.errors & {"nan": 1, "inf": 2}.get(condition, 3)), 0, {}
    errors = tensor.errors
    if "change" in condition:
        errors |= previous.errors if previous and previous.x.shape == tensor.x.shape else 4
    equal_nan = params.get("equal_nan", False)
    errors &= ~1 if equal_nan else ~0
    if errors:
        return False, errors, {}
    if "not_changed" in condition:
        tolerance = params["rtol"], params.get("atol", 1e-8)
        return np.allclose(tensor.x, previous.x, *tolerance, equal_nan), 0, {}
    hit, actual = False, {}
    for name, threshold in params.items():
        quantity, _, comparison = name.rpartition("_")
        if comparison in COMPARISONS:
            actual[name] = float(tensor.figure(quantity, params, previous))
            hit |= COMPARISONS[comparison](actual[name], threshold)
    return hit, 0, actual


def read_tensors(files):
    kernels = lines_of(files, "ms_execution_order_graph_0.csv")
    full_names = {name.rpartition("/")[2]: name for name in kernels}
    full_names |= {re.sub(r"[/.]", "_", name): name for name in kernels}
    tensors = {}
    for path, content in files.items():
        if found := TENSOR.search(path):
            rank, step, kind, name, slot = found.groups()
            name = full_names.get(name, name)
            values = np.load(io.BytesIO(content))
            tensors[int(step), int(rank), name, int(slot)] = Tensor(kind, name, values)
    return tensors


def expected_records(dump, watchpoints):
    files = read_files(dump)
    tensors = read_tensors(files)
    steps = sorted({key[0] for key in tensors})
    history = [int(n) for n in lines_of(files, "global_execution_order_graph_0.csv")] or steps
    step_before = dict(zip(history[1:], history))
    records = {}
    for number, watchpoint in enumerate(watchpoints, 1):
        condition = watchpoint["condition"]["id"]
        params = {p["name"]: p["value"] for p in watchpoint["condition"].get("params", [])}
        for (step, rank, name, slot), tensor in tensors.items():
            if tensor.x.size == 0 or not tensor.is_of(condition.split("_")[0]):
                continue
            if "initialization" in condition and step != steps[0]:
                continue
            previous = tensors.get((step_before.get(step), rank, name, slot))
            hit, errors, actual = evaluate(condition, params, tensor, previous)
            if hit or errors:
                scale = 0 if tensor.errors else float(tensor.figures["abs_mean"])
                key = f"{number} {step} {rank} {name.replace('.', '_')} {slot}"
                records[key] = {"error_code": errors, "actual": actual, "scale": scale}
    return records


if __name__ == "__main__":
    np.seterr(all="ignore")
    if sys.argv[1] == "write":
        write_random_dump(Path(sys.argv[2]))
    else:
        entries = json.loads(Path(sys.argv[2]).read_text())["watchpoints"]
        print(json.dumps(expected_records(Path(sys.argv[1]), entries)))
