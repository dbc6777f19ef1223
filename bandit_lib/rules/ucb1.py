"""UCB1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..bounds import reward_width
from ..core import checks
from ..core.checks import Array
from ..core.jit import inline
from .base import Setting
from .index import Formula, IndexRule


@inline
def ucb1_index(mean: float, pulls: float, t: float, scale: float) -> Any:
    return mean + scale * np.sqrt(2 * np.log(t) / pulls)


def _index(p: Array, c: Array, mean: float, pulls: float, _: float, t: float) -> Any:
    return ucb1_index(mean, pulls, t, p[0])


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
