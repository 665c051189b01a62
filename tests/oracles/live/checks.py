"""Watchpoints as MindSpore evaluates them."""
import math
import operator

import numpy as np
from recording import leaf
from wire import Message, pb

NAN, INF, OVERFLOW, NOT_FINITE, INITIAL = 0, 1, 2, 13, 14
TOO_LARGE, TOO_SMALL, UNCHANGED, RANGE = 15, 16, 20, 21
CHANGE = (18, 19, UNCHANGED)
LEGACY = dict(
    enumerate(
        (f"{q}_{c}" for q in ("max", "min", "max_min", "mean", "sd") for c in ("gt", "lt")), 3
    )
)
COMPARE = {"gt": operator.gt, "lt": operator.lt, "ge": operator.ge, "le": operator.le}


class Crash(Exception):
    """The server asked for something that MindSpore does not survive."""


class Watchpoint:
    def __init__(self, command: Message) -> None:
        self.id, self.kind, self.params = (
            command.id,
            command.condition.kind,
            command.condition.params,
        )
        if self.id < 0 or len(self.params) < {
            TOO_LARGE: 4,
            TOO_SMALL: 4,
            UNCHANGED: 2,
            RANGE: 2,
        }.get(self.kind, 0):
            raise Crash(f"watchpoint {self.id}: negative id, or too few parameters for {self.kind}")
        self.scopes = tuple(
            "" if n.name == "*" else n.name for n in command.nodes if n.type == "scope"
        )
        self.leaves = {n.name for n in command.nodes if n.type != "scope"}
        self.tails = {leaf(name) for name in self.leaves if "/" in name}
        self.spellings: dict[
            str | None, tuple[int, str]
        ] = {}  # tensor's node (None: any) to its first entry
        for place, n in enumerate(command.nodes):
            for key in (None,) if (n.name, n.type) == ("*", "scope") else (n.name, leaf(n.name)):
                self.spellings.setdefault(key, (place, n.name))

    def stops_at(self, kernel: str, inputs: list[str]) -> bool:
        return (
            kernel in self.leaves
            or kernel.startswith(self.scopes)
            or not self.tails.isdisjoint(inputs)
        )

    def spelling(self, node: str) -> str:
        """The name under which a hit on this node is reported; empty if it is not watched."""
        return min(
            (self.spellings[key] for key in (node, None) if key in self.spellings), default=(0, "")
        )[1]

    def uses(self, position: int) -> bool:
        return not self.params[position].disabled

    def setting(self, position: int, default: float) -> float:
        return self.params[position].value if self.uses(position) else default

    def measure(self, quantity: str, x: np.ndarray, previous: np.ndarray | None) -> float:
        """NaN for what the engine does not compute; position decides, as well as the name."""
        sized = self.kind in (TOO_LARGE, TOO_SMALL)
        match quantity:
            case "max" | "min":
                return getattr(x, quantity)()
            case "max_min":
                return np.ptp(x)
            case "mean":
                return x.mean() if 9 <= self.kind <= 12 or sized and self.uses(3) else 0.0
            case "sd":
                return x.std(ddof=1) if 9 <= self.kind <= 12 and x.size > 1 else 0.0
            case "abs_mean" if sized and self.uses(0):
                return np.abs(x).mean()
            case "zero_percentage":
                return 100 * np.count_nonzero(x == 0) / x.size
            case "range_percentage" if self.kind == RANGE and (self.uses(0) or self.uses(1)):
                inside = (x >= self.setting(0, -math.inf)) & (x <= self.setting(1, math.inf))
                return 100 * np.count_nonzero(inside) / x.size
            case "abs_mean_update_ratio" if self.kind in (18, 19) and previous is not None:
                return np.abs(x - previous).mean() / (np.abs(previous).mean() + 1e-9)
        return math.nan

    def check(self, x: np.ndarray, previous: np.ndarray | None) -> Message | None:
        """The hit, without its tensor, if the condition holds or could not be checked."""
        result = pb.Hit(id=self.id, condition=pb.Condition(kind=self.kind, params=self.params))
        nan, inf = bool(np.isnan(x).any()), bool(np.isinf(x).any())
        plain = {NAN: nan, INF: inf, OVERFLOW: False, NOT_FINITE: nan or inf}
        if self.kind in plain:
            return result if plain[self.kind] else None
        result.error_code = nan | inf << 1 | (self.kind in CHANGE and previous is None) << 2
        if result.error_code:
            return result
        hit = self.kind == UNCHANGED and bool(
            np.all(
                np.abs(x - previous)
                <= self.setting(1, 1e-8) + self.setting(0, 1e-5) * np.abs(previous)
            )
        )
        for param in (p for p in result.condition.params if not p.disabled):
            quantity, _, relation = (
                LEGACY.get(self.kind, "") if param.name == "param" else param.name
            ).rpartition("_")
            if not math.isnan(actual := float(self.measure(quantity, x, previous))):
                param.actual_value = actual
                param.hit = relation in COMPARE and COMPARE[relation](actual, param.value)
            hit = hit or param.hit
        return result if hit else None
