"""Pay the arms: one reward, or as many as keep a mean above its floor.

An arm's randomness depends on the run, the arm and its pulls so far, not on the rule.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from ..core.checks import Array
from ..core.jit import FLOAT, FLOATS, Kernel, Record, expand, made_from
from ..core.random import STREAM, position
from ..core.seen import Arm, add
from ..leaping.safe_plays import safe_plays

SINGLE = FLOAT(FLOATS, FLOATS, numba.from_dtype(STREAM))
_SHORT = 40.0  # how many single rewards cost as much as one drawn sum
_LEAPS = 256  # the most that are made before the loop has control again


@cache
def single(draw: Kernel) -> Kernel:
    """A family's ``draw``, cut down to one reward."""

    @made_from(draw)
    def one(law: Array, kept: Array, stream: Record) -> Any:
        return draw(law, kept, 1.0, stream)

    return one


@expand
def reward_of(
    one: Any, numbers: Array, kept: Array, arm: Arm, book: Record, stream: Record
) -> Any:
    """The arm's next reward."""
    stream.state = position(book.key, np.int64(arm.pulls))
    return one(numbers[book.start : book.end], kept, stream)


@expand
def fee(costs: Array, left: int, entered: int) -> Any:
    """The cost of one switch."""
    return costs[min(left, len(costs) - 1), entered]


@expand
def charge(costs: Array, ledger: Record, book: Record, j: int, t: int) -> None:
    """Pay for arm j in the round after t, if it was not played in the last."""
    ledger.paid += (book.played_until != t) * fee(costs, ledger.last, j)
    ledger.last = j


@expand
def enter(ledger: Record, book: Record, t: int) -> None:
    """Count a switch on the same terms."""
    ledger.switches += book.played_until != t
    book.played_until = t + 1


@expand
def advance(
    draw: Kernel,
    stride: Kernel | None,
    numbers: Array,
    kept: Array,
    arm: Arm,
    book: Record,
    law: Record,
    ledger: Record,
    plan: Record,
    floor: float,
    most: float,
) -> float:
    """Play the arm up to ``most`` times, while its mean is above ``floor``."""
    done, each = 0.0, plan.singly == math.inf
    stakes, stream = ledger.stakes, ledger.rewards
    for leaps in range(_LEAPS):
        count, margin = most - done, math.inf
        watch = count < _SHORT or arm.pulls < book.peeked  # no wager on what is seen
        safe = 0.0 if watch else safe_plays(arm, floor, law, stakes)
        if leaps == 0 and floor > -math.inf:
            stakes.share = 0.9375 if safe > 256 * count else 0.5
        if safe < _SHORT:  # walk, and watch the mean
            count = singles = min(count, 4 * _SHORT)
            margin = (arm.average - floor - 4e-16 * abs(arm.average)) * arm.pulls
        else:  # the choice after the last of these plays is not being vouched for
            count = singles = min(count, np.floor(safe) + 1)
            if count > plan.singly or book.best:
                singles = min(count, plan.singly - arm.pulls)
        first, total, walked = np.int64(arm.pulls), 0.0, 0
        while walked < singles and (margin > 0 or walked == 0):
            stream.state = position(book.key, first + walked)
            reward = draw(numbers, kept, 1.0, stream)
            if each:
                add(arm, 1.0, reward)
            total, margin = total + reward, margin + (reward - floor)
            walked += 1
        if not walked:
            stream.state = position(book.key, first)
            if stride is None:
                total = draw(numbers, kept, count, stream)
            else:
                count, total = stride(numbers, kept, count, stream)
        if not each:
            add(arm, walked or count, total)
        done, ledger.work = done + (walked or count), ledger.work + 1
        if done == most or not arm.average >= min(book.tripwire, floor + 1e300):
            break
    return done
