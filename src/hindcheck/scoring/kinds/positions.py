"""Positions in a market, judged by what they earn against buy-and-hold."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import scipy

from hindcheck._util.arrays import Floats, share
from hindcheck.core.forecasts import Forecasts, Sample
from hindcheck.scoring.baselines import Baseline
from hindcheck.scoring.kinds.quantity import Measure, Quantity
from hindcheck.scoring.trades import Trades, as_fractions
from hindcheck.scoring.traits import Traits

if TYPE_CHECKING:
    from hindcheck.scoring.task import ScoringTask

SIDES = (-1, 0, 1)
BEST_HONEST_TIMING = 0.55
"""A good trader turns the right way for the coming bar about this often."""
IMPOSSIBLE_TIMING, BEYOND_CHANCE = 0.75, 0.001
"""Nobody does so this often, if it is beyond the good trader's luck at this p-value."""


class Positions(Quantity):
    """The forecast is a position, and the actual the return of the bar over which it is held."""

    name = "position"
    title = "positions"
    is_amount = False
    is_level = False

    @classmethod
    def recognise(cls, model: Forecasts) -> Self | None:
        sample, point = model.sample, model.point
        if sample.kind != "return" or sample.history.once(Traits).whole_numbers:
            return None
        # The first rows settle it for most models, and cost nothing.
        if not (np.isin(point[:100], SIDES).all() and np.isin(point, SIDES).all() and point.any()):
            return None
        evidence = "the forecasts are only long, flat or short, and the actuals are returns"
        return cls(evidence, is_traded=True, may_be_traded=True)

    @classmethod
    def stated(cls, model: Forecasts) -> Self:
        return cls(is_traded=True, may_be_traded=True)

    def baselines(self, sample: Sample) -> list[Baseline]:
        return [Baseline("buy-and-hold", "buy-and-hold", "", np.ones(len(sample)))]

    def weak_baselines(self, sample: Sample) -> Iterator[tuple[str, Floats]]:
        yield from ()

    def error(self, actual: Floats, point: Floats) -> Floats:
        return np.full(len(actual), np.nan)

    def own_losses(
        self, model: Forecasts, task: "ScoringTask", cost: float
    ) -> tuple[Floats, Floats]:
        """Scaled so that the mean excess loss is the Sharpe ratio given up to buy-and-hold."""
        returns, trades = as_fractions(task.sample), trades_of(model, task, cost)
        net = model.point * returns - cost * trades.traded
        given_up = returns / (trades.held.std() or 1) - net / (trades.net.std() or 1)
        return 1 + given_up * np.sqrt(trades.periods_a_year), np.ones(len(returns))

    def measures(self, model: Forecasts, task: "ScoringTask", cost: float) -> dict[str, Measure]:
        trades = trades_of(model, task, cost)
        net, gross, held = (trades.sharpe(r).ratio for r in (trades.net, trades.gross, trades.held))
        return {
            "sharpe": Measure("Sharpe ratio after costs", net, held, ".2f"),
            "sharpe_before_costs": Measure("Sharpe ratio before costs", gross, held, ".2f"),
        }


def trades_of(model: Forecasts, task: "ScoringTask", cost: float) -> Trades:
    return Trades(task, model.point, as_fractions(task.sample), cost)


class Foresight(NamedTuple):
    changes: int
    right: float
    """The share of the changes of position that go the way of their own bar's return."""


def knows_its_bar(model: Forecasts) -> Foresight | None:
    """How often the position turns with the return that it then earns, if nobody could do so.

    A signal worked out from a bar's close turns on that bar, however slow the signal is.
    """
    sample = model.sample
    turn = (model.point - sample.tracks.lagged(model.point, 1, np.nan)) * sample.actual
    rows = np.flatnonzero(np.nan_to_num(turn))
    right = share(turn[rows] > 0)
    if not right >= IMPOSSIBLE_TIMING:
        return None
    # Markets move together, so the turns of one date count as one.
    dates = len(np.unique(sample.target[rows]))
    by_luck = scipy.special.bdtrc(round(right * dates) - 1, dates, BEST_HONEST_TIMING)
    return Foresight(len(rows), right) if by_luck < BEYOND_CHANCE else None
