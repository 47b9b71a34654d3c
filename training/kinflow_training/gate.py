"""The rules by which a new version may replace the one that is serving. Both sides answer the same cases."""

from dataclasses import dataclass

import numpy as np

from kinflow_streams.arrays import Floats
from kinflow_training.cards import TRIVIAL_GUESS, Check

LEAST_CASES = 30  # fewer tell nothing, and block nothing
# A new version counts as worse only beyond both. Otherwise a champion that was lucky once would never be replaced.
_STANDARD_ERRORS, _SHARE_OF_CHAMPIONS = 2.0, 0.02


@dataclass(frozen=True)
class Measure:
    """Its methods take a figure for each case. One that is not a number fails the check.

    >>> loss, champions = Measure("loss", is_loss=True), np.full(100, 0.5)
    >>> [loss.against_champion("v1", champions + more, champions).passed for more in (0.005, 0.05)]
    [True, False]
    """

    name: str
    is_loss: bool

    def against_trivial_guess(self, own: Floats, guess: Floats) -> Check:
        if len(own) < LEAST_CASES:
            return Check(self.name, TRIVIAL_GUESS, len(own), None, None, True)
        return self._check(TRIVIAL_GUESS, own, guess, self._shortfall(own, guess).mean() < 0)

    def against_champion(self, champion: str, own: Floats, champions: Floats) -> Check:
        if len(own) < LEAST_CASES:
            return Check(self.name, champion, len(own), None, None, True)
        shortfall = self._shortfall(own, champions)
        noise = _STANDARD_ERRORS * shortfall.std(ddof=1) / len(own) ** 0.5
        allowed = max(noise, _SHARE_OF_CHAMPIONS * champions.mean())
        return self._check(champion, own, champions, shortfall.mean() <= allowed)

    def _shortfall(self, own: Floats, rivals: Floats) -> Floats:
        return np.asarray(own - rivals if self.is_loss else rivals - own)

    def _check(self, rival: str, own: Floats, rivals: Floats, passed: bool | np.bool_) -> Check:
        return Check(self.name, rival, len(own), float(own.mean()), float(rivals.mean()), bool(passed))
