#!/usr/bin/python3
"""Train pairs of small networks with PyTorch and write them as MindSpore dumps.

    make_pairs.py OUT.tar.xz [--seed N] [--steps N]

The archive holds a folder for each run, and truth.json. A port differs from its reference by a
harmless change or by one fault; no tensor is edited. The causes are model-labelled.
"""
import argparse
import dataclasses
import json
import math
import tarfile
import tempfile
import zipfile
from pathlib import Path

import torch
import torch.nn.functional as F

import networks
from trainer import Recipe, train


def reordered_sums(m):
    """Makes products add up from the other end, as another device's kernels might."""
    plain = m.run

    def run(kind, kernel, operands, dtype=None, **attributes):
        def from_other_end(a, b):
            a = a.flip(-2 if attributes["transpose_a"] else -1)
            return kernel(a, b.flip(-1 if attributes["transpose_b"] else -2))

        def in_float64(*values):
            return kernel(*(value.double() for value in values)).float()

        if kind.endswith("MatMul"):
            return plain(kind, from_other_end, operands, dtype, **attributes)
        is_sum = kind.startswith(("Conv", "Reduce", "BiasAddGrad", "LayerNorm"))
        return plain(kind, in_float64 if is_sum else kernel, operands, dtype, **attributes)

    m.run = run


def layer_norm(m, name, x, epsilon):
    with m.cell(f"{name}-LayerNorm"):
        width = x.data.shape[-1:]
        operands = [x, m.weight(f"{name}.gamma", width, centre=1), m.weight(f"{name}.beta", width)]
        return m.run(
            "LayerNorm",
            lambda x, gamma, beta: F.layer_norm(x, width, gamma, beta, epsilon),
            operands,
            epsilon=epsilon,
        )


def attend(m, x, port):
    tokens = m.Reshape(x, 32, 4)
    for name in ("query", "key", "value"):
        m.stored(f"{name}.weight", lambda: torch.randn(4, 4) / 2, trained=True)
    order = ("value", "key", "query") if port == "other_order" else ("query", "key", "value")
    made = {name: m.Reshape(m.dense(name, tokens, 4), 8, 4, 4) for name in order}
    scale = 0.25 if port == "scale" else 0.5
    if port == "scaled_query":
        scores = m.MatMul(m.Mul(made["query"], scale), made["key"], transpose_b=True)
    else:
        products = m.MatMul(made["query"], made["key"], transpose_b=True)
        scores = m.mark(m.Mul(products, scale), "scale")
    keep = m.Less(m.constant(torch.arange(4), torch.int32), m.Reshape(m.lengths, 8, 1, 1))
    masked = m.Add(scores, m.Select(keep, *mask_values(m, scores, port)))
    if port == "softmax_axis":
        weights = m.run("Softmax", lambda data: data.softmax(-2), [masked], axis=1)
    else:
        weights = m.run("Softmax", lambda data: data.softmax(-1), [masked], axis=2)
    return m.Reshape(m.MatMul(m.mark(weights, "softmax_axis"), made["value"]), 8, 16)


def mask_values(m, scores, port):
    fill = -math.inf if port == "infinite_mask" else -1e4
    return m.constant(0.0, scores.data.dtype), m.constant(fill, scores.data.dtype)


def activate(m, x, port):
    if port == "activation":
        return m.ReLU(x)
    if port == "approximation":
        return m.run("GeLU", lambda data: F.gelu(data, approximate="tanh"), [x])
    if port == "written_activation":
        erf = m.run("Erf", torch.erf, [m.Mul(x, 0.5**0.5)])
        return m.Mul(m.Mul(x, 0.5), m.Add(erf, 1.0))
    if port == "nan_kernel" and m.step == 1:
        return m.run("GeLU", lambda data: F.gelu(data) + 0 * (data + 1).sqrt(), [x])
    return m.GeLU(x)


def encoder(port):
    def network(m, x):
        with m.cell("attention-Attention"):
            attended = attend(m, x, port)
        x = m.Add(attended, x) if port == "other_order" else m.Add(x, attended)
        normed = m.mark(layer_norm(m, "norm", x, 1e-3 if port == "epsilon" else 1e-5), "epsilon")
        y = activate(m, m.dense("up", normed, 16), port)
        for label in ("activation", "approximation", "nan_kernel"):
            m.mark(y, label)
        with m.cell("down-Dense"):
            weight = m.weight("down.weight", (16, 16), 0.25)
            y = m.mark(m.MatMul(y, weight, transpose_b=port != "transposed"), "transposed")
        if port == "extra_operator":
            y = m.mark(m.Tanh(y), "extra_operator")
        x = m.mark(m.Add(normed if port == "residual" else x, y), "residual")
        return networks.cross_entropy(m, m.dense("head", x, 4))

    return network


def convolve(m, name, x, channels, pads):
    with m.cell(f"{name}-Conv2d"):
        weight = m.weight(f"{name}.weight", (3, channels, 3, 3), 0.3)
        return m.run(
            "Conv2D", lambda x, w: F.conv2d(F.pad(x, pads), w), [x, weight], pad=sum(pads[::2])
        )


