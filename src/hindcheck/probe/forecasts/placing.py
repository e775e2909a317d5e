"""Place candidates in time, and keep the reason for each that is left out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hindcheck._util.arrays import Ints
from hindcheck._util.errors import AuditError
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.forecasts import periods
from hindcheck.probe.forecasts.candidates import Candidate
from hindcheck.probe.forecasts.origins import OriginFinder
from hindcheck.probe.forecasts.outputs import NoForecastsError, Output
from hindcheck.probe.forecasts.roles import Roles
from hindcheck.probe.forecasts.scored import BASELINE
from hindcheck.probe.forecasts.stated import LabelShifts, Stated
from hindcheck.probe.forecasts.timing import OutputTiming, UndatedError
from hindcheck.probe.inside.records import Capture, Captures

FEWEST_ROWS = 5
"""Fewer are a summary."""
LATE = 0.9
"""The share of the steps before which a score that ends may be of validation rows."""
_BEFORE_THE_TEST = "begins before the test period, as training and validation rows do"
_MAY_BE_NO_FORECAST = (
    "{text} depends on later data, but nothing shows that the program takes it for a forecast of "
    "those rows. Name the forecasts with --forecast EXPR: {text} itself, if it is one, and then "
    "give --start if its early rows are only fitted values."
)
_ONLY_IN_SAMPLE = (
    "{text} is scored on rows that its model may have been fitted on, and only other kinds of "
    "model are scored on later rows. Score it on the test period too. If it is no result, name "
    "those that are with --forecast EXPR."
)


@dataclass(frozen=True)
class TimedOutput:
    """A candidate, its values in the first run, and when they were made."""

    candidate: Candidate
    output: Output
    timing: OutputTiming

    @property
    def name(self) -> str:
        return self.candidate.name

    @cached_property
    def origins(self) -> Ints:
        """Of the rows that hold a forecast."""
        return self.timing.origins[np.isfinite(self.output.values).any(axis=1)]

    @property
    def end(self) -> int:
        """Its last target, or else its last origin."""
        return int((self.origins if self.timing.targets is None else self.timing.targets).max())


@dataclass
class Placer:
    """For the captures of the first run. `rerun` gives those of a run on altered data."""

    captures: Captures
    roles: Roles
    shifts: LabelShifts
    finder: OriginFinder
    rerun: Callable[[Alteration], Captures]
    lost_scores: bool = False
    """Whether a crash kept some scoring from running."""
    skipped: dict[Candidate, str] = field(default_factory=dict)
    unplaced: list[tuple[Candidate, Output]] = field(default_factory=list)
    reserves: list[Candidate] = field(default_factory=list)
    """Pairs that are tested only for want of anything better."""

    def timed(self, candidate: Candidate) -> TimedOutput:
        """Raises `AuditError` if nothing tells when it was made."""
        output, capture = self.read(candidate, self.captures), self.capture_of(candidate)
        made = None if capture.lead else self.roles.predictions.find(output.values[:, 0])
        shift = self.shifts.of(candidate.actual_text, capture.shifts)
        stated = Stated(made.lead if made else capture.lead, shift, self.shifts.least.values())
        timing = self.finder.timing(output, self.rerun_of(candidate), stated)
        if candidate.may_be_the_actual:
            question = (
                f"{candidate.text} moves with the data before {candidate.actual_text} does. That "
                "is a leak if it is the forecast, and right if it is the actual. Say which "
                "with --forecast EXPR and --actual EXPR."
            )
            timing = replace(timing, question=question)
        return TimedOutput(candidate, output, timing)

    def rerun_of(self, candidate: Candidate) -> Callable[[Alteration], Output]:
        return lambda alteration: self.read(candidate, self.rerun(alteration))

    def placed(self, candidates: Iterable[Candidate]) -> Iterator[TimedOutput]:
        """Those that can be placed in time, and were made before the data ends."""
        outputs = {}
        for candidate in candidates:
            with suppress(NoForecastsError):
                outputs[candidate] = self.read(candidate, self.captures)
        # The runs that placing takes are few, and the shortest output is likeliest to be the test.
        placed = {}
        for candidate in sorted(outputs, key=lambda each: len(outputs[each].values)):
            try:
                placed[candidate] = self.timed(candidate)
            except AuditError as error:
                self.skipped[candidate] = str(error).rstrip(".")
                if candidate.scored and candidate.is_sure:
                    self.unplaced.append((candidate, outputs[candidate]))
        for timed in (placed[each] for each in outputs if each in placed):
            if (timed.origins < self.finder.history.last).any() and not self._is_sequel(timed):
                yield timed
            else:
                self.skipped[timed.candidate] = "lies beyond the data"

    def _is_sequel(self, timed: TimedOutput) -> bool:
        """Whether it is made from the last rows, whose labels are still to come."""
        is_paired = timed.candidate.actual and not timed.candidate.actual_is_guessed
        is_as_long = len(timed.origins) in self.shifts.least.values()
        return is_as_long and not is_paired and timed.origins.max() >= self.finder.history.last

    def models(self, found: Iterable[TimedOutput]) -> list[TimedOutput]:
        """Without constants and copies of the past. Clearing one says nothing of a model."""
        models = []
        for each in found:
            values = each.output.values[:, 0]
            if self.roles.predictions.find(values) or each.output.values.shape[1] > 1:
                models.append(each)
                continue
            is_constant = not np.nanmax(values) > np.nanmin(values)
            if is_constant or self.finder.matcher.is_copy(values, each.timing.origins):
                self.skipped[each.candidate] = "a constant" if is_constant else BASELINE
                self.reserves += [each.candidate] * each.candidate.scored
            else:
                models.append(each)
        return models

    def held_out(self, found: list[TimedOutput]) -> list[TimedOutput]:
        """Those that forecast the test period, and not the rows before it."""
        last, kept = self.finder.history.last, []
        spans = [
            periods.Period(
                int(each.origins.min()),
                int(each.origins[each.origins < last].max()),
                each.output.group,
                each.timing.match and each.timing.match.identity,
                each.timing.question is None,
            )
            for each in found
        ]
        for each, span, first in zip(found, spans, periods.first_tested(spans, last), strict=True):
            if self.lost_scores and (span.end < LATE * last or self.starts_early(each)):
                self.skipped[each.candidate] = "may be of training rows, and later scores were lost"
            elif first is None and self._is_never_held_out(each, found):
                kept.append(doubted(each, _ONLY_IN_SAMPLE))
            elif first is None or (first > span.start and not each.candidate.scored):
                self.skipped[each.candidate] = _BEFORE_THE_TEST
            elif first > span.start:
                rest = replace(each, timing=each.timing.since(first, self.finder.history))
                # A formula over all rows may be a statistic of a last fit, and no claim.
                is_claimed = self.capture_of(each.candidate).scoring in ("backtest", "measure")
                kept.append(rest if is_claimed else doubted(rest))
            else:
                kept.append(each)
        return kept

    def _is_never_held_out(self, timed: TimedOutput, found: Sequence[TimedOutput]) -> bool:
        """Whether a model is scored from the data's start, and only other kinds of model later."""
        group = timed.output.group
        is_claimed = self.capture_of(timed.candidate).scoring in ("backtest", "measure")
        if not (timed.candidate.scored and is_claimed and self.starts_early(timed)):
            return False
        if len({each.origins.min() for each in found if each.output.group == group}) > 1:
            return False  # These are folds, which pick the model to test.
        model, middle = self.model_of(timed), np.median(timed.origins)
        later = (each for each in found if each.origins.min() > middle)
        return bool(model) and all(self.model_of(each) not in ("", model) for each in later)

    def model_of(self, timed: TimedOutput) -> str:
        """The class of the library's model that made it, if that is known."""
        made = self.roles.predictions.find(timed.output.values[:, 0])
        return self.capture_of(timed.candidate).model or (made.model if made else "")

    def reasons(self, found: Sequence[TimedOutput]) -> list[str]:
        """Each candidate that was left out, and why."""
        tested = {each.candidate.forecast for each in found}
        skipped = (item for item in self.skipped.items() if item[0].forecast not in tested)
        return list(dict.fromkeys(f"{candidate.text} ({reason})" for candidate, reason in skipped))

    def starts_early(self, timed: TimedOutput) -> bool:
        early = periods.EARLY_SHARE * self.finder.history.last
        return bool(len(timed.origins) and timed.origins.min() < early)

    def capture_of(self, candidate: Candidate) -> Capture:
        return self.captures[candidate.forecast.point, candidate.forecast.calls[0]]

    def read(self, candidate: Candidate, captures: Captures) -> Output:
        if (output := candidate.read(captures, self.finder.history)) is None:
            raise UndatedError("is not made on other data")
        return output


def doubted(timed: TimedOutput, question: str = _MAY_BE_NO_FORECAST) -> TimedOutput:
    """A leak in it is then only a question, which is about `{text}`."""
    question = question.format(text=timed.candidate.text)
    return replace(timed, timing=replace(timed.timing, question=question))
