"""Take up a rule's certificate, and leap over the rounds whose choice is foregone."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numba
import numpy as np

from ..core import protocol
from ..core.checks import Array
from ..core.jit import FLOATS, INT, TABLE, Kernel, Record, expand, inline, made_from
from ..core.seen import ARM_TYPE, Seen
from ..leaping.safe_plays import LAW, safe_plays
from .draws import advance
from .state import BAD_ARM, BOOK, LEDGER, NAN_REWARD, PLAN, Run, World
from .twins import early_limit

_LAW, _PLAN, _BOOK, _LEDGER = map(numba.from_dtype, (LAW, PLAN, BOOK, LEDGER))
_SEEN = numba.types.NamedTuple((ARM_TYPE[::1], TABLE), Seen)
LEAPER = numba.void(
    _LAW[::1], FLOATS, _PLAN, _SEEN, _BOOK[::1], INT[::1], FLOATS, _LEDGER
)


@expand
def hold(ledger: Record, window: float) -> None:
    """Take up a certificate, and back off while they come to little."""
    paid_off = ledger.held_until - ledger.held_since > 5
    ledger.patience = 0 if paid_off else min(2 * ledger.patience + 1, 63)
    if not window >= 0:
        ledger.fault, window = BAD_ARM, 0.0
    ledger.held_since, ledger.unwired = ledger.t, window >= 1
    ledger.held_until = ledger.t + np.int64(min(window, 2e15))
    ledger.retry, ledger.stakes.share = ledger.t + ledger.patience // 2, 0.5


@expand
def _wire(laws: Any, arms: Any, books: Any, held: Any, floors: Array) -> None:
    """Set the means at which the held arms should ask for a fresh certificate."""
    for seat in range(len(held)):
        j = held[seat]
        floors[j] = floors[j] if len(held) < len(arms) else -math.inf
        book, room = books[j], arms[j].average - floors[j]
        # A floor leaves some slack unspent. Once most of a wide margin is gone, a
        # fresh certificate is cheaper than ever shorter leaps towards the old floor.
        margin = room * arms[j].pulls
        wide = math.inf > margin > 0 and margin * margin > 1e4 * laws[book.law].noise
        book.tripwire = floors[j] + (room / 4 if wide else 0.0)


@expand
def _stride(
    laws: Any,
    arms: Any,
    books: Any,
    held: Any,
    floors: Array,
    ledger: Record,
    batch: int,
) -> tuple[float, int]:
    """The most rounds that a leap may take, and the seat whose arm sets its length.

    That is the arm with the fewest safe plays, and the others' bound the leap. With
    batches all do, since the leap must end where the rule hears its rewards.
    """
    t, fewest, first = ledger.t, math.inf, 0
    plays = np.float64(min(ledger.stop, ledger.held_until) - t)
    for seat in range(len(held)):
        arm, book = arms[held[seat]], books[held[seat]]
        if book.early:  # its law may change after the limit
            plays = min(plays, early_limit(arms, books, len(held)) - arm.pulls + 1)
        if plays <= 0 or arm.average < book.tripwire:
            ledger.held_until, ledger.stakes.share = t, 0.125
            return 0.0, 0
        if len(held) > 1 or batch > 1:
            safe = safe_plays(arm, floors[held[seat]], laws[book.law], ledger.stakes)
            plays = min(plays, np.floor(max(safe, fewest)) + 1)
            first, fewest = (seat, safe) if safe < fewest else (first, fewest)
    if batch == 1:
        return plays, first
    end = t + np.int64(min(plays, max(fewest + 1, np.float64(batch - t % batch))))
    return np.float64((end - end % batch if end - end % batch > t else end) - t), -1


@cache
def leaper(draw: Kernel, stride: Kernel | None) -> Kernel:
    """What makes the leaps on a family's arms, whatever the rule."""

    @made_from(draw, stride or draw)
    def play_held(
        laws: Any,
        numbers: Array,
        plan: Record,
        seen: Seen,
        books: Any,
        held: Any,
        floors: Array,
        ledger: Record,
    ) -> None:
        arms, m, turn = seen.arms, len(held), 0
        if ledger.unwired:
            ledger.unwired = False
            _wire(laws, arms, books, held, floors)
        plays, first = _stride(laws, arms, books, held, floors, ledger, plan.batch)
        while turn < m and plays and not ledger.fault:
            j = held[first + turn - m * (first + turn >= m)]
            floor = floors[j] if turn == 0 and first >= 0 else -math.inf
            arm, book, turn = arms[j], books[j], turn + 1
            own, law = numbers[book.start : book.end], laws[book.law]
            plays = advance(
                draw,
                stride,
                own,
                seen.kept[j],
                arm,
                book,
                law,
                ledger,
                plan,
                floor,
                plays,
            )
            book.played_until = ledger.t + np.int64(plays)
            if math.isnan(arm.total):
                ledger.fault, ledger.culprit = NAN_REWARD, j
        ledger.t += np.int64(plays)

    return play_held


@expand
def leap(rule: Any, world: World, run: Run) -> None:
    """Play the held arms as far as is safe, up to the next checkpoint."""
    seen, seats, terms, books, ledger = run
    _, play_held, laws, numbers, _, plans = world
    held, t = seats.chosen, ledger.t
    play_held(laws, numbers, plans[0], seen, books, held, terms.floors, ledger)
    for seat in range(len(held) * (ledger.t > t and not ledger.fault)):
        protocol.update(rule, seen, t, held[seat], math.nan)


@inline
def worth_asking(arms: Any, held: Any, ledger: Record) -> Any:
    """Whether to ask for a certificate: not too soon, and if the arms look settled."""
    if ledger.t < ledger.retry:
        return False
    for seat in range(len(held)):
        if 2 * arms[held[seat]].pulls < ledger.t:
            return ledger.streak >= 4
    return True
