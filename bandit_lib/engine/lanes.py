"""Play many runs of an index rule side by side, a run to each lane of a vector.

Early in a run the arms change almost every round, so there is nothing to skip and every
index is needed. The choices are exactly those that the rule's kernel would make.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..core.checks import Array
from ..core.jit import Kernel, expand, inline, made_from
from ..core.random import U, mix, position
from ..core.seats import nan_matters, outranks, shuffled
from ..core.seen import Seen, add, add_square, variance
from ..rules.index import LANES, MEAN, PULLS, SCORE, VARIANCE, SideBySide
from . import draws
from .books import CHECKPOINT, EVENT, OPEN, Books, close_column
from .state import NAN_REWARD, NAN_SCORE, Stack, World
from .twins import attend, calm_until, returns

# The blocks of the words, and of the floats. `_SURVEY` has three words: the round of
# the next one, and the lengths of the two lists.
_KEY, _ORDER, _RANK, _AT, _CHANGING, _RETURNING, _SURVEY = range(0, 7 * LANES, LANES)
_BEST, _REWARD = 0, LANES
_ARM = 2**31 - 1  # a rank has an arm's priority, and the arm in these bits


class Lanes(NamedTuple):
    """The runs' statistics, a column for each run, and the search for the best arm."""

    table: Array
    floats: Array
    words: Any
    arms: Any  # the stack's, with the runs end to end
    books: Any
    kept: Array
    streams: Any  # the rule's


def new_lanes(stack: Stack) -> Lanes:
    """Room for the runs of a stack."""
    table = np.zeros((stack.arms.shape[1], 4 * LANES))
    floats, words = np.zeros(2 * LANES), np.zeros(_SURVEY + 3, np.uint64)
    kept = stack.kept.reshape(stack.arms.size, stack.kept.shape[2])
    arms, books = stack.arms.ravel(), stack.books.ravel()
    return Lanes(table, floats, words, arms, books, kept, stack.streams)


@inline
def _search(lanes: Lanes, width: int) -> Any:
    """Find each lane's best arm, passing over NaN; and say whether there was none."""
    best, words, nans = lanes.floats, lanes.words, 0
    for lane in range(width):
        best[_BEST + lane], words[_RANK + lane] = -math.inf, 0
    for j in range(len(lanes.table)):
        arm = lanes.table[j]
        for lane in range(width):
            score, top = arm[SCORE + lane], best[_BEST + lane]
            rank = np.int64(shuffled(words[_ORDER + lane], j)) << 31 | j
            top_rank = np.int64(words[_RANK + lane])
            wins = outranks(score, rank, top, top_rank)
            best[_BEST + lane] = score if score > top else top
            words[_RANK + lane] = rank if wins else top_rank
            nans += score != score
    return nans == 0


@inline
def _excuse_nans(lanes: Lanes, ledgers: Any, count: int, t: int, matter: bool) -> bool:
    """Rank NaN last where that does no harm, and else make it the run's fault."""
    sound = True
    for j in range(len(lanes.table)):
        for lane in range(count):
            if math.isnan(lanes.table[j, SCORE + lane]):
                lanes.table[j, SCORE + lane] = -math.inf
                if matter:
                    ledgers[lane].fault, ledgers[lane].culprit = NAN_SCORE, j
                    ledgers[lane].t = t
                    sound = False
    return sound


@expand
def _choose(
    rule: SideBySide, lanes: Lanes, chosen: Any, ledgers: Any, count: int, t: int
) -> bool:
    k, m, words = len(lanes.table), chosen.shape[1], lanes.words
    width = count if count < 4 else (count + 7) // 8 * 8  # whole vectors
    own = rule.parameters, rule.constants, rule.memo
    rule.scores(*own, lanes.table, width, float(t), lanes.arms, lanes.streams)
    for lane in range(width):
        words[_ORDER + lane] = mix(position(words[_KEY + lane], t))
    seat, excused = 0, False
    while seat < m:
        if not _search(lanes, width) and seat == 0 and not excused:
            if not _excuse_nans(lanes, ledgers, count, t, nan_matters(t, k, m)):
                return False
            excused = True
            continue
        for lane in range(count):
            j = chosen[lane, seat] = np.int64(words[_RANK + lane]) & _ARM
            if m > 1:
                lanes.table[j, SCORE + lane] = math.nan  # out of the running
        seat += 1
    return True


