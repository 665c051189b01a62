#!/usr/bin/python3
"""Train small faulty and healthy networks with PyTorch and write them as MindSpore dumps.

    make_runs.py OUT [--seed N] [--pack FILE.tar.xz] [NAME...]

OUT gets one zip per run and truth.json. Every fault comes from a network, its settings or its
data; no tensor is edited. The causes are model-labelled. --pack also joins them into one small
file, as for tests/fixtures/training_runs.tar.xz, which holds about half of the runs.
"""
import argparse
import json
import math
import tarfile
from pathlib import Path

import torch

import networks as n
from trainer import Recipe, train

HALF = torch.float16
LATER = range(20, 26)


def at_step(when, change):
    return lambda step, features, lengths: change(features, lengths) if step == when else None


def outlier(factor, step=3):
    return at_step(step, lambda features, _: features[5].mul_(factor))


def empty_sample(step=3):
    return at_step(step, lambda _, lengths: lengths[2].zero_())


def missing_value(step, value=math.nan):
    return at_step(step, lambda features, _: features[1, 7].fill_(value))


def linear(middle):
    return n.mlp("Neg", middle=middle)


def jump(step, before, after):
    return lambda now: before if now < step else after


HEALTHY = {
    "convolutional": Recipe(n.convolutional, LATER, with_inputs=False),
    "adam_large_steps": Recipe(n.mlp(gain=0.2), optimizer="Adam", rate=0.02),
    "warm_up": Recipe(n.mlp(), optimizer="Adam", rate=lambda step: 0.004 * step),
    "slow_warm_up": Recipe(n.mlp(), rate=lambda step: 1e-9 * step),
    "warm_restart": Recipe(n.mlp(), LATER, "Adam", lambda step: 1e-4 if 15 < step < 23 else 0.02),
    "zero_head": Recipe(n.mlp(head_gain=0), rate=lambda step: 0.01 * step),
    "zero_head_two_steps": Recipe(n.mlp(head_gain=0), range(2), rate=lambda step: 0.01 * step),
    "zero_branches": Recipe(n.residual(0), optimizer="Adam", rate=1e-3),
    "layer_scale": Recipe(n.residual(1e-6), optimizer="Adam", rate=1e-3, with_inputs=False),
    "finite_mask": Recipe(n.attention(n.select_mask(-1e9)), spoil=empty_sample()),
    "infinite_mask": Recipe(
        n.attention(n.select_mask(-math.inf), n.written_softmax), range(3), with_inputs=False
    ),
    "small_attention": Recipe(
        n.attention(n.select_mask(-1e9), gain=0.005), optimizer="SGD", rate=1e-3
    ),
    "absorbed_slope": Recipe(n.mlp(middle=lambda m, x: m.Sqrt(x))),
    "cast_mask": Recipe(n.attention(n.cast_mask), dtype=HALF),
    "least_half_mask": Recipe(n.attention(n.select_mask(-65504.0)), dtype=HALF),
    "clipped_outlier": Recipe(n.mlp(loss=n.squared_error), clip_norm=1, spoil=outlier(100)),
    "evaluation": Recipe(n.mlp(), optimizer=None),
    "bfloat16": Recipe(n.mlp(), dtype=torch.bfloat16),
    "scale_settles": Recipe(
        n.mlp(), range(8), dtype=HALF, loss_scale=2**22, scale_factor=4, with_inputs=False
    ),
    "idle_penalty": Recipe(n.mlp(loss=n.hinge)),
    "absorbed_overflow": Recipe(linear(n.written_sigmoid), optimizer="SGD"),
    "fine_tuning": Recipe(n.mlp(depth=3), frozen=("fc",)),
    "shallow_sigmoid": Recipe(n.mlp("Sigmoid", 3), optimizer="SGD"),
    "converged": Recipe(n.mlp(), range(300, 304), "Adam", 0.01),
}

