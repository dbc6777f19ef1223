"""An experiment's checked description, from which any worker can build its runs."""

from __future__ import annotations

import math
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..bounds import check_bandit
from ..core import checks, jit
from ..core.checks import MAX_HORIZON, Array
from ..core.jit import Kernel
from ..core.memory import Memory
from ..core.seen import Arm
from ..drawn import DrawnBandit
from ..problem import Bandit
from ..rules import Policy, Setting, as_policy
from . import glides, worlds
from .draws import SINGLE, single
from .late import hearing_late
from .leaps import LEAPER, leaper
from .state import NAN_REWARD, NAN_SCORE, NEVER, PLAN, Stack, World, new_stack
from .tape import read_tape


def seed_key(seed: np.random.SeedSequence) -> Any:
    """The key from which an experiment's streams branch."""
    return seed.generate_state(1, np.uint64)[0]


def pointers(
    draw: Kernel, stride: Kernel | None, steps: bool, leaps: bool
) -> tuple[Any, Any]:
    """What plays a family's arms in a round, and in a leap, if they are wanted."""
    one = jit.pointer(single(draw), SINGLE, lean=True, wanted=steps)
    return one, jit.pointer(leaper(draw, stride), LEAPER, lean=True, wanted=leaps)


def rule_error(
    policy: Policy, memory: Memory, fault: int, j: int, arm: Arm, t: int
) -> Any:
    """What to raise for a rule that chose arm j, or gave it no score."""
    if (error := memory.error()) is not None:
        return error
    if fault == NAN_SCORE:
        return ValueError(
            f"{policy.name} must give each arm a number, but raised or gave NaN for "
            f"arm {j} at mean={arm['average']:g}, pulls={arm['pulls']:g}, t={t}"
        )
    return ValueError(
        f"{policy.name} must choose distinct arms that exist, not arm {j} at t={t}"
    )


