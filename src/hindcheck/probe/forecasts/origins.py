"""Work out when each forecast was made, and so which ones an alteration must leave alone.

Where the evidence leaves room, an origin is put later and never earlier. That can hide a leak of
a step or two from the probe, but it cannot raise a false alarm.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hindcheck._util.arrays import Ints, Mask
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.times import distinct
from hindcheck.probe.forecasts import ready_made
from hindcheck.probe.forecasts.counting import counted, counted_backwards, middle_cut
from hindcheck.probe.forecasts.matching import Match, Matcher, is_discrete
from hindcheck.probe.forecasts.outputs import Output
from hindcheck.probe.forecasts.stated import Stated
from hindcheck.probe.forecasts.timing import OutputTiming, UndatedError
from hindcheck.probe.inside.records import Lead
from hindcheck.probe.options import DatedBy

_LONGEST_LEAD = 400  # steps: a year of days, with room to spare
_SAME_TARGETS = 0.8  # the share of rows on which two matches must agree to be one reading
_SAME_LEAD = 0.9  # the share of rows that must lie that far ahead; holidays shift the rest
_FURTHEST_ROW_NUMBER = 2  # times the last row; a larger number is a made-up date

Rerun = Callable[[Alteration], Output]


@dataclass(frozen=True)
class OriginFinder:
    """Finds the timing of outputs. `horizon` and `dated_by` are what the user stated."""

    history: InputHistory
    matcher: Matcher
    horizon: int | None
    dated_by: DatedBy | None
    stated: Stated = field(default_factory=Stated)
    _cuts: list[int] = field(default_factory=list)
    """Those at which the data has been altered. A further output is tried at the same."""
    _dated_by_of_group: dict[Hashable, DatedBy] = field(default_factory=dict)
    """What the dates of each group of outputs proved to be, so that it takes two runs in all."""

    def timing(self, output: Output, rerun: Rerun, stated: Stated | None = None) -> OutputTiming:
        """Raises `UndatedError` if nothing tells it.

        `rerun` gives the same output on altered data. It is called where the values leave doubt.
        """
        finder = replace(self, stated=stated or Stated())
        if finder.stated.lead and not self.horizon and output.origins is None:
            one_step = replace(finder, horizon=1)._timing(output, rerun)
            return self._from_own_origins(one_step, finder.stated.lead)
        if output.origins is None and (width := _targets_in_a_row(output)) > 1:
            # A row of successive targets is one path if the horizon says so, or a label's shift.
            # A network that reads a window may also return a forecast for each step of it.
            horizon = self.horizon or (width if finder.stated.label_shift else 1)
            timing = replace(finder, horizon=max(horizon - width + 1, 1))._timing(output, rerun)
            return replace(timing, staggered=horizon < width)
        if output.origins is None and 1 < len(output.values) <= (self.horizon or 1):
            timing = replace(finder, horizon=1)._timing(output, rerun)
            if timing.origins_if_dated_by_target is None and self.dated_by != "origin":
                first = np.full_like(timing.origins, timing.origins.min())
                reason = "one path from one origin"
                return replace(timing, origins=first, reason=reason, counting=None, is_stated=True)
        return finder._timing(output, rerun)

    def by_dates(self, dates: Ints, dated_by: DatedBy | None) -> OutputTiming:
        """From the rows' own dates. With no `dated_by`, both readings are kept."""
        steps, ahead = self.history.steps(dates), self.horizon or 1
        if dated_by == "target":
            origins = self.history.steps_before(dates, ahead)
            reason = f"dated by target, {count(ahead, 'step')} ahead"
            return OutputTiming(origins, reason, targets=steps)
        if dated_by == "origin":
            stated = self.horizon or self.stated.label_shift
            return OutputTiming(
                steps, "dated by origin", targets=steps + stated if stated else None
            )
        by_target = self.by_dates(dates, "target").origins
        return OutputTiming(
            steps, "dated by origin or by target", origins_if_dated_by_target=by_target
        )

    def by_place(self, output: Output, rerun: Rerun) -> OutputTiming:
        """For undated forecasts that go with the rows of a panel, or the last of one series."""
        history, rows = self.history, len(output.values)
        if history.width == 1:
            if rows > len(history.timeline):
                raise AuditError(f"{output.name} has no dates, and more rows than the data has.")
            timing = self.by_dates(history.timeline[-rows:], self.dated_by)
            return replace(
                timing, reason=f"aligned with the last rows of the data, {timing.reason}"
            )
        table = max(history.tables, key=lambda each: len(each.series))
        places = np.arange(rows) if output.row_numbers is None else output.row_numbers
        is_renumbered = np.array_equal(places, np.arange(rows)) and rows != len(table.times)
        if not is_renumbered and 0 <= places.min() <= places.max() < len(table.times):
            timing = self.by_dates(table.times[places], self.dated_by)
            cut = int(np.median(timing.origins))
            changed = np.any(output.changed_in(rerun(Alteration.of_rows(cut))), axis=1)
            # In another order than the data's, early rows would change as often as late ones.
            early, late = changed[timing.origins <= cut], changed[timing.origins > cut]
            if changed.mean() > _SAME_LEAD or not changed.any() or early.mean() < late.mean() / 2:
                return replace(timing, reason=f"one for each row of the data, {timing.reason}")
        raise AuditError(
            f"{output.name} has no dates, and the data holds several series. Give one value for "
            "each row of the data, in its order, or a table with a column of dates."
        )

    def _from_own_origins(self, one_step: OutputTiming, lead: Lead) -> OutputTiming:
        """As far ahead as the library was asked for. `one_step` takes each row for one step."""
        ahead, rows = np.asarray(lead.ahead), np.arange(len(one_step.origins))
        if (
            len(ahead) != len(rows)
            or ahead.max() == 1
            or one_step.origins_if_dated_by_target is not None
        ):
            return one_step
        origins = one_step.match.steps(ahead) if one_step.match else one_step.origins - ahead + 1
        first = np.maximum.accumulate(np.where(ahead == 1, rows, 0))
        origins = np.where(ahead == rows - first + 1, one_step.origins[first], origins)
        if lead.origins is not None and self.history.dated:
            origins = np.maximum(origins, self.history.steps(lead.origins.view(np.int64)))
        reach = count(int(ahead.max()), "step")
        reach = reach if ahead.min() == ahead.max() else f"{ahead.min()} to {reach}"
        reason = f"{reach} ahead, as its library was asked"
        return replace(one_step, origins=origins, reason=reason, counting=None, is_stated=True)

    def _timing(self, output: Output, rerun: Rerun) -> OutputTiming:
        """By what is stated; or else by finding the actuals in the data; or by altering them."""
        if output.origins is not None:
            # Midnight stands for its whole day, unless the targets are times of day.
            is_instant = output.dates is not None and not self.history.period_of(output.dates)
            steps = self.history.steps_at if is_instant else self.history.steps
            targets = None if output.dates is None else self.history.steps(output.dates)
            reason = "each states its origin"
            return OutputTiming(steps(output.origins), reason, targets=targets, is_stated=True)
        if not self._has_dates(output):
            output = replace(output, dates=None)
        is_by_target = self.stated.lead and not self.stated.label_shift
        if output.dates is not None and (self.dated_by or output.actual is None):
            return self.by_dates(
                output.dates, self.dated_by or ("target" if is_by_target else None)
            )
        if output.actual is None:
            raise UndatedError("has neither dates nor actuals")

        if matches := self.matcher.matches(output.actual[:, 0], output.dates, output.row_numbers):
            match = self._confirmed(output, matches, rerun)
            return self._by_match(output, match, matches)
        if output.dates is not None and is_by_target:
            return self.by_dates(output.dates, "target")
        if not output.actual_is_guessed:
            place = self._by_counting if output.dates is None else self._dates_by_altering
            if timing := place(output, rerun):
                return timing
        if output.dates is not None:
            return self.by_dates(output.dates, None)
        raise UndatedError("has no dates, and its actuals were not found in the data")

    def _has_dates(self, output: Output) -> bool:
        """Dates that a script made up for undated data are no use."""
        first, last = self.history.timeline[[0, -1]]
        return output.dates is not None and (
            self.history.dated or first <= output.dates[0] <= _FURTHEST_ROW_NUMBER * last
        )

    def _confirmed(self, output: Output, matches: Sequence[Match], rerun: Rerun) -> Match:
        """Columns may repeat one another. Altering the data shows which the actuals are from."""
        latest_first = sorted(matches, key=lambda match: -match.steps().sum())
        targets = [match.steps() for match in latest_first]
        if min((each == targets[0]).mean() for each in targets) > _SAME_TARGETS:
            return latest_first[0]
        inner = np.sort(targets[0])[0], np.sort(targets[-1])[-1]
        cut = self._cut_within(*inner, int(np.median(targets[0])))
        if (moved := output.actuals_changed_in(rerun(Alteration.of_rows(cut)))) is None:
            return latest_first[0]
        misses = [np.count_nonzero(moved != (each > cut)) for each in targets]
        return latest_first[int(np.argmin(misses))]

    def _cut_within(self, first: int, last: int, otherwise: int) -> int:
        cut = next((each for each in self._cuts if first <= each < last), otherwise)
        self._cuts.append(cut)
        return cut

    def _by_match(self, output: Output, match: Match, rivals: Sequence[Match]) -> OutputTiming:
        timing = partial(OutputTiming, actuals=match.series.source, match=match)
        column = ready_made.role_of(self.history, match, rivals, self.dated_by)
        if column == "label":
            reason = f"the actuals are {match.describe()}, a label on its origin"
            return timing(match.steps(), reason, match=None)
        ahead = self.horizon or self.stated.label_shift or max(match.span, 1)
        is_labelled = bool(self.stated.label_shift)
        if output.dates is not None and not self.horizon:
            # Where each date lies some steps before its target, the dates are origins.
            steps = self.history.steps(output.dates)
            leads = (
                n for n in range(_LONGEST_LEAD) if (match.steps(n) == steps).mean() > _SAME_LEAD
            )
            ahead = next(leads, 0)
            ahead, is_labelled = ahead or 1, bool(ahead)
        is_open = output.actual_is_guessed or (column == "either" and not is_labelled)
        if is_open and self.dated_by != "target":
            by_target = None if self.dated_by else match.steps(ahead)
            return timing(match.steps(), f"aligned with {match.describe()}", by_target, match=None)
        reason = f"the actuals are {match.describe()}, {count(ahead, 'step')} ahead"
        return timing(match.steps(ahead), reason, targets=match.steps())

    def _moved(self, output: Output, rerun: Rerun, thins: bool, cut: int) -> Mask | None:
        return output.actuals_changed_in(rerun(replace(Alteration.of_rows(cut), reshapes=thins)))

    def _must_thin(self, output: Output, rerun: Rerun, cut: int) -> bool:
        """Whether its actuals count events, and so move only when some are taken away."""
        if not any(table.holds_events for table in self.history.tables):
            return False
        moved = self._moved(output, rerun, False, cut)
        return moved is None or not moved.any()

    def _by_counting(self, output: Output, rerun: Rerun) -> OutputTiming | None:
        assert output.actual is not None
        history, actual = self.history, output.actual[:, 0]
        if is_discrete(actual):  # a class may stay the same by chance
            return None
        start = self._cut_within(0, history.last, middle_cut(history, len(actual)))
        thins, ahead = (
            self._must_thin(output, rerun, start),
            self.horizon or self.stated.label_shift,
        )
        moved = partial(self._moved, output, rerun, thins)
        is_one_series = history.width == 1 and len({len(t.times) for t in history.tables}) == 1
        first = moved(start)
        is_backwards = first is not None and first[0] and not first[-1]
        count_off = counted_backwards if is_backwards and is_one_series else counted
        found = count_off(actual, moved, start, history.last, ahead or 1, is_one_series)
        if not found:
            return None
        counting, targets, cut = found
        return OutputTiming(
            targets - counting.ahead,
            f"placed by altering the actuals, {count(counting.ahead, 'step')} ahead",
            targets=targets,
            counting=replace(counting, thins=thins),
            trials=[Alteration(cut, reshapes=thins)] if counting.rate < 1 else (),
        )

    def _dates_by_altering(self, output: Output, rerun: Rerun) -> OutputTiming | None:
        """An actual that changes with data after its date is dated by its origin.

        Or else it is smoothed over later data, which is a leak. No run tells the two apart, so both
        readings are kept unless the program is seen to make such labels.
        """
        dates, history = output.dates, self.history
        assert dates is not None
        assert output.actual is not None
        if output.group in self._dated_by_of_group:
            return self.by_dates(dates, self._dated_by_of_group[output.group])
        steps, periods = history.steps(dates), distinct(dates)
        cut = int(np.sort(steps)[len(steps) // 2])
        moved_at = partial(self._moved, output, rerun, self._must_thin(output, rerun, cut))
        if (moved := moved_at(cut)) is None or not moved.any():
            return None
        dated_by: DatedBy = "origin"
        ahead = cut + 1 - int(steps[moved].min())
        is_coarse = len(periods) > 1 and np.median(np.diff(history.steps(periods))) > 1
        if ahead <= 0:
            if is_discrete(output.actual) and not self.stated.label_shift:
                return None
            dated_by = "origin" if is_discrete(output.actual) else "target"
        elif is_coarse and (sooner := moved_at(cut - 1)) is not None and (sooner == moved).all():
            # Each date is the start of a period.
            if steps[moved].min() == cut and not self.stated.label_shift:
                return OutputTiming(steps, "dated by the start of the period that it is for")
            # Each is known once the next period begins.
            following = np.append(periods, history.timeline[-1] + 1)
            ends = history.steps(following[np.searchsorted(periods, dates) + 1] - 1)
            if self.stated.label_shift:
                return OutputTiming(ends, "dated by the period of its origin")
            by_target = self.by_dates(dates, "target").origins
            return OutputTiming(ends, "dated by the period of its origin or target", by_target)
        elif not self.stated.label_shift and ahead not in self.stated.other_shifts:
            return self.by_dates(dates, None)
        self._dated_by_of_group[output.group or output.name] = dated_by
        return self.by_dates(dates, dated_by)


def _targets_in_a_row(output: Output) -> int:
    """How many successive targets a row holds."""
    actual = output.actual
    if actual is None or actual.shape != output.values.shape:
        return 1
    slides = np.array_equal(actual[1:, :-1], actual[:-1, 1:], equal_nan=True)
    return actual.shape[1] if slides else 1
