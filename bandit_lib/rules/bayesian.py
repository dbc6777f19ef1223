"""What the rules that score each arm by its conjugate posterior share."""

from __future__ import annotations

from dataclasses import dataclass

from ..families.posteriors import Pair, pair
from .base import Policy


@dataclass(frozen=True)
class PosteriorRule(Policy):
    """A rule with a ``prior`` on each mean; None is the family's default."""

    prior: Pair | None = None

    no_leap, no_exact, leaps_late, strands = "", "", True, False

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", pair(self.prior))

    @property
    def shift_free(self) -> bool:  # type: ignore[override]
        return self.prior is None