@dataclass(frozen=True)
class Job:
    """A rule on a bandit up to a horizon, with its source of rewards."""

    bandit: Bandit
    policy: Policy
    horizon: int
    seed: np.random.SeedSequence
    no_leap: str  # why it steps; empty if it leaps
    tape: list[Array] | None
    twins: bool = False
    batch: int = 1
    drawn: DrawnBandit | None = None  # if so, ``bandit`` is only a typical instance
    singly: float = 0.0  # see `PLAN`
    opens: bool = True  # whether the rule may have its `opening`

    @classmethod
    def checked(
        cls,
        bandit: Bandit | DrawnBandit,
        policy: Any,
        horizon: Any,
        seed: Any,
        engine: str,
        tape: Any,
        twins: Any = False,
        batch: Any = 1,
    ) -> Job:
        """A job from a user's arguments."""
        drawn = None
        if isinstance(bandit, DrawnBandit):
            drawn, bandit = bandit, bandit.typical
            if tape is not None:
                raise ValueError(
                    "a tape fixes the rewards, so the means cannot be drawn"
                )
        check_bandit(bandit)
        rule = as_policy(policy)
        checks.option("engine", engine, "auto", "step", "leap")
        rounds = checks.whole("horizon", horizon, 1, MAX_HORIZON)
        batch = min(checks.whole("batch", batch, 1, MAX_HORIZON), rounds)
        no_leap = rule.why_no_leap(Setting.of(bandit, rounds, batch))
        if batch > 1 and not (no_leap or rule.leaps_late):
            no_leap = "its certificate does not allow for rewards that are heard late"
        if engine == "leap" and no_leap:
            raise ValueError(f'engine="leap" cannot run {rule.name}: {no_leap}')
        if engine == "auto" and tape is not None:
            no_leap = no_leap or "a tape need not follow the bandit's law"
        if engine == "step":
            no_leap = 'engine="step" was asked for'
        rows = None if tape is None else read_tape(bandit, tape)
        seeds, twins = checks.seed_sequence(seed), checks.flag("twins", twins)
        return cls(bandit, rule, rounds, seeds, no_leap, rows, twins, batch, drawn)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def recipe(self) -> str:
        """The rule and any tape, in words that are the same in every process."""
        rule = re.sub(r" at 0x\w+", "", repr(self.policy))
        if self.policy.name not in rule:
            rule = f"{self.policy.name}: {rule}"
        if self.policy.fingerprint:
            rule += f" with the code {self.policy.fingerprint}"
        if self.tape is None:
            return rule
        return f"{rule} on the tape {zlib.crc32(np.concatenate(self.tape).data):08x}"

    @property
    def leap(self) -> bool:
        """Whether the runs leap."""
        return not self.no_leap

    @cached_property
    def has_twins(self) -> bool:
        """Whether there are twins: not on a tape, nor without an inferior arm."""
        bandit = self.bandit
        if not self.twins or self.tape is not None:
            return False
        return bool(bandit.plays < bandit.arms if self.drawn else bandit.gaps.max() > 0)

    @property
    def events(self) -> int:
        """How many weighings between checkpoints are kept, for the tails of a run."""
        return min(4 + int(16 * math.log10(self.horizon / 10 + 1)), self.horizon // 8)

    @cached_property
    def layout(self) -> worlds.Layout:
        """The laws of the arms, and of their twins."""
        twins_to = self.horizon * (self.has_twins and not self.drawn)
        return worlds.layout(self.bandit, self.policy.shift_free, twins_to)

    def means(self, runs: range) -> Array | None:
        """The means that these runs draw, if they draw any."""
        return self.drawn.means_of(seed_key(self.seed), runs) if self.drawn else None

    def layout_of(self, runs: range) -> worlds.Layout:
        """`layout`, for a stack of these runs."""
        if self.tape is not None:
            return worlds.taped(self.layout, self.tape)
        if (means := self.means(runs)) is None:
            return self.layout
        twins_to = self.horizon * self.has_twins
        return worlds.instances(self.layout, means, self.bandit.plays, twins_to)

    @cached_property
    def setting(self) -> Setting:
        """What the rule is told."""
        bandit, layout = self.bandit, self.layout
        allowed = bandit.allowed_means
        allowed = None if allowed is None else allowed - layout.shift
        sizes = bandit.arms, bandit.plays, self.horizon
        return Setting(layout.family.told(), *sizes, allowed, self.batch)

    def kernel(self, memory: Memory) -> Any:
        """The rule's kernel for whole runs."""
        rule = self.policy.for_runs(self.setting, memory, self.leap)
        return self.hearing(rule, memory)

    def hearing(self, rule: Any, memory: Memory) -> Any:
        """A kernel, made to hear its rewards as late as the job says."""
        if self.batch == 1:
            return rule
        replay = bool(self.no_leap and self.policy.no_exact)
        return hearing_late(rule, self.setting, self.room, replay, memory)

    @property
    def _kept(self) -> int:
        """How many of an arm's rewards a family that needs them singly must keep."""
        bandit = self.bandit
        plain = self.tape is None and self.batch == 1 and not self.drawn
        if not (self.leap and plain) or (bandit.gaps <= 0).sum() > bandit.plays:
            return self.horizon
        gap = bandit.gaps.min(where=bandit.gaps > 0, initial=math.inf)
        return int(min(bandit.family.decisive(gap), self.horizon))

    @cached_property
    def room(self) -> int:
        """How many numbers the family keeps for each arm."""
        family = self.layout.family
        mixture = self.policy.uses_mixture(self.setting.family)
        room = family.room(mixture, self._kept if mixture else self.horizon)
        if room:
            what = f"keeping every reward, as {self.policy.name} must on {family!r},"
            checks.fits(what, self.bandit.arms * room, "shorten the horizon")
        return room + (self.tape is not None)

    @cached_property
    def opening(self) -> int:
        """The rounds before any leap."""
        if self.batch > 1 or not self.opens:
            return 0
        rounds = self.policy.opening(self.bandit, self.horizon, self.leap)
        return int(min(rounds, self.horizon))

    def glides_from(self, layout: worlds.Layout) -> int:
        """The first round at which any of the layout's runs may try a glide."""
        bandit, laws = self.bandit, layout.laws
        able = self.leap and bandit.allowed_means is None
        able &= bandit.plays == self.batch == 1 and 1 < bandit.arms <= glides.ARMS
        if not able or self.room > glides.ROOM or laws["rise"][0] == math.inf:
            return NEVER
        return max(self.opening + 1, int(layout.roles["steady"].min()))

    @property
    def together(self) -> bool:
        """Whether the runs play their opening side by side."""
        return self.opening > 0

    @property
    def draw(self) -> Kernel:
        """What pays the rewards."""
        family = self.layout.family
        if self.tape is None:
            return family.kernel("draw")
        return worlds.tape_reader(family.kernel("observe"))

    @property
    def stride(self) -> Kernel | None:
        """What pays many rewards, if `draw` does not."""
        return self.layout.family.kernels.stride if self.tape is None else None

    def world(
        self, layout: worlds.Layout, glides_from: int = NEVER, wanted: bool = True
    ) -> World:
        """The truth, for the engine. See `jit.pointer` on ``wanted``."""
        costs = np.array(self.bandit.switching_cost, ndmin=2)
        plan = {
            "key": seed_key(self.seed),
            "horizon": self.horizon,
            "opening": self.opening,
            "together": self.together,
            "leaps": self.leap,
            "glides_from": glides_from,
            "singly": self.singly if self.tape is None else math.inf,
            "batch": self.batch,
            "twins": self.has_twins,
            "paired": math.inf if self.policy.strands else max(self.horizon / 4, 64),
            "costly": np.count_nonzero(costs) > 0,
            "squares": not self.leap and bool(self.policy.why_no_leap(self.setting)),
            "drawn": self.drawn is not None,
        }
        record = np.array([tuple(plan[name] for name in PLAN.names or ())], PLAN)
        draws = pointers(self.draw, self.stride, wanted, wanted and self.leap)
        return World(*draws, layout.laws, layout.numbers, costs, record)

    def stack(self, width: int) -> Stack:
        """Room for so many runs."""
        tallies = self.layout.family.tallies * self.has_twins
        sizes = self.bandit.arms, self.bandit.plays, self.room
        return new_stack(width, *sizes, tallies)

    def raise_fault(self, stack: Stack, memory: Memory) -> None:
        """Raise what stopped a run of the stack, if anything did."""
        for lane in stack.ledger["fault"].nonzero()[0]:
            fault, j, t = stack.ledger[["fault", "culprit", "t"]][lane].tolist()
            if fault != NAN_REWARD:
                arm = stack.arms[lane, j if fault == NAN_SCORE else 0]
                raise rule_error(self.policy, memory, fault, j, arm, t)
            label = checks.shown(self.bandit.labels[j])
            if self.tape is None:
                spent = stack.arms["pulls"][lane, j] > self._kept
                raise ValueError(
                    f"a run needed all the rewards of arm {label}, and leaps keep only "
                    f'{self._kept:,}: use engine="step"'
                    if spent
                    else f"{self.bandit.family!r} drew NaN for arm {label}"
                )
            raise ValueError(
                f"tape must last the run, but the {len(self.tape[j])} rewards of arm "
                f"{label} ran out"
            )
        if (error := memory.error()) is not None:
            raise error
