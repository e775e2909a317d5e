"""Choose a program's forecasts and actuals among the captures of its first run.

All that it scores is tested. Failing that, it is what it writes, plots or leaves in a variable.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hindcheck._util.errors import AuditError
from hindcheck._util.wording import listing
from hindcheck.probe.forecasts import periods
from hindcheck.probe.forecasts.candidates import Candidate, Value, values_of
from hindcheck.probe.forecasts.columns import are_alike, sort_columns
from hindcheck.probe.forecasts.likeness import distinct, shape_of, twin_of
from hindcheck.probe.forecasts.matching import is_discrete
from hindcheck.probe.forecasts.placing import FEWEST_ROWS, LATE, Placer, TimedOutput, doubted
from hindcheck.probe.forecasts.scored import BASELINE, scored_pairs
from hindcheck.probe.forecasts.stated import rounds_to
from hindcheck.probe.forecasts.timing import UndatedError
from hindcheck.probe.forecasts.unscored import Unscored
from hindcheck.probe.inside.records import Captures

OVERLOOKED = (
    "The forecasts that could be probed show no leak, but the program also scores {}, which could "
    "not be placed in time. Name the forecasts that matter with --forecast EXPR, and their actuals "
    "with --actual EXPR."
)
_MOST_LISTED = 12  # candidates in a message, which has to be read
_FAR_MORE = 1.5  # times the rows of the test set, which only training rows are
_MOST_COMPARED = 200  # scored outputs that an unscored one is compared with


@dataclass(frozen=True)
class Discovery:
    """One search for a program's forecasts."""

    placer: Placer
    unscored: Unscored

    def chosen(self, expressions: Sequence[str]) -> list[TimedOutput]:
        """Those that the user named, or else what the probed function returned."""
        named = list(values_of(self.placer.captures, "expression"))
        files = list(values_of(self.placer.captures, "file"))
        values = (
            [each for each in named if each.text in expressions]
            or [each for each in files if each.text.endswith(tuple(expressions))]
            or list(values_of(self.placer.captures, "returned"))
        )
        return _numbered([self._chosen(value) for value in values])

    @cached_property
    def scored(self) -> list[TimedOutput]:
        """The models that the program scores, and any others that go with them."""
        sure = []
        for pair in scored_pairs(self.placer.captures, self.placer.roles):
            if pair.ruled_out:
                self.placer.skipped[pair.candidate] = pair.ruled_out
            if pair.ruled_out == BASELINE or not (pair.ruled_out or pair.candidate.is_sure):
                self.placer.reserves.append(pair.candidate)
            elif not pair.ruled_out:
                sure.append(pair.candidate)
        found = distinct(self.placer.models(self.placer.placed(sure)))
        found += [] if self.placer.lost_scores or not found else list(self._beside(found))
        found = self.placer.held_out(found)
        return _numbered([*found, *self._behind_classes(found)])

    @cached_property
    def others(self) -> list[TimedOutput]:
        """For a program that scores no model."""
        unsure = [each for each in self.placer.reserves if not each.is_sure]
        ways = [
            self.unscored.files,
            lambda: unsure,
            self.unscored.variables,
            self.unscored.predicted,
        ]
        doubtful: list[TimedOutput] = []
        for way in ways[1:2] if self.placer.lost_scores else ways:
            placed = map(self._from_the_test, self.placer.placed(way()))
            found = self.placer.held_out(distinct(self.placer.models(placed)))
            if sure := [each for each in found if each.candidate.is_sure]:
                return _numbered(self._if_of_one_period(sure))
            doubtful = distinct([*doubtful, *found])
        late = [each for each in doubtful if not self.placer.starts_early(each)]
        if len(late) == 1 and not self.overlooked([]):
            return late
        found = [doubted(each) for each in late or doubtful]
        reserves = self.placer.placed(self.placer.reserves)
        return _numbered(found or distinct(self.placer.held_out(list(reserves))))

    def refusal(self) -> AuditError:
        """Why there are no forecasts."""
        if not self.placer.skipped:
            return AuditError(
                "Found no forecasts: nothing was scored, predicted, or left beside a stretch of "
                "the data. Name them with --forecast EXPR."
            )
        return AuditError(
            "Cannot tell which are the forecasts. Name them with --forecast EXPR, and if they have "
            "no dates, their actuals with --actual EXPR. "
            f"Candidates: {listing(self.placer.reasons([]), _MOST_LISTED)}."
        )

    def is_of_a_model(self, timed: TimedOutput) -> bool:
        """Whether it is surely no figure of a trading strategy, such as a drawdown."""
        if self.placer.roles.predictions.find(timed.output.values[:, 0]):
            return True
        scoring = self.placer.capture_of(timed.candidate).scoring
        is_error = scoring == "formula" and timed.timing.actuals is not None
        return timed.candidate.scored and (is_error or scoring in ("backtest", "measure"))

    def formulas_besides(self, models: Sequence[TimedOutput]) -> list[Candidate]:
        """The other hand-written scores, placed in time or not. Some are a strategy's figures."""
        known = {each.candidate.forecast for each in models}
        placed = (each.candidate for each in self.scored if each.candidate.scored)
        return [
            each
            for each in (*placed, *(candidate for candidate, _ in self.placer.unplaced))
            if each.forecast not in known and self.placer.capture_of(each).scoring == "formula"
        ]

    def differs_in(self, candidate: Candidate, captures: Captures) -> bool:
        """Whether another run has other values on either side of a score."""
        old = self.placer.read(candidate, self.placer.captures)
        if (new := candidate.read(captures, self.placer.finder.history)) is None:
            return True
        moved = old.actuals_changed_in(new)
        return bool(old.changed_in(new).any() or moved is None or moved.any())

    def overlooked(
        self, found: Sequence[TimedOutput], figures: Collection[Candidate] = ()
    ) -> list[str]:
        """The scored forecasts that could not be placed in time, and are not training rows.

        `figures` are those that turned out to be a strategy's.
        """
        most = _FAR_MORE * max((len(each.output.values) for each in found), default=np.inf)
        shapes = {shape_of(each.output) for each in found}
        names = (
            candidate.text
            for candidate, output in self.placer.unplaced
            if FEWEST_ROWS <= len(output.values) / len(candidate.forecast.calls) < most
            and np.nanstd(output.values) > 0
            and shape_of(output) not in shapes
            and candidate not in figures
        )
        return list(dict.fromkeys(names))

    def unless_excused(
        self, found: Sequence[TimedOutput], figures: Collection[Candidate]
    ) -> Sequence[TimedOutput]:
        """A score of training rows convicts nothing while one that is unplaced may be the test."""
        if not (overlooked := self.overlooked(found, figures)):
            return found
        question = OVERLOOKED.format(listing(overlooked))
        return [
            replace(each, timing=replace(each.timing, question=question))
            if self.placer.starts_early(each) and each.end < LATE * self.placer.finder.history.last
            else each
            for each in found
        ]

    def _chosen(self, value: Value) -> TimedOutput:
        columns = sort_columns(value, self.placer.roles)
        candidate = Candidate(value.text, value.address, columns=columns.forecasts)
        if actuals := self.unscored.stated_actuals(value):
            candidate = candidate.against(actuals)
        elif self.unscored.actual:
            raise AuditError(f"{self.unscored.actual} and {value.text} differ in length.")
        elif columns.actual:
            candidate = candidate.against(value.column(columns.actual), columns.actual_is_guessed)
        elif candidate.kind != "returned":
            candidate = self._as_it_is_scored(candidate, value)
        try:
            return self._from_the_test(self.placer.timed(candidate))
        except UndatedError as error:
            if not (self.placer.finder.dated_by or candidate.kind == "returned"):
                first = "Name the actuals with --actual EXPR"
                if actuals:
                    first = "Name a series or table of them that has dates"
                raise AuditError(
                    f"{candidate.name} {error}. {first}, or give --dated-by if there is one "
                    "forecast for each date, and the last belongs to the last row of the data."
                ) from error
        output = self.placer.read(candidate, self.placer.captures)
        return TimedOutput(
            candidate, output, self.placer.finder.by_place(output, self.placer.rerun_of(candidate))
        )

    def _as_it_is_scored(self, candidate: Candidate, value: Value) -> Candidate:
        """With the actuals that the program scores these very numbers against, if it does."""
        for pair in scored_pairs(self.placer.captures, self.placer.roles):
            other = pair.candidate
            scored = self.placer.read(other, self.placer.captures).values[:, 0]
            if len(scored) == value.rows and are_alike(scored, value.numbers):
                return replace(candidate, actual=other.actual, actual_text=other.actual_text)
        return self.unscored.paired(candidate, value)

    def _from_the_test(self, timed: TimedOutput) -> TimedOutput:
        """A model's forecasts that nothing scores may begin with fitted values."""
        is_stated = timed.candidate.scored or timed.output.origins is not None
        if is_stated or not (timed.candidate.is_sure and self.placer.starts_early(timed)):
            return timed
        history, start = self.placer.finder.history, self.unscored.test_start(len(timed.origins))
        if start is None or not ((start <= timed.origins) & (timed.origins < history.last)).any():
            return timed
        return replace(timed, timing=timed.timing.since(start - 1, history))

    def _beside(self, scored: list[TimedOutput]) -> Iterator[TimedOutput]:
        """Unscored forecasts of later rows, or of the same rows by another model."""
        shapes = {shape_of(each.output) for each in scored}
        end = max(each.end for each in scored)
        are_fitted = all(map(self.placer.starts_early, scored))
        is_last = end >= LATE * self.placer.finder.history.last and not are_fitted
        latest = sorted(scored, key=lambda each: each.origins.max())[-_MOST_COMPARED:]
        left, rest = self.unscored.series() if is_last else self.unscored.variables(), []
        for candidate in (*self.unscored.files(), *left):
            output = self.placer.read(candidate, self.placer.captures)
            if shape_of(output) in shapes:
                continue
            shapes.add(shape_of(output))
            if twin := twin_of(output, latest):
                candidate = replace(
                    candidate, actual=twin.candidate.actual, actual_is_guessed=False
                )
                output = self.placer.read(candidate, self.placer.captures)
                yield doubted(TimedOutput(candidate, output, twin.timing))
            elif candidate.is_sure if candidate.kind == "file" else not is_last:
                rest.append(candidate)
        later = [
            each
            for each in self.placer.models(self.placer.placed(rest))
            if each.timing.actuals or _has_own_actuals(each)
            # An undated file as long as the test period may as well hold what comes after it.
            if each.output.times is not None or not is_last or _has_own_actuals(each)
            if each.origins.min() >= end - 1 - np.ptp(each.origins) // periods.OVERLAP_PARTS
            or (each.candidate.kind == "file" and not are_fitted)
            if not self.placer.starts_early(each)
        ]
        sure = [each for each in later if each.candidate.is_sure]
        yield from sure or (later if len(later) == 1 else map(doubted, later))

    def _if_of_one_period(self, found: list[TimedOutput]) -> list[TimedOutput]:
        """Unscored values are in doubt if they may be fitted, or be of what follows the data."""
        undated = {each.output.group for each in found if each.output.times is None}

        def is_in_doubt(each: TimedOutput) -> bool:
            may_follow = each.output.group in undated and len(undated) > 1
            is_declared = each.candidate.kind == "file" and _has_own_actuals(each)
            return may_follow or (self.placer.starts_early(each) and not is_declared)

        return [doubted(each) if is_in_doubt(each) else each for each in found]

    def _behind_classes(self, found: Sequence[TimedOutput]) -> Iterator[TimedOutput]:
        """The numbers that were rounded to classes. A small leak moves them and flips no class."""
        classes = [each for each in found[-_MOST_COMPARED:] if is_discrete(each.output.values)]
        values = (
            *values_of(self.placer.captures, "predicted"),
            *values_of(self.placer.captures, "variable"),
        )
        for value in values if classes else ():
            column, numbers = list(value.sheet["columns"].items())[-1]
            for each in classes:
                if numbers.dtype.kind == "f" and rounds_to(numbers, each.output.values[:, 0]):
                    candidate = Candidate(
                        value.text, value.address, each.candidate.actual, (column,)
                    )
                    classes.remove(each)
                    yield TimedOutput(
                        candidate, self.placer.read(candidate, self.placer.captures), each.timing
                    )
                    break


def _numbered(found: Sequence[TimedOutput]) -> list[TimedOutput]:
    """With distinct names."""
    seen, numbered = Counter[str](), []
    for each in found:
        seen[each.candidate.text] += 1
        candidate = replace(each.candidate, number=seen[each.candidate.text])
        numbered.append(
            TimedOutput(candidate, replace(each.output, name=candidate.name), each.timing)
        )
    return numbered


def _has_own_actuals(timed: TimedOutput) -> bool:
    actual = timed.candidate.actual
    return actual is not None and actual.point == timed.candidate.forecast.point
