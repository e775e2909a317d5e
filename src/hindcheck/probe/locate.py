"""Name the guilty line.

Both runs are traced. A statement is a suspect if what it wrote has a different past in the
altered run. It is guilty if the forecasts stop changing once that past is put back. So a label,
or a statistic that is only plotted, is never blamed for merely looking ahead.

Some leaks change no past: a split that is shuffled or overlaps, or a feature from the target's own
row. Those surface in the model, and are traced back from there.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from hindcheck.findings import AuditError
from hindcheck.probe import advice
from hindcheck.probe.advice import Blame
from hindcheck.probe.alter import Alteration
from hindcheck.probe.changes import Event, Past, Site, Value, mentions, values_written
from hindcheck.probe.comparison import Comparison, compare
from hindcheck.probe.inside import names
from hindcheck.probe.matching import Matcher
from hindcheck.probe.result import locate_in
from hindcheck.probe.runner import Run, Runner, Watch
from hindcheck.probe.times import Mask

Suspect = list[tuple[Value, Mask]]
"""What one statement wrote, each time that it ran, with the rows to put back."""

_FITS = re.compile(r"\.(fit|train)\w*\(|\b(fit|train)\w*\(|lstsq|solve\(|polyfit|\.backward\(")
_PREDICTS = re.compile(r"(predict|forecast)\w*\(|\b(model|net)\w*\(")
_SHUFFLES = re.compile(
    r"train_test_split\((?!.*shuffle ?= ?False)|KFold\(|ShuffleSplit\(|cross_val_predict\("
    r"|shuffle\(|permutation\(|randperm\(|\.sample\(|random_split\(|\.(rand|random|choice)\("
)
_WINDOWS = re.compile(r"\.append\(|\bfor \w+ in\b.*\]|sliding_window|stack\(")
_SELECTS = re.compile(
    r"\[\[|\.drop\(|\[\w*(feat|col|predictor)\w*\]|\.i?loc\[:|\[:, |exog|regressor", re.I
)
_FEATURES = re.compile(r"(?i)^x|_x$|feat|exog|input")


class Locator:
    def __init__(self, runner: Runner, alteration: Alteration, proof: Comparison) -> None:
        self.runner, self.alteration, self.proof = runner, alteration, proof
        self.events, self.runs = runner.control.trace, 0
        self.label_reach = 0

    def reach(self) -> int:
        """Alter only the last rows, and see how far back the forecasts still feel it."""
        history, origins = self.runner.history, self.proof.timing.origins
        cut = int(origins[origins < history.last].max())
        late = self._run(Alteration(cut, "rise"))[0] if cut > self.alteration.cut else None
        reach = late.reach if late and not late.reshaped else 1
        return max(self.proof.reach, self.label_reach, reach)

    def blame(self) -> Blame | None:
        again, run = self._run(self.alteration, {})
        if run is None or not (again and again.leaks):
            return None
        history = self.runner.history
        self.values = list(values_written(self.events, run.trace, history))
        self.past = Past(history, self.alteration.cut, len(self.proof.changed), self.values)
        if unsorted := self._unsorted():
            return unsorted

        traceable = [v for v in self.values if v.steps is not None or not v.event["applied"]]
        suspects = _by_statement((v, self.past.changes(v)) for v in traceable if v.first_seen)
        guilty = self._guilty(suspects)
        until = guilty[0][0][0].order if guilty else len(self.events)
        if shuffled := self._shuffled(until):
            return shuffled
        if not guilty:
            return self._from_the_model(until)
        event = guilty[0][0][0].event
        if blame := self._through_a_label(guilty[0]):
            return blame
        if _FITS.search(event["text"]) or _PREDICTS.search(event["text"]):
            is_transform = "transform" in event["text"] or "scal" in event["text"].lower()
            if not (is_transform and not _PREDICTS.search(event["text"])):
                return self._from_the_model(until) or _blame(event)
        also = locate_in(*guilty[1][0][0].site) if len(guilty) > 1 else None
        return Blame(
            locate_in(*event["key"][:2]), event["text"], advice.advice_for(event["text"]), also
        )

    def _guilty(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """The suspect that completes the repair, after an earlier one if that is needed too."""
        last = self._fewest(suspects, [])
        if last is None:
            return []
        if last == 0 or self._repairs([suspects[last]]):
            return [suspects[last]]
        other = self._fewest(suspects[:last], [suspects[last]])
        return [suspects[other or 0], suspects[last]]

    def _fewest(self, suspects: Sequence[Suspect], given: list[Suspect]) -> int | None:
        """The first suspect that repairs the run, along with those before it. Most often, the first."""
        low, high = 0, 0
        while low < len(suspects):
            high = min(high, len(suspects) - 1)
            if self._repairs([*given, *suspects[: high + 1]]):
                span = range(low, high)
                return low + bisect_left(
                    span, True, key=lambda n: self._repairs([*given, *suspects[: n + 1]])
                )
            low, high = high + 1, 2 * high + 1
        return None

    def _repairs(self, suspects: Iterable[Suspect]) -> bool:
        restore: dict[object, list[object]] = {}
        for value, rows in (each for suspect in suspects for each in suspect):
            restore.setdefault(value.event["key"], []).append(value.restoring(rows))
        comparison = self._run(self.alteration, {"restore": restore})[0]
        return comparison is not None and not comparison.leaks

    def _unsorted(self) -> Blame | None:
        newest_first = any(table.newest_first for table in self.runner.history.tables)
        if newest_first and (np.diff(self.proof.timing.origins) < 0).mean() > 0.9:
            read = next((v for v in self.values if len(v.old) > len(self.proof.changed)), None)
            return _blame(read.event, advice.UNSORTED) if read else None
        return None

    def _shuffled(self, until: int) -> Blame | None:
        """A random split, before the leak surfaced, that mixed the future in with the past."""
        scattered = np.diff(np.unique(self.proof.timing.origins))
        for order, event in enumerate(self.events[: until + 1]):
            if split := _SHUFFLES.search(event["text"]):
                mixed = any(self._is_mixed(v) for v in self.values if order <= v.order <= order + 3)
                by_fold = "Fold" in split[0] or "cross_val" in split[0]
                if mixed or by_fold or (scattered > 1).mean() > 0.3:
                    return _blame(event, advice.SHUFFLED)
        return None

    def _is_mixed(self, value: Value) -> bool:
        future = value.changed if value.steps is None else value.steps > self.alteration.cut
        width = max(len(table.series) for table in self.runner.history.tables)
        return value.old.dtype.kind != "b" and np.count_nonzero(np.diff(future)) > 10 + 2 * width

    def _through_a_label(self, suspect: Suspect) -> Blame | None:
        """A label may look ahead. The fault is then in the rows or columns that were trained on."""
        cut = self.alteration.cut
        value, rows = suspect[-1]
        if value.kind == "summary":
            return None
        future = self.runner.history.last - cut
        ahead = (
            int(rows.sum()) - future if value.steps is None else cut + 1 - value.steps[rows].min()
        )
        names_ = [value.column or value.variable, value.event["text"].partition("=")[0]]
        named = any(names.is_actual(name) or names.is_future(name) for name in names_)
        if not (named or self.proof.control.actual is None) or not 0 < ahead < future / 2:
            return None

        later = Alteration(cut + int(ahead) + 1, self.alteration.style)
        comparison, run = self._run(later, {})
        if run is None or comparison is None or comparison.leaks:
            carriers = (
                v for v in self.values if v.order > value.order and v.column == value.column
            )
            features = next((v for v in carriers if _FEATURES.search(v.variable)), None)
            is_label = names.is_actual(value.column or "") and features
            return (
                self._selecting(features.event, advice.LABEL_AS_FEATURE)
                if is_label and features
                else None
            )
        # It still looks ahead at a later cut, where no forecast does.
        values = list(values_written(self.events, run.trace, self.runner.history))
        past = Past(self.runner.history, later.cut, len(self.proof.changed), values)
        if all(past.changes(v) is None for v in values if v.site == value.site):
            return None
        self.label_reach = int(ahead)
        training = next((v for v in self.values if self._ends_near_the_cut(v, int(ahead))), None)
        return (
            _blame(training.event, advice.OVERLAP)
            if training
            else self._from_the_model(len(self.events))
        )

    def _ends_near_the_cut(self, value: Value, ahead: int) -> bool:
        if value.steps is not None:
            return bool(self.alteration.cut - ahead < value.steps.max() <= self.alteration.cut + 1)
        few = 0 < value.changed.sum() <= (ahead + 1) * len(self.runner.history.tables[0].series)
        return few and value.kind != "summary" and len(value.changed) > 10 * value.changed.sum()

    def _from_the_model(self, until: int) -> Blame | None:
        """The model was the first to show the leak, so look at what it was given."""
        before = [
            v for v in self.values if v.order < until and v.kind != "summary" and v.changed.any()
        ]
        training = [v for v in before if names.is_fitted(v.variable) and v.first_seen]
        if guilty := self._first_whole(training):
            return _blame(guilty.event, advice.OVERLAP)
        if guilty := self._first_whole(self._same_row_suspects(before)):
            if not _PREDICTS.search(guilty.event["text"]):
                return self._selecting(guilty.event, advice.SAME_ROW)
            until = guilty.order
        fits = [event for event in self.events[: until + 1] if _FITS.search(event["text"])]
        fits = [event for event in fits if "transform" not in event["text"]]
        return _blame(fits[-1]) if fits else _blame(guilty.event) if guilty else None

    def _same_row_suspects(self, values: Sequence[Value]) -> list[Value]:
        """Every step from the data to the forecast carries such a leak. These are the likeliest."""
        seen = {name.casefold() for name in self.runner.history.column_names}
        columns, windows, selections, others = [], [], [], []
        modelled = next(
            (v.order for v in values if _PREDICTS.search(v.event["text"])), len(self.events)
        )
        for value in values:
            text, column = value.event["text"], (value.column or "").casefold()
            is_new, is_output = (
                column not in seen,
                names.is_forecast(column) or value.order >= modelled,
            )
            seen.add(column)
            if re.search(r"read_|rename|\.columns ?=|loadtxt", text):
                continue
            if column and is_new and not is_output:
                columns.append(value)
            elif not column and _WINDOWS.search(text) and not is_output:
                windows.append(value)
            elif _SELECTS.search(text) and _FEATURES.search(text) and not is_output:
                selections.append(value)
            elif (is_new or not column) and value.first_seen and not self._is_data(value):
                others.append(value)
        # Of a chain of features, the last is the one that lacks its shift.
        return [*reversed(columns), *windows, *selections, *others]

    def _is_data(self, value: Value) -> bool:
        """Whether it is only a column of the data, cut or scaled."""
        first = value.old.reshape(len(value.old), -1)[:, 0]
        return first.dtype.kind in "iuf" and self._matcher.is_level(first.astype(float))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.runner.history, None)

    def _selecting(self, event: Event, fix: str) -> Blame:
        """`X = frame[features]` is repaired where the features are listed."""
        lists = [
            value.event
            for value in self.values
            if value.old.dtype.kind == "U" and len(value.path) == 1 and len(value.old) > 1
            and re.match(rf"{value.variable} ?[+:=]", value.event["text"]) and mentions(event["text"], value.variable)
        ]  # fmt: skip
        return _blame(lists[-1] if lists and _SELECTS.search(event["text"]) else event, fix)

    def _first_whole(self, values: Sequence[Value]) -> Value | None:
        suspects = _by_statement((value, value.changed) for value in values)
        found = self._fewest(suspects, [])
        return None if found is None else suspects[found][0][0]

    def _run(
        self, alteration: Alteration, watch: Watch | None = None
    ) -> tuple[Comparison | None, Run | None]:
        """Nothing that goes wrong here can undo the proof."""
        self.runs += 1
        with suppress(AuditError):
            run = self.runner.run(alteration, watch)
            for each in compare(self.runner.control, run, self.runner.timings, alteration.cut):
                if each.control.name == self.proof.control.name:
                    return each, run
        return None, None


def _by_statement(values: Iterable[tuple[Value, Mask | None]]) -> list[Suspect]:
    suspects: dict[Site, Suspect] = {}
    for value, rows in values:
        if rows is not None:
            suspects.setdefault(value.site, []).append((value, rows))
    return list(suspects.values())


def _blame(event: Event, fix: str | None = None) -> Blame:
    text = event["text"]
    return Blame(locate_in(*event["key"][:2]), text, fix or advice.advice_for(text))
