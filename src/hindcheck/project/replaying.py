"""Spend a budget of runs on the honest score of a pipeline, and on what each leak is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from hindcheck import stats
from hindcheck._util.arrays import Floats, Ints, evenly
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count
from hindcheck.core.findings import Status
from hindcheck.core.forecasts import Forecasts
from hindcheck.probe import ProbeResult
from hindcheck.probe.blame.causes import OF_TRAINING
from hindcheck.probe.blame.plugs import plugged
from hindcheck.probe.honest import Replay, Replayed, summed_over, usable_origins
from hindcheck.probe.inside.picks import FEWEST_VARIANTS
from hindcheck.probe.options import SearchOptions
from hindcheck.probe.runner import Runner
from hindcheck.project.captured import PipelineModel
from hindcheck.readers.options import CheckOptions
from hindcheck.rules.auditing import Audit, audit
from hindcheck.rules.honest import figure, main_measure
from hindcheck.scoring.honest import HonestScore, Worth, difference, row_losses, worths
from hindcheck.scoring.kinds.positions import Positions
from hindcheck.scoring.kinds.prices import Prices
from hindcheck.scoring.scores import Scored
from hindcheck.scoring.trades import DEFAULT_COST

ORIGINS = 60
"""Fewer leave a relative MAE uncertain by more than most leaks are worth."""
CONSECUTIVE_ORIGINS = 120
"""For positions: half a year of days, on which a Sharpe ratio still has an error of 1.5."""
FIRST_ORIGINS = 20
"""These are enough to show that the leaks change nothing."""
ORIGINS_FOR_WORTH = 30
MOST_LOST = 0.5
"""With more of the replays lost than this, the rest are no fair sample."""
MOST_POSITIONS_LOST = 0.05
"""Likewise. Each gap may hide a trade, and so its cost."""
_A_COPY = 0.1  # of a typical move: forecasts that near the last value are that value
_ROUNDING = 1e-6  # of a forecast in single precision
OF_SAMPLED_ORIGINS = ("skill", "direction")
OF_HONEST_FORECASTS = (*OF_SAMPLED_ORIGINS, "trading")


def rules_of_skill(forecasts: Sequence[Forecasts], options: CheckOptions) -> Audit:
    return audit(
        forecasts,
        test=options.test,
        loss=options.loss,
        rules=OF_HONEST_FORECASTS,
        cost=cost_of(options),
    )


def cost_of(options: CheckOptions) -> float:
    return DEFAULT_COST if options.cost is None else options.cost


def _flattered_by_choice(variants: Sequence[Scored]) -> str:
    """The variants come with the best first."""
    words = (
        "No forecast looks ahead, but the best of a search on the test period is flattered by that "
        "choice, which no replay undoes."
    )
    if len(variants) < FEWEST_VARIANTS:
        return words
    best, usual = (main_measure(each) for each in (variants[0], variants[len(variants) // 2]))
    return (
        f"{words} The best of {len(variants):,} has the {best.title} {figure(best, best.value)}, "
        f"and the middle one {figure(usual, usual.value)}."
    )


def _only_copies(scored: Scored, model: PipelineModel, replayed: Replayed) -> bool:
    """Whether its forecasts are the last value. For a traded price, that is as good as any."""
    if not scored.quantity.is_level or isinstance(scored.quantity, Prices):
        return False
    point, sample = model.in_order(replayed.point), model.forecasts.sample
    if not (rows := np.isfinite(point + sample.move)).any():
        return False
    away = np.abs(point - sample.last)[rows].mean()
    return bool(away < _A_COPY * np.abs(sample.move[rows]).mean())


@dataclass
class Replays:
    """The replays of one pipeline. `models` has each with its reported score, the best first."""

    runner: Runner
    models: Mapping[PipelineModel, Scored]
    result: ProbeResult
    search: SearchOptions
    options: CheckOptions
    budget: int
    origins: int | None
    progress: bool
    runs: int = 0
    missing: dict[PipelineModel, str] = field(default_factory=dict)
    """Why a model has no honest score, as a sentence."""

    def scores(self) -> list[HonestScore]:
        """Of each model for which one could be measured."""
        try:
            first, rest = self._plan()
        except AuditError as error:
            self.missing = dict.fromkeys(self.models, str(error))
            return []
        replay = self._replay(())
        self._extend(replay, first, "Replaying without the future")
        scores, tried = self._scores(replay, first), first
        is_hopeless = len(replay.failures) == len(first)
        is_settled = not self.missing and all(each.is_settled for each in scores.values())
        if len(rest) and not is_hopeless and not is_settled:
            self._extend(replay, rest, "Replaying more origins")
            tried = np.concatenate([first, rest])
            scores = self._scores(replay, tried)
        ranked = self._worths(scores, replay, np.sort(tried))
        return [replace(score, worths=ranked[model]) for model, score in scores.items()]

    def _replay(self, let_in: Sequence[int]) -> Replay:
        """With those leaks as they are on the real data, and the future held for all else."""
        plugs = [
            (leak.plug or ()) if place in let_in else leak.past_rows
            for place, leak in enumerate(self.result.leaks)
        ]
        models = [model.captured for model in self.models]
        return Replay(plugged(self.runner, plugs), models, self.search)

    @property
    def _leaks(self) -> int:
        """How many share the gap. Those that an unfinished search may have left count as one."""
        return len(self.result.leaks) + (not self.result.no_more_leaks)

    @property
    def _is_strategy(self) -> bool:
        return any(isinstance(scored.quantity, Positions) for scored in self.models.values())

    @cached_property
    def _sums_events(self) -> bool:
        return bool(summed_over(next(iter(self.models)).captured))

    def _plan(self) -> tuple[Ints, Ints]:
        """The origins to start with, and those to add unless the first settle it."""
        leaks = self.result.leaks
        if self.result.no_more_leaks and all(each.is_choice and not each.plug for each in leaks):
            raise AuditError(_flattered_by_choice(list(self.models.values())))
        sources = {
            each.captured.units and each.captured.units.series.source for each in self.models
        }
        names = {source[0] for source in sources if source}
        tables = [each for each in self.runner.history.tables if each.name in names or not names]
        are_events = all(each.holds_events and not each.is_list for each in tables)
        if are_events and not self._sums_events:
            raise AuditError(
                f"The rows of {tables[0].name} are events, whose number cannot be held still."
            )
        origins = usable_origins([model.captured for model in self.models])
        least = stats.MIN_INDEPENDENT_ORIGINS
        if any(leak.past_rows for leak in self.result.leaks):
            # Shuffled test rows lie all through the data, and early ones have little to train on.
            origins = origins[-max(len(origins) // 2, FIRST_ORIGINS) :]
        if not len(origins):
            raise AuditError(
                "The forecasts are on a scale of the program's own, and no origin has earlier "
                "ones beside it from which to tell that scale in another run."
            )
        if self.budget < min(least, len(origins)):
            raise AuditError(
                f"The budget left {count(max(self.budget, 0), 'run')} for it, and it takes {least}."
            )
        usual = CONSECUTIVE_ORIGINS if self._is_strategy else ORIGINS
        most = min(self.origins or usual, self.budget)
        if self._is_strategy:  # Costs come of the change from one position to the next.
            return origins[-most:], origins[:0]
        chosen = np.unique(origins[evenly(len(origins), most)])
        first = chosen if self.origins else np.unique(chosen[evenly(len(chosen), FIRST_ORIGINS)])
        return first, np.setdiff1d(chosen, first)

    def _extend(self, replay: Replay, origins: Ints, label: str) -> None:
        self.runs += len(origins)
        replay.extend(origins.tolist(), label if self.progress else None)

    def _scores(self, replay: Replay, tried: Ints) -> dict[PipelineModel, HonestScore]:
        self.missing, pairs = {}, {}
        for model in self.models:
            replayed = replay.results[model.captured]
            if why := self._unfit(model, replayed, tried, replay.failures):
                self.missing[model] = why
            else:
                pairs[model] = self._on_common_rows(model, replayed, [replayed.point])
        if not pairs:
            return {}
        reported = rules_of_skill([model.forecasts for model in pairs], self.options)
        same, honest = (
            rules_of_skill([pair[side] for pair in pairs.values()], self.options) for side in (0, 1)
        )
        scored = {each.whole: each for each in (*same.scored, *honest.scored)}
        scores = {}
        for model, (before, after) in pairs.items():
            if before not in scored or after not in scored:
                self.missing[model] = "No replayed row has a baseline."
                continue
            name, like = model.forecasts.model, scored[after]
            losses = [row_losses(each, like, cost_of(self.options)) for each in (after, before)]
            # Trades are only costed on origins that follow one another.
            origins = self.models[model].task.pooled.origins
            places = np.searchsorted(origins, like.task.pooled.origins)
            rules = OF_HONEST_FORECASTS if (np.diff(places) == 1).all() else OF_SAMPLED_ORIGINS
            scores[model] = HonestScore(
                self.models[model],
                scored[before],
                like,
                [f for f in honest.findings if f.subject == name and f.rule in rules],
                any(each.status is Status.PASS for each in reported.of("skill", name)),
                difference(losses[0] - losses[1], like, self.models[model]),
                doubt=self._doubt(np.allclose(before.point, after.point, rtol=_ROUNDING, atol=0)),
            )
        return scores

    def _doubt(self, is_unchanged: bool) -> str:
        """Why a leak may have outlasted the replay, if one may."""
        if self.runner.obstacles:
            return f"The probe could not have passed it anyway: {self.runner.obstacles[0]}"
        if self._sums_events:
            return "Holding the sums still does not hide how many events there are later."
        tables = self.runner.history.tables
        has_gaps = any(np.isnan(each).any() for table in tables for each in table.columns.values())
        if is_unchanged and (has_gaps or any(t.is_ragged or t.holds_events for t in tables)):
            return (
                "No replayed forecast changed. The leak may lie in which rows or values exist "
                "later, which holding them still does not hide."
            )
        return ""

    def _unfit(
        self, model: PipelineModel, replayed: Replayed, tried: Ints, failures: Sequence[str]
    ) -> str:
        """Why these replays give no honest score, if they do not."""
        origins, kept = model.captured.origins, np.isfinite(replayed.point)
        asked, got = (len(np.intersect1d(each, tried)) for each in (origins, origins[kept]))
        if not asked:
            return "None of the replayed origins is one of its own."
        is_strategy = isinstance(self.models[model].quantity, Positions)
        if got < (1 - (MOST_POSITIONS_LOST if is_strategy else MOST_LOST)) * asked:
            why = failures[0] if failures else "it forecast other rows, or none"
            return f"With the future held still, {why}, at {asked - got} of {asked} origins."
        real = model.captured.rows["actual"].to_numpy()[kept]
        if np.ptp(real) and np.allclose(replayed.actual[kept], real):
            return "Holding the data still left the actuals as they were, so the future is there."
        if self.result.trains_on_held_rows and _only_copies(self.models[model], model, replayed):
            return (
                "It trains on later rows. With those held still it learns only to copy the last "
                "value, which says nothing of what it would do without them."
            )
        return ""

    def _worths(
        self, scores: Mapping[PipelineModel, HonestScore], replay: Replay, tried: Ints
    ) -> dict[PipelineModel, list[Worth]]:
        """Leave the leaks in again one by one."""
        everything = range(self._leaks)
        together = {model: [Worth(everything, each.gap, 1)] for model, each in scores.items()}
        order = self._order
        plugs = [self.result.leaks[n].plug for n in order[: len(self.result.leaks)]]
        steps = [n for n in everything[1:] if all(plugs[:n])]
        if not steps or not any(
            each.gap.is_clear and each.gap.size > 0 for each in scores.values()
        ):
            return together
        most = min(ORIGINS_FOR_WORTH, (self.budget - self.runs) // len(steps))
        if most < stats.MIN_INDEPENDENT_ORIGINS:
            return together
        origins = tried[-most:] if self._is_strategy else np.unique(tried[evenly(len(tried), most)])
        replays = {0: replay}
        for n in steps:
            replays[n] = self._replay(order[:n])
            self._extend(replays[n], origins, f"Weighing leak {n} of {len(plugs)}")
        return {
            model: (each.gap.is_clear and self._ranked(model, replays)) or together[model]
            for model, each in scores.items()
        }

    @cached_property
    def _starts(self) -> list[float]:
        """Where each leak comes in the program."""
        events = {event.key: n for n, event in enumerate(self.runner.control.trace)}
        plugs = (leak.plug or () for leak in self.result.leaks)
        return [min((events.get(each.event, np.inf) for each in p), default=np.inf) for p in plugs]

    @cached_property
    def _order(self) -> list[int]:
        """The leaks as they are let in: scales, then training rows, then what a forecast is shown.

        Real training rows fit only the real scale. And a feature's leak shows its worth only in a
        model that was trained on real rows, not on the flat ones of a held future.
        """

        def turn(place: int) -> tuple[bool, bool, bool, float]:
            leak = self.result.leaks[place]
            is_scale = any(each.rescales for each in leak.plug or ())
            return not leak.plug, not is_scale, leak.cause not in OF_TRAINING, self._starts[place]

        found = len(self.result.leaks)
        return [*sorted(range(found), key=turn), *range(found, self._leaks)]

    def _is_let_in_already(self, turn: int, before: Floats, after: Floats) -> bool:
        """Whether a leak changes nothing, and came in with the values of a later statement."""
        starts = [
            self._starts[place] for place in self._order[: turn + 1] if place < len(self._starts)
        ]
        is_upstream = turn < len(self._starts) and starts[turn] < max(starts)
        return is_upstream and np.allclose(before, after, rtol=_ROUNDING, atol=0)

    def _ranked(self, model: PipelineModel, replays: Mapping[int, Replay]) -> list[Worth]:
        origins = model.captured.origins
        points = {
            n: point
            for n, replay in replays.items()
            if len(np.unique(origins[np.isfinite(point := replay.results[model.captured].point)]))
            >= stats.MIN_INDEPENDENT_ORIGINS
        }
        if len(points) <= 1 or 0 not in points:
            return []
        replayed = replays[0].results[model.captured]
        reported, *others = self._on_common_rows(model, replayed, list(points.values()))
        if not (scored := rules_of_skill([reported], self.options).scored):
            return []
        models = dict(zip([*points, self._leaks], [*others, reported], strict=True))
        for start, end in pairwise(list(models)):
            if self._is_let_in_already(start, models[start].point, models[end].point):
                del models[start]
        cost = cost_of(self.options)
        losses = {n: row_losses(each, scored[0], cost) for n, each in models.items()}
        return worths(losses, self._order, scored[0])

    def _on_common_rows(
        self, model: PipelineModel, replayed: Replayed, points: Sequence[Floats]
    ) -> list[Forecasts]:
        """The reported forecasts and each of `points`, on the rows that they all have."""
        ordered = [model.in_order(each) for each in points]
        rows = np.asarray(np.isfinite(ordered).all(axis=0))
        reported = model.forecasts.take(rows)
        sample = replace(reported.sample, baseline=self.models[model].task.baseline.name)
        if not model.captured.units and self.models[model].quantity.is_level:
            # Actuals that are smoothed over the future would lend it to the baseline too.
            sample = replace(sample, last=model.in_order(replayed.last)[rows])
        reported = replace(reported, sample=sample, quantiles={})
        return [reported, *(replace(reported, point=each[rows]) for each in ordered)]
