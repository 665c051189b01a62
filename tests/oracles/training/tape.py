"""Runs PyTorch kernels one by one under MindSpore's operator names, and differentiates them."""
import contextlib
import dataclasses
import linecache
import sys
from pathlib import Path

import torch
import torch.nn.functional as F

KERNELS = {
    "Add": torch.add,
    "BiasAdd": torch.add,
    "AddN": lambda *xs: sum(xs[1:], xs[0]),
    "Sub": torch.sub,
    "Mul": torch.mul,
    "RealDiv": torch.div,
    "Pow": torch.pow,
    "Neg": torch.neg,
    "Square": torch.square,
    "Reciprocal": torch.reciprocal,
    "Log": torch.log,
    "Exp": torch.exp,
    "Sqrt": torch.sqrt,
    "Rsqrt": torch.rsqrt,
    "ACos": torch.acos,
    "Abs": torch.abs,
    "ReLU": torch.relu,
    "GeLU": F.gelu,
    "Tanh": torch.tanh,
    "Sigmoid": torch.sigmoid,
    "Maximum": torch.maximum,
    "Minimum": torch.minimum,
    "Less": torch.lt,
    "Select": lambda condition, a, b: torch.where(condition.bool(), a, b),
    "Softmax": lambda x: x.softmax(-1),
    "LogSoftmax": lambda x: x.log_softmax(-1),
    "LayerNorm": lambda x, gamma, beta: F.layer_norm(x, gamma.shape, gamma, beta),
    "Conv2D": lambda x, weight: F.conv2d(x, weight, padding=1),
    "Gather": lambda table, index: table[index.long()],
    "ReduceSum": lambda x: x.sum(-1, keepdim=True),
    "ReduceMax": lambda x: x.amax(-1, keepdim=True),
    "ReduceMean": torch.mean,
    "FloatStatus": lambda x: (~x.isfinite()).any().float(),
    "StopGradient": torch.clone,
    "ReluGrad": lambda dy, y: torch.where(y > 0, dy, torch.zeros_like(dy)),
    "SigmoidGrad": lambda y, dy: dy * y * (1 - y),
    "TanhGrad": lambda y, dy: dy * (1 - y * y),
    "SqrtGrad": lambda y, dy: dy / (2 * y),
    "RsqrtGrad": lambda y, dy: -0.5 * dy * y**3,
    "ACosGrad": lambda x, dy: -dy / torch.sqrt(1 - x * x),
}


@dataclasses.dataclass(eq=False)
class Entry:
    """A graph node with its value in the step at hand."""

    type: str
    key: str
    name: str
    data: torch.Tensor
    operands: tuple = ()
    scope: str = ""
    stack: str = ""
    attributes: dict = dataclasses.field(default_factory=dict)
    kernel: object = None
    needs_gradient: bool = False
    has_files: bool = True


def user_stack():
    lines = []
    frame = sys._getframe()
    while frame:
        path = frame.f_code.co_filename
        if Path(path).name == "networks.py":
            code = linecache.getline(path, frame.f_lineno).rstrip()
            lines.append(f"# In file networks.py:{frame.f_lineno}/{code}/")
        frame = frame.f_back
    return "\n".join(lines)