def batch_norm(x, gamma, beta):
    return F.batch_norm(x, None, None, gamma, beta, training=True)


def convolutional(port):
    def network(m, x):
        x = m.ReLU(convolve(m, "conv0", m.Reshape(x, 8, 1, 4, 4), 1, (1, 1, 1, 1)))
        pads = (0, 2, 0, 2) if port == "padding" else (1, 1, 1, 1)
        x = m.mark(convolve(m, "conv1", x, 3, pads), "padding")
        pool = ("AvgPool", F.avg_pool2d) if port == "pooling" else ("MaxPool", F.max_pool2d)
        x = m.mark(m.run(pool[0], lambda data: pool[1](data, 2), [x]), "pooling")
        x = m.dense("fc", m.Reshape(x, 8, 12), 8, gain=2 if port == "initial_weight" else 1)
        with m.cell("bn-BatchNorm"):
            scale, shift = m.weight("bn.gamma", (8,), centre=1), m.weight("bn.beta", (8,))
            x = m.run("BatchNormalize", batch_norm, [x, scale, shift])
        if port != "missing_operator":
            x = m.ReLU(x)
        with m.cell("head-Dense"):
            weight = m.weight("head.weight", (4, 8), 0.3)
            x = m.mark(m.MatMul(x, weight, transpose_b=True), "missing_operator")
        return networks.cross_entropy(m, x)

    return network


def shift_batch(step, features, _):
    if step == 1:
        features.add_(0.5)


BASES = {
    "encoder": (encoder, {"optimizer": "Adam", "rate": 2e-3, "with_inputs": False}),
    "cnn": (convolutional, {"optimizer": "Momentum", "rate": 0.02}),
}
HALF = {"dtype": torch.float16}

# For each port, the changes to its recipe.
HARMLESS = {
    "encoder": {
        "sums": {},
        "other_order": {},
        "scaled_query": {},
        "infinite_mask": {},
        "written_activation": {},
        "float16": HALF,
        "bfloat16": {"dtype": torch.bfloat16},
    },
    "cnn": {
        "sums": {},
        "float16": HALF,
        "bfloat16": {"dtype": torch.bfloat16},
        "loss_scale": {**HALF, "loss_scale": 128},
    },
}

# For each port, the changes to its recipe, then the cause's kind, mark or name, and step.
OPERATOR = "operator_differs"
FAULTS = {
    "encoder": {
        **{
            port: ({}, OPERATOR, port, 0)
            for port in (
                "scale",
                "softmax_axis",
                "epsilon",
                "activation",
                "approximation",
                "transposed",
                "extra_operator",
                "residual",
            )
        },
        "nan_kernel": ({}, "non_finite_differs", "nan_kernel", 1),
        "batch": ({"spoil": shift_batch}, "inputs_differ", "inputs0", 1),
        "activation+float16": (HALF, OPERATOR, "activation", 0),
        "epsilon+float16": (HALF, OPERATOR, "epsilon", 0),
    },
    "cnn": {
        **{port: ({}, OPERATOR, port, 0) for port in ("padding", "pooling", "missing_operator")},
        "initial_weight": ({}, "weights_differ", "fc.weight", 0),
        "schedule": (
            {"rate": lambda step: 0.02 / (1 + step)},
            "weights_differ",
            "learning_rate",
            1,
        ),
        "frozen": ({"frozen": ("conv0",)}, "update_differs", "conv0.weight", 0),
    },
}


def make_run(folder, base, port, changes, args):
    """Every port also rounds differently from its reference."""
    make_network, settings = BASES[base]
    plain = make_network(port.split("+")[0])

    def network(m, x):
        if port != "reference":
            reordered_sums(m)
        return plain(m, x)

    recipe = dataclasses.replace(Recipe(network, range(args.steps), **settings), **changes)
    with tempfile.TemporaryFile() as archive:
        marks, _ = train(recipe, archive, args.seed)
        zipfile.ZipFile(archive).extractall(folder / f"{base}-{port}")
    return marks


def make_pairs(folder, args):
    truth = []
    for base in BASES:
        make_run(folder, base, "reference", {}, args)
        harmless = {port: (changes,) for port, changes in HARMLESS[base].items()}
        for port, (changes, *fault) in {**harmless, **FAULTS[base]}.items():
            # What follows a fault would only take room.
            ending = {"steps": range(fault[-1] + 1)} if fault else {}
            marks = make_run(folder, base, port, {**changes, **ending}, args)
            cause = None
            if fault:
                kind, mark, step = fault
                cause = {"kind": kind, "node": marks.get(mark, mark), "step": step}
            truth.append(
                {"reference": f"{base}-reference", "run": f"{base}-{port}", "cause": cause}
            )
    (folder / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")


def without_owner(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        make_pairs(Path(folder), args)
        with tarfile.open(args.out, "w:xz") as archive:
            archive.add(folder, ".", filter=without_owner)


if __name__ == "__main__":
    main()
