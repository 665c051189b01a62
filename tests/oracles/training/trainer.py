"""Trains a network on a Tape and writes the steps as a MindSpore dump in a zip."""
import dataclasses
import io
import math
import zipfile

import numpy as np
import torch

import graph_file
from tape import Tape

BATCH, FEATURES, CLASSES = 8, 16, 4


@dataclasses.dataclass
class Recipe:
    """How a network is trained and dumped."""

    network: object
    steps: range = range(6)
    optimizer: str = "Momentum"  # Or "Adam", "SGD", or None for evaluation.
    rate: object = 0.05  # Or a function of the step.
    epsilon: float = 1e-8
    dtype: torch.dtype = torch.float32  # Of the activations.
    weight_dtype: torch.dtype = torch.float32
    loss_scale: float = 0
    scale_factor: float = 0  # What an overflow divides the scale by; 0 means that nobody checks.
    clip_norm: float = 0
    frozen: tuple = ()
    spoil: object = None  # Changes a batch: (step, features, lengths).
    with_inputs: bool = True


class Model(Tape):
    """A Tape with the layers that the networks are made of."""

    def __init__(self, recipe, state, step):
        super().__init__()
        self.recipe, self.state, self.step = recipe, state, step
        self.parameters = {}
        self.marks = {}

    def mark(self, entry, label="cause"):
        """Records where the network's author put the fault."""
        self.marks[label] = entry.name
        return entry

    def stored(self, name, initial, trained=False):
        if name not in self.parameters:
            if name not in self.state:
                self.state[name] = initial()
            self.parameters[name] = self.parameter(name, self.state[name], trained)
        return self.parameters[name]

    def weight(self, name, shape, spread=0.0, centre=0.0):
        def initial():
            return (torch.randn(shape) * spread + centre).to(self.recipe.weight_dtype)

        value = self.Load(
            self.stored(name, initial, trained=not name.startswith(self.recipe.frozen))
        )
        return (
            value if value.data.dtype == self.recipe.dtype else self.Cast(value, self.recipe.dtype)
        )

    def dense(self, name, x, width, gain=1.0, bias=0.0):
        with self.cell(f"{name}-Dense"):
            fan_in = x.data.shape[-1]
            weight = self.weight(f"{name}.weight", (width, fan_in), gain / math.sqrt(fan_in))
            y = self.MatMul(x, weight, transpose_b=True)
            return self.BiasAdd(y, self.weight(f"{name}.bias", (width,), centre=bias))

    def layer_norm(self, name, x):
        with self.cell(f"{name}-LayerNorm"):
            width = x.data.shape[-1:]
            return self.LayerNorm(
                x, self.weight(f"{name}.gamma", width, centre=1), self.weight(f"{name}.beta", width)
            )


def make_batch(model):
    """Four noisy clusters, and a length for each sample."""
    centres = torch.randn(CLASSES, FEATURES, generator=torch.Generator().manual_seed(1))
    labels = torch.randint(CLASSES, (BATCH,))
    features = centres[labels] + torch.randn(BATCH, FEATURES)
    lengths = torch.randint(1, 5, (BATCH,), dtype=torch.int32)
    if model.recipe.spoil:
        model.recipe.spoil(model.step, features, lengths)
    model.targets = model.parameter("inputs1", torch.eye(CLASSES)[labels])
    model.lengths = model.parameter("inputs2", lengths)
    x = model.mark(model.parameter("inputs0", features), "batch")
    return x if model.recipe.dtype == torch.float32 else model.Cast(x, model.recipe.dtype)


def update(model, name, rate, gradient, skip):
    recipe, weight = model.recipe, model.parameters[name]
    dtype = weight.data.dtype
    prefixes = {"SGD": [], "Momentum": ["moments"], "Adam": ["moment1", "moment2"]}[
        recipe.optimizer
    ]
    slots = [
        model.stored(f"{prefix}.{name}", lambda: torch.zeros_like(weight.data))
        for prefix in prefixes
    ]
    g, values = gradient.data.float(), [slot.data.float() for slot in slots]
    if recipe.optimizer == "SGD":
        kind, operands, change = "ApplyGradientDescent", [rate, gradient], g
    elif recipe.optimizer == "Momentum":
        values = [0.9 * values[0] + g]
        kind, operands, change = "ApplyMomentum", [rate, gradient, 0.9], values[0]
    else:
        values = [0.9 * values[0] + 0.1 * g, 0.999 * values[1] + 0.001 * g * g]
        powers = [0.9 ** (model.step + 1), 0.999 ** (model.step + 1)]
        change = (
            values[0] / (1 - powers[0]) / ((values[1] / (1 - powers[1])).sqrt() + recipe.epsilon)
        )
        kind, operands = "Adam", [0.9, 0.999, rate, 0.9, 0.999, recipe.epsilon, gradient]
    if not skip:
        for entry, value in zip(
            [weight, *slots], [weight.data.float() - rate.data * change, *values]
        ):
            entry.data = model.state[entry.name] = value.to(dtype)
    entry = model.run(kind, lambda new, *_: new, [weight, *slots, *operands])
    entry.has_files = not skip
    model.mark(entry, f"update {name}")