class Tape:
    """One step on one rank. An operator is a method: tape.Log(x)."""

    def __init__(self):
        self.entries = []
        self.scope = "Default/network-WithLossCell"
        self.forward_stack = None

    @contextlib.contextmanager
    def cell(self, name):
        outer = self.scope
        self.scope = name if name.startswith(("Default", "Gradients")) else f"{outer}/{name}"
        yield
        self.scope = outer

    def add(self, entry):
        self.entries.append(entry)
        return entry

    def parameter(self, name, data, trained=False):
        return self.add(Entry("Parameter", name, name, data, needs_gradient=trained))

    def constant(self, value, dtype=torch.float32):
        number = len(self.entries)
        return self.add(
            Entry("Const", f"cst{number}", f"data-{number}", torch.as_tensor(value).to(dtype))
        )

    def run(self, kind, kernel, operands, dtype=None, **attributes):
        """Narrow types accumulate in float32 and round the result, as GPU kernels do."""
        floats = [
            x.data.dtype for x in operands if isinstance(x, Entry) and x.data.is_floating_point()
        ]
        usual = floats[0] if floats else torch.float32
        operands = [x if isinstance(x, Entry) else self.constant(x, usual) for x in operands]
        data = kernel(*(x.data.float() for x in operands))
        if data.is_floating_point():
            data = data.to(dtype or usual)
        number = len(self.entries)
        entry = Entry(
            kind, str(number), f"{self.scope}/{kind}-op{number * 37 % 1009}", data, tuple(operands)
        )
        entry.scope, entry.attributes, entry.kernel = self.scope, attributes, kernel
        entry.stack = self.forward_stack or user_stack()
        entry.has_files = kind not in ("Load", "Reshape", "StopGradient")
        entry.needs_gradient = kind not in ("StopGradient", "Less") and any(
            x.needs_gradient for x in operands
        )
        return self.add(entry)

    def __getattr__(self, kind):
        return lambda *operands: self.run(kind, KERNELS[kind], operands)

    def Load(self, parameter):
        return self.run("Load", torch.clone, [parameter], parameter.data.dtype)

    def Cast(self, x, dtype):
        return self.run("Cast", torch.clone, [x], dtype)

    def Reshape(self, x, *shape):
        return self.run("Reshape", lambda data: data.reshape(shape), [x], x.data.dtype)

    def MatMul(self, a, b, transpose_a=False, transpose_b=False):
        def kernel(left, right):
            return (left.mT if transpose_a else left) @ (right.mT if transpose_b else right)

        kind = "MatMul" if a.data.dim() == 2 else "BatchMatMul"
        return self.run(kind, kernel, [a, b], transpose_a=transpose_a, transpose_b=transpose_b)

    def gradients(self, loss, sensitivity):
        """The gradient of each trained parameter that the loss depends on, by name."""
        flowing = {loss: [sensitivity]}
        found = {}
        for y in reversed(list(self.entries)):
            if y not in flowing:
                continue
            self.forward_stack = y.stack
            with self.cell(f"Gradients/{y.scope or 'Default'}/grad{y.type}"):
                dy = self.AddN(*flowing[y]) if len(flowing[y]) > 1 else flowing[y][0]
                if y.type == "Parameter":
                    found[y.name] = dy
                for position, x in enumerate(y.operands):
                    if x.needs_gradient:
                        flowing.setdefault(x, []).append(
                            self.unbroadcast(self.partial(y, position, dy), x)
                        )
        self.forward_stack = None
        return found

    def unbroadcast(self, dx, x):
        if dx.data.shape == x.data.shape:
            return dx
        return self.run("ReduceSum", lambda data: data.sum_to_size(x.data.shape), [dx])

    def partial(self, y, position, dy):
        a, b = y.operands[0], y.operands[-1]
        first = position == 0
        rules = {
            "Load": lambda: dy,
            "Add": lambda: dy,
            "BiasAdd": lambda: dy
            if first
            else self.run("BiasAddGrad", lambda data: data.sum(0), [dy]),
            "Sub": lambda: dy if first else self.Neg(dy),
            "Neg": lambda: self.Neg(dy),
            "Mul": lambda: self.Mul(dy, b if first else a),
            "RealDiv": lambda: self.RealDiv(dy, b)
            if first
            else self.Neg(self.Mul(self.RealDiv(dy, b), y)),
            "Pow": lambda: self.Mul(self.Mul(self.Pow(a, self.Sub(b, 1.0)), b), dy),
            "Log": lambda: self.Mul(self.Reciprocal(a), dy),
            "Exp": lambda: self.Mul(y, dy),
            "Cast": lambda: self.Cast(dy, a.data.dtype),
            "Reshape": lambda: self.Reshape(dy, *a.data.shape),
            "ReLU": lambda: self.ReluGrad(dy, y),
            "ACos": lambda: self.ACosGrad(a, dy),
        }
        if y.type in rules:
            return rules[y.type]()
        if y.type in ("Sigmoid", "Tanh", "Sqrt", "Rsqrt"):
            return getattr(self, y.type + "Grad")(y, dy)
        if y.type.endswith("MatMul"):
            if y.attributes["transpose_b"]:
                return self.MatMul(dy, b) if first else self.MatMul(dy, a, transpose_a=True)
            return (
                self.MatMul(dy, b, transpose_b=True)
                if first
                else self.MatMul(a, dy, transpose_a=True)
            )

        def by_autograd(incoming, *values):
            values = [
                value.detach().requires_grad_(k == position) for k, value in enumerate(values)
            ]
            return torch.autograd.grad(y.kernel(*values), values[position], incoming)[0]

        return self.run(y.type + "Grad", by_autograd, [dy, *y.operands])
