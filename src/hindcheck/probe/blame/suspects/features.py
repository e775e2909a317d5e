"""Statements that hand a forecast its label, or a value from the time that it is for.

Every statement from the data to the forecast carries such a leak. These are the ones at which
people mend it: where a feature is worked out, where windows are cut, and where columns are chosen.
"""

from collections.abc import Iterable, Iterator
from math import isinf

import numpy as np

from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Step, column_of
from hindcheck.probe.blame.roles import Roles
from hindcheck.probe.blame.suspects.suspect import (
    Suspect,
    Test,
    Values,
    lending,
    restoring,
    statements_with,
)
from hindcheck.probe.blame.values import Value
from hindcheck.probe.inside.records import ValuePath

_REPEATED_CELLS = 1.5  # times as many altered cells as it was given: a value is in several windows
_MOST_SLIPS = 4  # features that each lack a shift. With more, and few that have one, the table does

_Found = tuple[Step, Values]


def features(roles: Roles) -> Iterator[Suspect]:
    """The likeliest first."""
    proof = roles.proof
    if roles.reaches_far and 2 * proof.reach > roles.cut - proof.timing.origins.min():
        return  # No one row accounts for that.
    finder = _Finder(roles)
    yield from finder.suspects(statements_with(roles, finder.is_from_label), Cause.FROM_LABEL)
    tables = statements_with(roles, finder.is_selected, passed_on=True)
    tables.sort(key=lambda found: any(map(roles.holds_actuals, found[1].values())))
    # Of a chain of features, the last is the one that lacks its shift.
    chain = statements_with(roles, finder.is_worked_out)
    chain.sort(key=lambda found: (finder.mixes(found), -found[0].order))
    for found in (
        [each for each in tables if roles.labels and any(map(roles.is_near, each[1].values()))],
        [each for each in tables if len(chain) > _MOST_SLIPS and _lags_little(each)],
        statements_with(roles, finder.is_picked),
        chain,
        statements_with(roles, finder.is_renamed),
        statements_with(roles, finder.is_window),
        tables,
    ):
        yield from finder.suspects(found, Cause.SAME_ROW)
    if proof.control.is_position and (step := roles.forecast):  # whatever it is made of
        yield from finder.suspects([(step, step.outputs)], Cause.SAME_ROW)


def consumers(roles: Roles) -> Iterator[Suspect]:
    """Those that keep nothing in between: they forecast, score or branch on the spot."""
    seen, forecasts = set(), roles.proof.control.values[:, 0]
    for step in reversed(roles.steps):
        inputs = list(step.inputs.values())
        if not inputs or step.site in seen or step in roles.in_the_dark:
            continue
        if isinf(roles.looks_ahead(inputs)) or not roles.modelled.isdisjoint(inputs):
            continue
        if step.applies_a_model:
            is_suspect = step.fits or step.event.selects
        else:
            is_suspect = step is roles.forecast or not (step.event.written or roles.forecast)
        if is_suspect and not any(value.holds(forecasts) for value in inputs):
            seen.add(step.site)
            cause = Cause.LATER_ROWS if roles.reaches_far else Cause.SAME_ROW
            if any(map(roles.is_near, inputs)) and roles.symptoms.is_everywhere:
                cause = Cause.LABEL_AS_FEATURE
            test = Test.WHOLE if roles.reaches_far else Test.NEXT_ROWS
            yield Suspect(step, step.inputs, test, cause, lending(roles, step, step.inputs))


