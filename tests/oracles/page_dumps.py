"""Writes the small dumps that the browser tests open: page_dumps.py FOLDER."""

import io
import sys
import zipfile
from pathlib import Path

import numpy as np

HOSTILE = "<img src=x onerror=alert(1)>"
WIDE_NODES = 3000


def field(number, data):
    """A length-delimited protobuf field."""
    data = data.encode() if isinstance(data, str) else data
    size, length = len(data), b""
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + data


def graph(names, code):
    """A ModelProto whose operators form a chain."""
    nodes = b""
    for index, name in enumerate(names):
        scope, own = name.rsplit("/", 1)
        inputs = field(1, field(1, str(index))) if index else b""
        identity = field(2, str(index + 1)) + field(3, own.split("-")[0]) + field(4, scope)
        stack = field(9, f"# In file train.py:{index + 1}/{code}/\n")
        nodes += field(1, inputs + identity + field(8, name) + stack)
    return b"\x08\x01" + field(4, nodes + field(2, "kernel_graph_0") + field(6, "0"))


def npy(values):
    out = io.BytesIO()
    np.save(out, np.asarray(values, dtype=np.float32))
    return out.getvalue()


def tensors(names, rank, step, bad=None):
    """Operator i holds 1000 * rank + 100 * step + i in all of a 2x3 tensor; `bad` has one NaN."""
    files = {}
    for index, name in enumerate(names):
        values = np.full((2, 3), 1000 * rank + 100 * step + index, dtype=np.float32)
        if name == bad:
            values[1, 2] = np.nan
        own = name.rsplit("/", 1)[1]
        file = f"{own.split('-')[0]}.{own}.0.0.{1000 + index}.output.0.DefaultFormat.npy"
        files[f"rank_{rank}/Net/0/{step}/{file}"] = npy(values)
    order = "\n".join(["NodeExecutionOrder-FullNameWithScope", *names])
    files[f"rank_{rank}/execution_order/ms_execution_order_graph_0.csv"] = order
    return files


def hostile():
    names = [f"Default/{HOSTILE}/ReLU-op1", f"Default/{HOSTILE}/{HOSTILE}", "Default/Add-op3"]
    return {
        **tensors(names, 0, 0, bad=names[1]),
        "rank_0/graphs/ms_output_trace_code_graph_0.pb": graph(names, f"y = '{HOSTILE}'"),
        f"rank_0/Net/0/0/Mul.{HOSTILE}-op9.0.0.2000.output.0.DefaultFormat.npy": b"\x93NUMPY",
    }


def two_ranks():
    """No graph file."""
    names = ["Default/first-Dense/MatMul-op1", "Default/first-Dense/ReLU-op2", "Default/Add-op3"]
    files = {}
    for rank in (0, 1):
        for step in (3, 4, 8):
            files.update(tensors(names, rank, step))
    return files


def wide():
    names = [f"Default/block/Op{index}-op{index}" for index in range(WIDE_NODES)]
    return {
        **tensors(names, 0, 0),
        "rank_0/graphs/ms_output_trace_code_graph_0.pb": graph(names, "x = f(x)"),
    }


def main():
    folder = Path(sys.argv[1])
    for make in (hostile, two_ranks, wide):
        with zipfile.ZipFile(folder / f"{make.__name__}.zip", "w") as archive:
            for name, content in make().items():
                archive.writestr(name, content)
    with zipfile.ZipFile(folder / "two_ranks.zip") as archive:
        archive.extractall(folder / "two_ranks")


if __name__ == "__main__":
    main()