def train_step(model, loss):
    recipe = model.recipe
    if recipe.loss_scale:
        scale = model.stored("scale_sense", lambda: torch.tensor(float(recipe.loss_scale)))
        sensitivity = model.Load(scale)
    else:
        sensitivity = model.constant(1.0)
    gradients = model.gradients(loss, sensitivity)
    skip = False
    with model.cell("Default/step-TrainOneStepCell"):
        if recipe.loss_scale:
            inverse = model.Reciprocal(sensitivity)
            gradients = {name: model.Mul(gradient, inverse) for name, gradient in gradients.items()}
        if recipe.scale_factor:
            skip = bool(model.AddN(*map(model.FloatStatus, gradients.values())).data > 0)
            lowered = (scale.data / recipe.scale_factor).clamp(min=1) if skip else scale.data
            scale.data = model.state["scale_sense"] = lowered
        if recipe.clip_norm:
            squares = [
                model.run("SquareSum", lambda g: g.square().sum(), [g]) for g in gradients.values()
            ]
            divisor = model.Maximum(
                model.RealDiv(model.Sqrt(model.AddN(*squares)), recipe.clip_norm), 1.0
            )
            gradients = {
                name: model.RealDiv(gradient, divisor) for name, gradient in gradients.items()
            }
    with model.cell(f"Default/optimizer-{recipe.optimizer}"):
        rate_at = recipe.rate if callable(recipe.rate) else lambda _: recipe.rate
        schedule = model.stored(
            "learning_rate", lambda: torch.tensor([rate_at(k) for k in range(recipe.steps.stop)])
        )
        position = model.parameter("global_step", torch.tensor(model.step, dtype=torch.int32))
        rate = model.mark(model.Gather(model.Load(schedule), model.Load(position)), "rate")
        for name, gradient in reversed(gradients.items()):
            update(model, name, rate, gradient, skip)


def write_tensor(archive, folder, kind, name, place, data):
    """As in MindSpore, bfloat16 is widened and named in the file's dtype token."""
    token = ".bfloat16" if data.dtype == torch.bfloat16 else ""
    body = io.BytesIO()
    np.save(body, (data.float() if token else data).numpy())
    time = 1_700_000_000_000_000 + len(archive.filelist)
    write_file(
        archive,
        f"{folder}/{kind}.{name}.0.0.{time}.{place}.DefaultFormat{token}.npy",
        body.getvalue(),
    )


def write_file(archive, path, body):
    archive.writestr(zipfile.ZipInfo(f"rank_0/{path}"), body)


def write_step(archive, model):
    folder = f"Net/0/{model.step}"
    for entry in model.entries:
        name = entry.name.rpartition("/")[2]
        if entry.type == "Const":
            if model.step == model.recipe.steps[0]:
                write_tensor(archive, "Net/0/constants", "Parameter", name, "output.0", entry.data)
        elif entry.has_files:
            for slot, operand in enumerate(entry.operands if model.recipe.with_inputs else ()):
                write_tensor(archive, folder, entry.type, name, f"input.{slot}", operand.data)
            write_tensor(archive, folder, entry.type, name, "output.0", entry.data)


def first_non_finite(model):
    for entry in model.entries:
        is_kernel = entry.type not in ("Parameter", "Const") and entry.has_files
        if is_kernel and not entry.data.float().isfinite().all():
            return entry.name
    return None


def train(recipe, path, seed=0):
    """Gives the network's marks and, by step, the first operator with a non-finite output."""
    torch.manual_seed(seed)
    state, non_finite = {}, {}
    with zipfile.ZipFile(path, "w") as archive:
        for step in range(recipe.steps.stop):
            model = Model(recipe, state, step)
            loss = recipe.network(model, make_batch(model))
            if recipe.optimizer:
                train_step(model, loss)
            if name := first_non_finite(model):
                non_finite[step] = name
            if step in recipe.steps:
                write_step(archive, model)
        hidden = ("Parameter", "Const", "Load", "Reshape", "StopGradient")
        order = [entry.name for entry in model.entries if entry.type not in hidden]
        write_file(
            archive, "graphs/ms_output_trace_code_graph_0.pb", graph_file.model(model.entries)
        )
        write_file(
            archive,
            "execution_order/ms_execution_order_graph_0.csv",
            "\n".join(["NodeExecutionOrder-FullNameWithScope", *order]),
        )
    return model.marks, non_finite
