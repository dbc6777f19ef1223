"""UCB1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..bounds import reward_width
from ..core import checks
from ..core.checks import Array
from ..core.jit import inline
from ..core.memory import Memory
from ..leaping.index import monotone_index
from .base import Setting
from .index import Formula, IndexRule


@inline
def ucb1_index(mean: float, pulls: float, t: float, scale: float) -> Any:
    return mean + scale * np.sqrt(2 * np.log(t) / pulls)


def _index(p: Array, c: Array, mean: float, pulls: float, _: float, t: float) -> Any:
    return ucb1_index(mean, pulls, t, p[0])


class Direct(NamedTuple):
    """The index for leaps. It is so cheap that a call through a pointer would show."""

    scale: float
    constants: Array

    def at(p, j: int, mean: float, pulls: float, t: float) -> Any:
        return ucb1_index(mean, pulls, t, p.scale)


@dataclass(frozen=True)
class UCB1(IndexRule):
    """Auer, Cesa-Bianchi and Fischer's index: mean + scale sqrt(2 log t / pulls).

    ``scale`` is the width of the reward range. Bounded families supply it; unbounded
    ones are refused without it.

    >>> from bandit_lib import Bandit, Bernoulli, simulate
    >>> simulate(Bandit(Bernoulli(), [1, 0]), UCB1(), 1000, 1, seed=1).pulls[0, -1]
    array([988,  12])
    """

    scale: float | None = None

    no_leap, shift_free, strands = "", True, False

    def __post_init__(self) -> None:
        if self.scale is not None:
            checks.real("scale", self.scale, 1e-100, 1e100)

    def formula(self, setting: Setting) -> Formula:
        return Formula(
            _index, [reward_width(setting.family, self.scale)], setting.family
        )

    def for_runs(self, setting: Setting, memory: Memory, leap: bool) -> Any:
        scale = float(reward_width(setting.family, self.scale))
        return monotone_index(Direct(scale, np.zeros((1, 0))), setting, memory)