@expand
def _play(
    one: Kernel, world: World, stack: Stack, lanes: Lanes, seat: int, count: int, t: int
) -> Any:
    """`steps.pay`, a stage at a time: in short loops the runs overlap."""
    table, floats, words, arms, books, kept, _ = lanes
    chosen, ledgers, numbers, plan = (
        stack.chosen,
        stack.ledger,
        world.numbers,
        world.plan[0],
    )
    k = len(table)
    for lane in range(count * plan.costly):
        j = chosen[lane, seat] & _ARM
        draws.charge(world.costs, ledgers[lane], books[lane * k + j], j, t)
    check, stream = 0.0, ledgers[0].rewards
    for lane in range(count):
        at = words[_AT + lane] = U(lane * k + chosen[lane, seat])
        reward = draws.reward_of(one, numbers, kept[at], arms[at], books[at], stream)
        floats[_REWARD + lane], check = reward, check + reward
    for lane in range(count * plan.squares):
        add_square(arms[words[_AT + lane]], floats[_REWARD + lane])
    for lane in range(count):
        at = words[_AT + lane]
        arm, column = arms[at], table[at - U(lane * k)]
        draws.enter(ledgers[lane], books[at], t)
        add(arm, 1.0, floats[_REWARD + lane])
        column[MEAN + lane], column[PULLS + lane] = arm.average, arm.pulls
    sound = not math.isnan(check)
    for lane in range(count * (plan.squares or not sound)):
        j, arm = chosen[lane, seat] & _ARM, arms[words[_AT + lane]]
        table[j, VARIANCE + lane] = variance(arm)
        if math.isnan(arm.total):
            ledgers[lane].fault, ledgers[lane].culprit = NAN_REWARD, j
    return sound


@expand
def _open(lanes: Lanes, ledgers: Any, count: int) -> None:
    table, words = lanes.table, lanes.words
    for lane in range(count):
        words[_KEY + lane] = ledgers[lane].tie_key
        for j in range(len(table)):
            table[j, MEAN + lane] = table[j, PULLS + lane] = 0.0
            table[j, VARIANCE + lane] = 0.0


@expand
def _survey(lanes: Lanes, stack: Stack, count: int, t: int) -> None:
    """List the runs in which an arm may soon change its law, and may soon return."""
    arms, _, chosen, _, books, _, ledgers, _ = stack
    words, m, changing, returning = lanes.words, chosen.shape[1], 0, 0
    end = t + 4 + t // 24 if t else 8 * books.shape[1]
    for lane in range(count):
        since = ledgers[lane].weighed
        steady, present = calm_until(arms[lane], books[lane], m, t, since)
        words[_CHANGING + changing] = words[_RETURNING + returning] = lane
        changing, returning = changing + (steady < end), returning + (present < end)
    words[_SURVEY], words[_SURVEY + 1], words[_SURVEY + 2] = end, changing, returning


@expand
def _attend(lanes: Lanes, kept: Books, keep: Any, count: int, t: int) -> None:
    """Give the chosen arms their laws, and weigh the runs whose best arms return."""
    arms, rows, chosen, _, books, tallies, ledgers, _ = kept.stack
    words, laws, k, m = lanes.words, kept.world.laws, books.shape[1], chosen.shape[1]
    if t == 0 or t >= np.int64(words[_SURVEY]):
        _survey(lanes, kept.stack, count, t)
    for seat in range(m):
        for place in range(np.int64(words[_SURVEY + 1])):
            at = words[_CHANGING + place]
            seen, j = Seen(arms[at], rows[at]), U(chosen[at, seat])
            attend(laws, seen, books[at], tallies[at], j, m)
        for place in range(np.int64(words[_SURVEY + 2])):
            at = words[_RETURNING + place]
            j, ledger = U(chosen[at, seat]), ledgers[at]
            if returns(arms[at, j], books[at, j], t, ledger.weighed, k):
                ledger.t, lane = t, np.int64(at)
                keep(kept, lane, lane + (ledger.weighed < t), EVENT)


@cache
def opening(draw: Kernel) -> Kernel:
    """The driver for a family with this ``draw``."""
    one = draws.single(draw)

    @made_from(draw)
    def side_by_side(rule: SideBySide, lanes: Lanes, books: Books, keep: Any) -> None:
        """Play the opening of all the stack's runs, or the budget's worth of it."""
        world, stack, times, cursor = (
            books.world,
            books.stack,
            books.times,
            books.cursor[0],
        )
        arms, _, chosen, _, _, _, ledgers, _ = stack
        plan, out = world.plan[0], books.out
        while cursor.budget > 0:
            if cursor.lane == cursor.count:
                keep(books, 0, 0, OPEN)
            if cursor.lane == 0:
                return
            count, t, sound = cursor.count, ledgers[0].t, True
            if t == 0:
                _open(lanes, ledgers, count)
            while sound and ledgers[0].column < len(times):
                if t == times[ledgers[0].column]:
                    for lane in range(count):
                        ledgers[lane].t = t
                    keep(books, 0, count * plan.twins, CHECKPOINT)
                    for lane in range(count):
                        close_column(arms[lane], ledgers[lane], out, times)
                    continue
                if t == plan.opening or cursor.budget <= 0:
                    break
                if not _choose(rule, lanes, chosen, ledgers, count, t):
                    return
                if plan.twins:
                    _attend(lanes, books, keep, count, t)
                for seat in range(chosen.shape[1]):
                    sound &= _play(one, world, stack, lanes, seat, count, t)
                t, cursor.budget = t + 1, cursor.budget - count
            for lane in range(count):
                ledgers[lane].t = t
            if not sound:
                return
            if ledgers[0].column == len(times):
                cursor.lane = count
            elif t == plan.opening:
                cursor.lane = 0

    return side_by_side
