"""Glides: leaps over a rival's pulls, which do not look for the rounds of those pulls.

Late in a run, most of the work of leaping goes to finding the round in which the
leader's mean meets a rival's bound. The record does not depend on that round. A glide
bounds the leader's mean on both sides, and settles a window if both edges agree.
"""

from __future__ import annotations

import math
from typing import Any

import numba
import numpy as np

from ..core import jit, protocol
from ..core.checks import Array
from ..core.jit import FLOATS, INT, Record, expand, inline
from ..core.seen import Seen, add
from ..leaping.safe_plays import edges, wager
from .draws import fee, reward_of
from .state import Stack, World

ARMS, ROOM = 24, 256  # with more arms, or more numbers kept for each, they do not pay
_MISSES = 14  # after so many refused windows, leaps find the round after all
_CROWDED, _CLOSE = 1, 4  # why a window is refused, and how many misses that counts as


@expand
def _adjust(ledger: Record, k: int, window: int, pulls: int, refusal: int) -> None:
    """Choose the next window. This affects the speed alone."""
    if refusal:  # a success counts as no work, so its leap follows at once
        ledger.work, ledger.misses = ledger.work + 1, ledger.misses + refusal
        ledger.span = window / ledger.t * (0.4 if refusal == _CROWDED else 1.6)
    elif pulls or not ledger.misses:
        ledger.span, ledger.misses = min(ledger.span * (4 if pulls else 1.5), 0.25), 0
    if ledger.misses > _MISSES:
        ledger.span, ledger.misses = 1 / (16 * k), 0
        ledger.glide_at = ledger.t + ledger.t // (16 * k) + 1


def _glide(
    rule: Any,
    world: World,
    seen: Seen,
    books: Any,
    ledger: Record,
    leader: int,
    spare: Array,
) -> None:
    """Try to settle a window, and if so play the rival's pulls in it.

    The window's other rounds are then the leader's, up to ``ledger.held_until``.
    """
    draw, _, laws, numbers, costs, plans = world
    arms, kept, t, k = seen.arms, seen.kept, ledger.t, len(books)
    window: Any = min(np.int64(ledger.span * t) + 1, ledger.stop - t)
    end, most = t + window, min(window // (64 * k), 1024)
    low, high = edges(arms[leader], laws[books[leader].law], ledger.stakes, window)
    cheap, dear, apart = protocol.price(rule, seen, leader, low, high, t, end, most)
    rival, pulls, refusal = leader, 0, 0 if cheap <= dear else _CLOSE
    for j in range(k):
        idle = j != leader and not refusal
        if idle and not protocol.bids(rule, seen, j, cheap, end) < 0:
            rival, refusal = j, _CROWDED * (rival != leader)
    arm, book, row = arms[rival], books[rival], kept[rival]
    if rival != leader and not refusal:
        before, sure_by = (arm.pulls, arm.total, arm.average, arm.residue), end
        sure_by -= (most + 1) * k
        for i in range(len(row)):
            spare[i] = row[i]
        while True:  # it would bid at the low edge; must it at the high one?
            at_once = pulls > 0 and not apart
            when = t if at_once else sure_by
            if pulls == most or book.early != plans[0].twins:
                refusal = _CROWDED
            elif not protocol.bids(rule, seen, rival, dear, when) > 0:
                refusal = _CROWDED if at_once else _CLOSE
            else:
                add(arm, 1.0, reward_of(draw, numbers, row, arm, book, ledger.rewards))
                pulls, refusal = pulls + 1, _CROWDED * math.isnan(arm.total)
            if refusal or protocol.bids(rule, seen, rival, cheap, end) < 0:
                break
        if refusal:
            book.peeked = max(book.peeked, arm.pulls)
            arm.pulls, arm.total, arm.average, arm.residue = before
            for i in range(len(row)):
                row[i] = spare[i]
    _adjust(ledger, k, window, pulls, refusal)
    if refusal:
        return
    wager(ledger.stakes)
    if pulls:
        visits = pulls if apart else 1
        ledger.switches += 2 * visits
        ledger.glided += pulls
        ledger.paid += visits * (fee(costs, leader, rival) + fee(costs, rival, leader))
        protocol.update(rule, seen, t, rival, math.nan)
    ledger.t, ledger.held_since, ledger.held_until = t + pulls, t, end
    books[leader].tripwire, ledger.unwired = -math.inf, False


def glider(rule: Any, world: World, stack: Stack, wanted: bool) -> Any:
    """`_glide` for this rule, as the loop takes it; compiled only if it is wanted."""

    def signature() -> Any:
        seen, books = Seen(stack.arms[0], stack.kept[0]), stack.books[0]
        kinds = map(numba.typeof, (rule, world, seen, books, stack.ledger[0]))
        return numba.void(*kinds, INT, FLOATS)

    return jit.pointer_for(rule, _glide, signature, wanted)


@inline
def gliding(arms: Any, books: Any, ledger: Record, j: int) -> Any:
    """Whether to glide, with arm j just played: if it is the best and the favourite."""
    t = ledger.t
    return t >= ledger.glide_at and books[j].best and arms[j].pulls > 0.75 * t
