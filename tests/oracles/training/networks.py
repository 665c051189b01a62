"""Small networks, some with a fault. `m.mark` labels the operator that is to blame."""
import math

import torch


def cross_entropy(m, logits):
    if logits.data.dtype != torch.float32:
        logits = m.Cast(logits, torch.float32)
    with m.cell("_loss_fn-CrossEntropy"):
        return m.Neg(m.ReduceMean(m.ReduceSum(m.Mul(m.LogSoftmax(logits), m.targets))))


def squared_error(m, logits):
    with m.cell("_loss_fn-MSELoss"):
        return m.ReduceMean(m.Square(m.Sub(logits, m.targets)))


def hinge(m, logits):
    with m.cell("_loss_fn-HingeLoss"):
        penalty = m.ReduceMean(m.ReLU(m.Sub(m.Abs(logits), 50.0)))
    return m.Add(cross_entropy(m, logits), penalty)


def log_of_probability(m, logits):
    with m.cell("_loss_fn-BinaryLoss"):
        p = m.Sigmoid(logits)
        log_rest = m.mark(m.Log(m.Sub(1.0, p)))
        terms = m.Add(m.Mul(m.targets, m.Log(p)), m.Mul(m.Sub(1.0, m.targets), log_rest))
        return m.Neg(m.ReduceMean(terms))


def mlp(
    activation="ReLU", depth=2, loss=cross_entropy, middle=None, gain=1.0, head_gain=1.0, bias=0.0
):
    """`middle` goes after the first layer; `bias` is that of the last hidden one."""

    def network(m, x):
        for layer in range(depth):
            x = m.dense(f"fc{layer}", x, 12, gain, bias if layer == depth - 1 else 0)
            x = m.mark(getattr(m, activation)(x), f"activation {layer}")
            if middle and layer == 0:
                with m.cell("middle-Cell"):
                    x = middle(m, x)
        return loss(m, m.dense("head", x, 4, head_gain))

    return network


def convolutional(m, x):
    x = m.Reshape(x, 8, 1, 4, 4)
    for layer, channels in enumerate((1, 3)):
        with m.cell(f"conv{layer}-Conv2d"):
            x = m.ReLU(m.Conv2D(x, m.weight(f"conv{layer}.weight", (3, channels, 3, 3), 0.3)))
    return cross_entropy(m, m.dense("head", m.Reshape(x, 8, 48), 4))


def residual(scale):
    """Each branch is multiplied by a learnt vector that starts at `scale`."""

    def network(m, x):
        for block in range(2):
            with m.cell(f"block{block}-Block"):
                y = m.GeLU(m.dense(f"block{block}.up", m.layer_norm(f"block{block}.norm", x), 12))
                y = m.dense(f"block{block}.down", y, 16)
                x = m.Add(x, m.Mul(y, m.weight(f"block{block}.gamma", (16,), centre=scale)))
        return cross_entropy(m, m.dense("head", x, 4))

    return network


def select_mask(fill):
    return lambda m, scores, keep: m.Select(keep, scores, fill)


def cast_mask(m, scores, keep):
    return m.Add(scores, m.Cast(m.Select(keep, 0.0, -1e9), scores.data.dtype))


def multiplied_mask(m, scores, keep):
    return m.Add(scores, m.mark(m.Mul(m.Sub(1.0, m.Cast(keep, torch.float32)), -math.inf)))


def fused_softmax(m, scores):
    return m.mark(m.Softmax(scores), "softmax")


def written_softmax(m, scores):
    powers = m.Exp(m.mark(m.Sub(scores, m.StopGradient(m.ReduceMax(scores))), "softmax"))
    return m.RealDiv(powers, m.ReduceSum(powers))


def attention(mask, softmax=fused_softmax, gain=1.0):
    def network(m, x):
        x = m.dense("embed", x, 16)
        with m.cell("attention-Attention"):
            table = m.stored("position_table", lambda: torch.arange(16.0).sin().to(x.data.dtype))
            tokens = m.Reshape(m.Add(x, m.Load(table)), 32, 4)
            q, k, v = (
                m.Reshape(m.dense(name, tokens, 4, gain), 8, 4, 4)
                for name in ("query", "key", "value")
            )
            keep = m.Less(m.constant(torch.arange(4), torch.int32), m.Reshape(m.lengths, 8, 1, 1))
            weights = softmax(m, mask(m, m.MatMul(q, k, transpose_b=True), keep))
            x = m.Add(x, m.Reshape(m.MatMul(weights, v), 8, 16))
        return cross_entropy(m, m.dense("head", m.layer_norm("norm", x), 4))

    return network


def unit_length(m, x):
    return m.mark(m.RealDiv(x, m.Sqrt(m.ReduceSum(m.Square(x)))))


def rms_norm(m, x):
    return m.Mul(x, m.mark(m.Rsqrt(m.Add(m.ReduceSum(m.Square(x)), 1e-12))))


def root_of_margin(m, x):
    return m.mark(m.Sqrt(m.Add(x, 8.0)))


def fractional_power(m, x):
    return m.mark(m.Pow(m.Add(x, 8.0), 0.3))


def angle(m, x):
    return m.mark(m.ACos(m.Mul(x, 0.125)))


def angle_to_largest(m, x):
    return m.ACos(m.RealDiv(x, m.ReduceMax(m.Abs(x))))


def unshifted_softmax(m, x):
    powers = m.mark(m.Exp(x))
    return m.RealDiv(powers, m.ReduceSum(powers))


def written_sigmoid(m, x):
    gate = m.RealDiv(1.0, m.Add(m.Exp(m.Mul(m.StopGradient(x), -200.0)), 1.0))
    return m.Mul(x, gate)


def through_half(m, x):
    return m.Mul(m.Cast(m.mark(m.Cast(m.Mul(x, 2000.0), torch.float16)), torch.float32), 5e-4)


def gap_to_largest(m, x):
    return m.Sub(m.ReduceMax(x), x)


def root_of_gap(m, x):
    return m.Sqrt(gap_to_largest(m, x))


def power_of_gap(m, x):
    return m.Pow(gap_to_largest(m, x), 0.5)


def guarded_log(m, x):
    gap = gap_to_largest(m, x)
    return m.Select(m.Less(0.0, gap), m.mark(m.Log(gap)), 0.0)


def two_towers(m, x):
    """The towers share no weight, so that each can fail by itself."""
    with m.cell("left-Tower"):
        left = m.mark(m.Sqrt(m.Add(m.dense("left", x, 4), 8.0)))
    with m.cell("right-Tower"):
        right = m.mark(m.ACos(m.Mul(m.dense("right", x, 4), 0.125)), "second")
    return m.Add(squared_error(m, left), squared_error(m, right))