# The recipe, then for each fault its kind, its mark or name, and its step. FIRST stands for the
# first operator with a non-finite output in that step, which a network cannot mark.
FIRST = object()
FAULTY = {
    "log_of_zero": (
        Recipe(n.mlp(depth=1, loss=n.log_of_probability), range(20, 25), spoil=outlier(40, 23)),
        ("log_of_zero", FIRST, 23),
    ),
    "sqrt_of_negative": (
        Recipe(linear(n.root_of_margin), rate=0.005, spoil=outlier(30)),
        ("sqrt_of_negative", "cause", 3),
    ),
    "sqrt_gradient": (
        Recipe(linear(n.root_of_gap), range(2)),
        ("sqrt_gradient_at_zero", FIRST, 0),
    ),
    "rsqrt_of_zero": (
        Recipe(n.mlp(middle=n.rms_norm), dtype=HALF, spoil=outlier(0, 0)),
        ("rsqrt_of_zero", "cause", 0),
    ),
    "zero_over_zero": (
        Recipe(n.mlp(middle=n.unit_length), spoil=outlier(0, 0), with_inputs=False),
        ("division_by_zero", "cause", 0),
    ),
    "pow_of_negative": (
        Recipe(linear(n.fractional_power), optimizer="Adam", rate=1e-3, spoil=outlier(30)),
        ("pow_of_negative", "cause", 3),
    ),
    "pow_gradient": (
        Recipe(linear(n.power_of_gap)),
        ("pow_of_zero", FIRST, 0),
    ),
    "acos": (Recipe(linear(n.angle), spoil=outlier(30)), ("outside_domain", "cause", 3)),
    "acos_gradient": (
        Recipe(linear(n.angle_to_largest), range(2)),
        ("gradient_at_domain_edge", FIRST, 0),
    ),
    "exp_overflow": (
        Recipe(linear(n.unshifted_softmax), spoil=outlier(2000)),
        ("exp_overflow", "cause", 3),
    ),
    "cast_overflow": (
        Recipe(linear(n.through_half), rate=0.005, spoil=outlier(100)),
        ("cast_overflow", "cause", 3),
    ),
    "guarded_log": (Recipe(linear(n.guarded_log)), ("log_of_zero", "cause", 0)),
    "half_overflow": (
        Recipe(n.mlp(gain=8), dtype=HALF, rate=1e-4, spoil=outlier(1500)),
        ("fp16_overflow", FIRST, 3),
    ),
    "inf_minus_inf": (
        Recipe(n.attention(n.select_mask(-math.inf), n.written_softmax), spoil=empty_sample()),
        ("inf_minus_inf", "softmax", 3),
    ),
    "zero_times_inf": (Recipe(n.attention(n.multiplied_mask)), ("zero_times_inf", "cause", 0)),
    "masked_row": (
        Recipe(n.attention(n.cast_mask), dtype=HALF, spoil=empty_sample()),
        ("fully_masked_row", "softmax", 3),
    ),
    "nan_input": (Recipe(n.convolutional, spoil=missing_value(2)), ("nonfinite_input", "batch", 2)),
    "infinite_input": (
        Recipe(n.mlp(), spoil=missing_value(2, -math.inf)),
        ("nonfinite_input", "batch", 2),
    ),
    "before_the_dump": (
        Recipe(n.mlp(), range(5, 7), spoil=missing_value(2), with_inputs=False),
        ("cause_before_dump", None, 5),
    ),
    "adam_without_epsilon": (
        Recipe(n.mlp(bias=-1), optimizer="Adam", rate=1e-3, epsilon=0),
        ("optimizer_division_by_zero", FIRST, 0),
    ),
    "rate_jump": (
        Recipe(n.mlp(), LATER, "Adam", jump(22, 1e-3, 1.0), with_inputs=False),
        ("learning_rate_too_high", "rate", 22),
    ),
    "rate_jump_overflows": (
        Recipe(n.mlp(loss=n.squared_error), range(20, 32), "SGD", jump(22, 0.05, 4.0)),
        ("learning_rate_too_high", "rate", 22),
    ),
    "rate_too_high": (
        Recipe(n.mlp("Neg", loss=n.squared_error), range(8), "SGD", 2.0),
        ("learning_rate_too_high", "rate", 0),
    ),
    "exploding_batch": (
        Recipe(n.mlp(loss=n.squared_error), range(20, 28), spoil=outlier(255, 23)),
        ("gradient_explosion", "batch", 23),
    ),
    "vanishing": (
        Recipe(n.mlp("Sigmoid", 10), range(3), "SGD", with_inputs=False),
        ("vanishing_gradient", "fc0.weight", 0),
    ),
    "vanishing_adam": (
        Recipe(n.mlp("Sigmoid", 12, gain=0.7), optimizer="Adam", rate=1e-3),
        ("vanishing_gradient", "fc0.weight", 0),
    ),
    "saturated": (Recipe(n.mlp("Tanh", bias=14)), ("vanishing_gradient", "activation 1", 0)),
    "dead_layer": (
        Recipe(n.mlp(depth=3, bias=-9), optimizer="Adam", rate=1e-3),
        ("dead_relu", "activation 2", 0),
    ),
    "frozen_layer": (
        Recipe(n.mlp(), optimizer="Adam", rate=1e-3, frozen=("fc1",)),
        ("frozen_weight", "fc1.weight", 0),
    ),
    "zero_rate": (Recipe(n.mlp(), rate=0.0), ("learning_rate_zero", "rate", 0)),
    "lost_updates": (
        Recipe(
            n.mlp(), optimizer="SGD", rate=1e-8, dtype=torch.bfloat16, weight_dtype=torch.bfloat16
        ),
        ("update_lost", "fc0.weight", 0),
    ),
    "scale_stuck": (
        Recipe(
            n.mlp(), range(4), dtype=HALF, loss_scale=2**24, scale_factor=1, with_inputs=False
        ),
        ("loss_scaling_stuck", FIRST, 0),
    ),
    "scale_cannot_help": (
        Recipe(linear(n.root_of_gap), dtype=HALF, loss_scale=1024, scale_factor=2),
        ("sqrt_gradient_at_zero", FIRST, 0),
    ),
    "two_towers": (
        Recipe(n.two_towers, range(1, 4), rate=0.005, spoil=outlier(200), with_inputs=False),
        ("sqrt_of_negative", "cause", 3),
        ("outside_domain", "second", 3),
    ),
    "frozen_and_nan": (
        Recipe(n.mlp(), frozen=("fc1",), spoil=missing_value(4)),
        ("nonfinite_input", "batch", 4),
        ("frozen_weight", "fc1.weight", 0),
    ),
}


def make_run(name, folder, seed):
    recipe, *faults = FAULTY.get(name) or (HEALTHY[name],)
    marks, non_finite = train(recipe, folder / f"{name}.zip", seed)
    return [
        {
            "kind": kind,
            "node": non_finite.get(step) if mark is FIRST else marks.get(mark, mark),
            "step": step,
        }
        for kind, mark, step in faults
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pack", type=Path)
    args = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    args.out.mkdir(parents=True, exist_ok=True)
    truth = {
        name: make_run(name, args.out, args.seed) for name in args.names or [*HEALTHY, *FAULTY]
    }
    (args.out / "truth.json").write_text(json.dumps(truth, indent=2) + "\n")
    if args.pack:
        with tarfile.open(args.pack, "w:xz") as archive:
            for name in ["truth.json", *(f"{name}.zip" for name in truth)]:
                member = tarfile.TarInfo(name)
                member.size = (args.out / name).stat().st_size
                with (args.out / name).open("rb") as body:
                    archive.addfile(member, body)


if __name__ == "__main__":
    main()