class _Finder:
    """Each `is_` method tells one kind of output."""

    def __init__(self, roles: Roles) -> None:
        self.roles, proof = roles, roles.proof
        self.is_position = proof.control.is_position
        self.lead = None if proof.made_by_cut.all() else max(proof.reach, roles.lead)
        """How many rows after the cut are put back. For one path, all are."""

    def suspects(self, found: Iterable[_Found], cause: Cause) -> Iterator[Suspect]:
        roles = self.roles
        for step, values in found:
            labels = {path: value for path, value in values.items() if roles.is_near(value)}
            if labels and roles.labels:
                own = Cause.LABEL_AS_FEATURE if cause is Cause.SAME_ROW else cause
                yield Suspect(step, labels, Test.NEXT_ROWS, own, restoring(roles, step, labels, 0))
            elif not (
                roles.reaches_far and any(each.dates is not None for each in values.values())
            ):
                # Dated rows would have shown it, if they looked further than the target.
                plug = restoring(roles, step, values, self.lead)
                yield Suspect(step, values, Test.NEXT_ROWS, cause, plug)

    def mixes(self, found: _Found) -> bool:
        """Whether some of its inputs are rightly lagged, so that the fault lies with another."""
        step, values = found
        return not all(self._is_early(each) for path in values for each in step.parents(path))

    def is_from_label(self, step: Step, path: ValuePath, value: Value) -> bool:
        is_new = self._is_feature(step, path, value) and value not in self.roles.labels
        return is_new and self.roles.is_near(value) and not _is_rescaling(step, value)

    def is_worked_out(self, step: Step, path: ValuePath, value: Value) -> bool:
        if not (self._is_feature(step, path, value) and self._is_early(value)) or value.ahead:
            return False
        if self.roles.holds_actuals(value) or self._is_a_helpers(step, value):
            return False
        return self._is_new(step, value)

    def is_picked(self, step: Step, path: ValuePath, value: Value) -> bool:
        """As in `signal[i]`, in a loop that trades."""
        is_plain = not step.event.calls and any(each.has_rows for each in step.inputs.values())
        return self.is_position and is_plain and self.roles.walks(step.site) and not value.has_rows

    def is_renamed(self, step: Step, path: ValuePath, value: Value) -> bool:
        """As one copy of a column. To give several other labels makes no feature of them."""
        is_column = column_of(path) is not None and len(step.made) == 1
        is_new = is_column and self._is_feature(step, path, value)
        return is_new and self._is_early(value) and not self.roles.holds_actuals(value)

    def is_window(self, step: Step, path: ValuePath, value: Value) -> bool:
        roles = self.roles
        if value in roles.modelled or not step.inputs or value.reshaped:
            return False
        if roles.walks(step.site) and not roles.holds_actuals(value):
            return True
        given = sum(each.changed_cells.sum() for each in step.inputs.values())
        return bool(value.changed_cells.sum() > _REPEATED_CELLS * given)

    def is_selected(self, step: Step, path: ValuePath, value: Value) -> bool:
        is_table = column_of(path) is not None or value.old.ndim > 1
        is_input = value not in self.roles.modelled and bool(step.inputs)
        return is_table and is_input and self._is_early(value) and step.chooses_columns

    def _is_early(self, value: Value) -> bool:
        """Whether it has changed in a row that a forecast made by the cut is for."""
        if value.steps is None or self.lead is None:
            return True
        return bool(value.steps[value.changed].min() <= self.roles.cut + self.lead)

    def _is_a_helpers(self, step: Step, value: Value) -> bool:
        """Whether a function that the statement called worked it out, and it only lost rows."""
        if value.is_discrete or not value.is_numeric:
            return False
        made = (v for inner in self.roles.changes.within(step) for v in inner.outputs.values())
        return any(each is not value and each.holds(value.old.ravel()) for each in made)

    def _is_new(self, step: Step, value: Value) -> bool:
        # Which bar a side is paired with is settled last, and often by a mere slice.
        return (self.is_position and value.is_discrete) or not _is_rescaling(step, value)

    def _is_feature(self, step: Step, path: ValuePath, value: Value) -> bool:
        """Whether it is one new series, made from the data with no model."""
        if value in self.roles.modelled or not step.inputs or not value.has_rows or value.reshaped:
            return False
        if (column := column_of(path)) is None:
            return value.old.size == len(value.old) and not self.roles.walks(step.site)
        if len(step.made) == 1 or not any(column_of(each) == column for each in step.read):
            return True
        # In a table with a column for each series, a feature has the labels of the data.
        is_apart = all(each[0] != path[0] for each in step.read) and not step.objects_read
        return is_apart and self._is_new(step, value)


def _lags_little(found: _Found) -> bool:
    step, early = found
    changed = sum(bool(value.changed_rows) for value in step.written.values())
    return len(early) > max(_MOST_SLIPS, changed / 2)


def _is_rescaling(step: Step, value: Value) -> bool:
    """Whether it is one of its inputs again: cut, or on another scale."""
    if not value.is_numeric:
        return True
    own = value.old.ravel().astype(float)
    for each in filter(lambda each: each.is_numeric, step.inputs.values()):
        given = each.old.ravel()
        if given.size == own.size and (both := np.isfinite(own + given)).sum() > 1:
            moves = np.diff(own[both][np.argsort(given[both], kind="stable")])
            if (moves >= 0).all() or (moves <= 0).all():
                return True
        elif each.holds(own):
            return True
    return False
