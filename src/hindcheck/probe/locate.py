"""Name the guilty line.

Both runs are traced. A statement is a suspect if what it wrote has another past in the altered
run. It is guilty if the forecasts stop changing once that past is put back. So a statistic that is
only plotted is never blamed for merely looking ahead, and nor is a label.

Some leaks change no past: a split that is shuffled or overlaps, or a feature from the target's own
row. Those first show in the model, and are traced back from there.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hindcheck.probe import advice
from hindcheck.probe.advice import Blame
from hindcheck.probe.alter import Alteration
from hindcheck.probe.changes import Event, Past, Value, values_written
from hindcheck.probe.comparison import Comparison
from hindcheck.probe.experiments import Experiments, Suspect, by_statement
from hindcheck.probe.inside import names
from hindcheck.probe.matching import Matcher
from hindcheck.probe.result import locate_in
from hindcheck.probe.runner import Run, Runner

_READS = re.compile(r"read_|loadtxt|genfromtxt|download\(|rename|\.columns ?=")
_FITS = re.compile(
    r"\b(partial_)?(fit|train)(?!_transform|_test)\w*\(|lstsq|solve\(|polyfit|backward\("
)
_PREDICTS = re.compile(r"(predict|forecast)\w*\(|\b(model|net)\w*\(|polyval\(")
_VALIDATES = re.compile(r"(validation_data|eval_set|valid_sets) ?=.*test", re.IGNORECASE)
_SHUFFLES = re.compile(
    r"train_test_split\((?!.*shuffle ?= ?False)|KFold\(|ShuffleSplit\(|cross_val_predict\("
    r"|shuffle\(|permutation\(|randperm\(|\.sample\(|random_split\(|\.(rand|random|choice)\("
)
_WINDOWS = re.compile(r"\.append\(|\bfor \w+ in\b.*\]|sliding_window|stack\(|unfold\(")
_SELECTS = re.compile(r"(?i)\[\[|\.drop\(|\[\w*(feat|col|predictor|exog)\w*\]|\[:, ?|regressor")
_FEATURES = re.compile(r"(?i)^x|_x\b|feat|exog|input")


def explain(
    runner: Runner, alteration: Alteration, proof: Comparison
) -> tuple[Blame | None, int, int]:
    """The guilty line if it is found, the leak's reach, and how many runs those took."""
    experiments = Experiments(runner, alteration, proof.control.name)
    # With a later cut, the forecasts before it show how far back the change is felt.
    origins = np.unique(proof.timing.origins[proof.timing.origins < runner.history.last])
    cut = int(origins[len(origins) * 4 // 5])
    late = experiments.run(Alteration(cut, "rise")) if cut > alteration.cut else None
    reach = max(proof.reach, late[0].reach if late and not late[0].reshaped else 1)

    traced = experiments.run(alteration, {})
    if traced is None or not traced[0].leaks:
        return None, reach, experiments.runs
    far = reach > len(origins) * 3 // 4 > 1
    try:
        blame = _Locator(experiments, proof, traced[1], far).blame()
    except (ValueError, TypeError, IndexError):  # a value of a kind that cannot be compared
        blame = None
    return blame, max(reach, blame.reach if blame else 0), experiments.runs


class _Locator:
    def __init__(
        self, experiments: Experiments, proof: Comparison, altered: Run, far: bool
    ) -> None:
        """`far` says that the leak reaches across the test period."""
        self.experiments, self.proof, self.far = experiments, proof, far
        self.history, self.events = experiments.runner.history, experiments.runner.control.trace
        self.width = max(len(table.series) for table in self.history.tables)
        self.values, self.suspects = self._examined(altered, proof.cut)

    def blame(self) -> Blame | None:
        if unsorted := self._unsorted():
            return unsorted
        guilty = self.experiments.guilty(self.suspects)
        until = guilty[0][0][0].order if guilty else len(self.events)
        if shuffled := self._shuffled(until):
            return shuffled
        if not guilty:
            return self._from_the_model(until)
        event = self.events[until]
        if _PREDICTS.search(event["text"]):
            return self._from_the_model(until) or _blame(event)
        if _FITS.search(event["text"]):
            return self._training_rows(until) or _blame(event)
        also = locate_in(*guilty[1][0][0].site) if len(guilty) > 1 else None
        return self._through_a_label(guilty[0]) or _blame(event, also=also)

    def _examined(self, run: Run, cut: int) -> tuple[list[Value], list[Suspect]]:
        values = list(values_written(self.events, run.trace, self.history))
        past = Past(self.history, cut, len(self.proof.changed), values)
        # A helper on bare arrays knows nothing of time. Its caller chose to give it all the rows.
        own = (
            v for v in values if v.first_seen and (v.steps is not None or not v.event["applied"])
        )
        return values, by_statement((value, past.changes(value)) for value in own)

    def _unsorted(self) -> Blame | None:
        newest_first = any(table.newest_first for table in self.history.tables)
        if newest_first and (np.diff(self.proof.timing.origins) < 0).mean() > 0.9:
            read = next((event for event in self.events if _READS.search(event["text"])), None)
            return _blame(read, advice.UNSORTED) if read else None
        return None

    def _shuffled(self, until: int) -> Blame | None:
        """A random split, before the leak showed, that mixed the future in with the past."""
        scattered = (np.diff(np.unique(self.proof.timing.origins)) > 1).mean() > 0.3
        for order, event in enumerate(self.events[: until + 1]):
            if split := _SHUFFLES.search(event["text"]):
                mixed = any(self._is_mixed(v) for v in self.values if order <= v.order <= order + 3)
                by_fold = self.far and ("Fold" in split[0] or "cross_val" in split[0])
                if mixed or by_fold or scattered:
                    return _blame(event, advice.SHUFFLED)
        return None

    def _is_mixed(self, value: Value) -> bool:
        future = value.changed if value.steps is None else value.steps > self.proof.cut
        comparable = value.steps is not None or value.old.dtype.kind == "f"
        return comparable and np.count_nonzero(np.diff(future)) > 10 + 2 * self.width

    def _through_a_label(self, suspect: Suspect) -> Blame | None:
        """A label may look ahead. The fault is then in what is made of it, or in the split."""
        (value, rows), cut = suspect[-1], self.proof.cut
        future = self.history.last - cut
        ahead = int(
            rows.sum() - future if value.steps is None else cut + 1 - value.steps[rows].min()
        )
        unknown = self.proof.control.actual is None
        if (
            value.kind == "summary"
            or not (_is_label(value) or unknown)
            or not 0 < ahead < future / 2
        ):
            return None

        later = Alteration(cut + ahead + 1, self.experiments.alteration.style)
        outcome = self.experiments.run(later, {})
        if outcome is None or outcome[0].leaks:
            return self._label_in_features(value) if _is_label(value) else None
        # No forecast looks past that cut. A label still does, where a gap that was filled would not.
        again = [
            each
            for each in self._examined(outcome[1], later.cut)[1]
            if each[0][0].site == value.site
        ]
        training = next((v for v in self.values if self._ends_near_the_cut(v, ahead)), None)
        return _blame(training.event, advice.OVERLAP, reach=ahead) if again and training else None

    def _label_in_features(self, label: Value) -> Blame | None:
        later = [suspect for suspect in self.suspects if suspect[0][0].order > label.order]
        derived = [[(v, rows) for v, rows in s if v.column and not _is_label(v)] for s in later]
        if guilty := self.experiments.guilty([suspect for suspect in derived if suspect]):
            return _blame(guilty[0][0][0].event, advice.FROM_LABEL)
        for value in self.values:
            carried = value.order > label.order and value.column == label.column
            if carried and names.is_actual(value.column or "") and _FEATURES.search(value.variable):
                return self._selecting(value.event, advice.LABEL_AS_FEATURE)
        return None

    def _ends_near_the_cut(self, value: Value, ahead: int) -> bool:
        if value.steps is not None:
            return bool(self.proof.cut - ahead < value.steps.max() <= self.proof.cut + 1)
        few = 0 < value.changed.sum() <= (ahead + 1) * self.width
        return bool(few and value.kind != "summary" and value.changed.mean() < 0.2)

    def _from_the_model(self, until: int) -> Blame | None:
        """The forecasts were the first to show the leak, so look at what the model was given."""
        fits = [event for event in self.events[: until + 1] if _FITS.search(event["text"])]
        if blame := self._training_rows(until):
            return blame
        if fits and (self.far or _VALIDATES.search(fits[-1]["text"])):
            return _blame(fits[-1])
        guilty = self.experiments.first_of(self._same_row_suspects(self._changed_before(until + 1)))
        if guilty and not _PREDICTS.search(guilty.event["text"]):
            return self._selecting(guilty.event, advice.SAME_ROW)
        until = guilty.order if guilty else until
        fits = [event for event in self.events[: until + 1] if _FITS.search(event["text"])]
        return _blame(fits[-1]) if fits else _blame(guilty.event) if guilty else None

    def _training_rows(self, until: int) -> Blame | None:
        values = self._changed_before(until)
        named = [v for v in values if names.is_fitted(v.variable) or "hist" in v.variable.lower()]
        guilty = self.experiments.first_of(value for value in named if value.first_seen)
        return _blame(guilty.event, advice.OVERLAP) if guilty else None

    def _changed_before(self, until: int) -> list[Value]:
        return [
            v for v in self.values if v.order < until and v.kind != "summary" and v.changed.any()
        ]

    def _same_row_suspects(self, values: Sequence[Value]) -> list[Value]:
        """Every step from the data to the forecast carries such a leak. The likeliest come first."""
        seen = {name.casefold() for name in self.history.column_names}
        matcher = Matcher(self.history, None)
        modelled = next((v.order for v in values if _PREDICTS.search(v.event["text"])), np.inf)
        columns, windows, selections, others = [], [], [], []
        for value in values:
            text, column = value.event["text"], (value.column or "").casefold()
            is_new = column not in seen
            is_input = not names.is_forecast(column) and value.order < modelled
            seen.add(column)
            if _READS.search(text) or (_is_label(value) and not _FEATURES.search(value.variable)):
                continue
            if is_input and column and is_new:
                columns.append(value)
            elif is_input and value.old.ndim > 1 and _WINDOWS.search(text):
                windows.append(value)
            elif is_input and _SELECTS.search(text) and _FEATURES.search(text):
                selections.append(value)
            elif (is_new or not column) and value.first_seen and not _is_data(value, matcher):
                others.append(value)
        # Of a chain of features, the last is the one that lacks its shift.
        return [*reversed(columns), *windows, *selections, *others]

    def _selecting(self, event: Event, fix: str) -> Blame:
        """`X = frame[features]` is repaired where the features are listed."""
        for value in reversed(self.values):
            name = re.escape(value.variable)
            is_list = value.old.dtype.kind == "U" and re.match(
                rf"{name} ?\+?= ?\[", value.event["text"]
            )
            if is_list and re.search(rf"\[{name}\]", event["text"]):
                return _blame(value.event, fix)
        return _blame(event, fix)


def _is_label(value: Value) -> bool:
    name = value.column or value.variable
    return names.is_actual(name) or names.is_future(name)


def _is_data(value: Value, matcher: Matcher) -> bool:
    """Whether it is only a column of the data, cut or scaled."""
    first = value.old.reshape(len(value.old), -1)[:, 0]
    return first.dtype.kind in "iuf" and matcher.is_level(first.astype(float))


def _blame(event: Event, fix: str = "", **more: Any) -> Blame:
    text = event["text"]
    return Blame(locate_in(*event["key"][:2]), text, fix or advice.advice_for(text), **more)
