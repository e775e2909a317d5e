"""Statements that choose the rows to train on."""

from collections.abc import Iterable, Iterator
from functools import partial
from math import isinf

import numpy as np

from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Step
from hindcheck.probe.blame.roles import Roles
from hindcheck.probe.blame.suspects.suspect import Suspect, Test, restoring, statements_with
from hindcheck.probe.blame.values import Value
from hindcheck.probe.data.times import distinct, is_out_of_order
from hindcheck.probe.inside.records import ValuePath

_MOST_FUTURE = 0.9  # of its input's share, in training rows. With more, it only has other rows
_FEWEST_TRAINING_ROWS = 16  # of the past. Fewer are a fold of the test period, or a window


def training_rows(roles: Roles) -> Iterator[Suspect]:
    """Those that keep much of the past and some of the future, but not all."""
    for step, values in statements_with(roles, partial(_is_part, roles)):
        # Its other columns, and its labels, may change at another cut.
        lengths = {len(value.old) for value in values.values()}
        alike = {path: value for path, value in step.made.items() if len(value.old) in lengths}
        cause = cause_of_rows(roles, step, values.values())
        yield Suspect(step, values, Test.WHOLE, cause, restoring(roles, step, alike, None))


def draws(roles: Roles) -> Iterator[Suspect]:
    """A split that balances the classes draws other rows in each run, which blurs all else."""
    found = statements_with(roles, partial(_is_drawn, roles))[:1]
    if not found and is_out_of_order(roles.proof.timing.origins):
        # The rows were sorted by class first. Only the last shuffle has all of them.
        found = statements_with(roles, _is_shuffled_anew)[-1:]
    for step, values in found:
        plug = restoring(roles, step, step.made, None)
        yield Suspect(step, values, Test.PAST, Cause.SHUFFLED, plug)


def cause_of_rows(roles: Roles, step: Step, values: Iterable[Value]) -> Cause:
    """Whether the rows themselves are of the test period, or only their labels."""
    values = list(values)
    if any(value.is_scattered for value in values):
        return Cause.SHUFFLED
    end_in_time = all(
        each.changed_rows <= _few(roles) if each.dates is None else each.dates.max() <= roles.cut
        for each in values
    )
    only_labels = end_in_time or (roles.walks(step.site) and not roles.reaches_far)
    has_gap_to_make = roles.labels or roles.symptoms.horizon > 1
    return Cause.LABELS_CROSS if only_labels and has_gap_to_make else Cause.TRAINING_ROWS


def _is_part(roles: Roles, step: Step, path: ValuePath, value: Value) -> bool:
    parents = [each for each in step.parents(path) if each.has_rows]
    if value.reshaped or not value.has_rows or value in roles.modelled or not parents:
        return False
    if isinf(roles.looks_ahead(step.parents(path))) or step.event.is_callback:
        return False
    rows = len(value.old)
    has_past = rows - value.changed_rows >= _FEWEST_TRAINING_ROWS
    if not (has_past or value.is_scattered) or rows == len(roles.outcome.forecasts):
        return False
    is_by_lot = any(each.picks_out_of_order and rows % each.picks == 0 for each in step.pickers)
    return is_by_lot or _ends_early(roles, value, parents)


def _ends_early(roles: Roles, value: Value, parents: list[Value]) -> bool:
    """Whether it has lost more of their future than a label or a window takes off the end."""
    few = _few(roles)
    if value.is_scattered:
        return len(value.old) <= max(len(each.old) for each in parents) - few
    dated = [each.dates for each in parents if each.dates is not None]
    if value.dates is not None and dated:
        own, given = distinct(value.dates), np.concatenate(dated)
        period = np.median(np.diff(own)) if len(own) > 1 else 1
        return bool(given.max() - own[-1] > period + roles.symptoms.horizon)
    if value.is_discrete or any(len(each.old) == len(value.old) for each in parents):
        return False  # Classes change in only some rows, and so may what is worked out.
    if value.changed_rows > max(each.changed_rows for each in parents) - few:
        return False
    share = max(each.changed.mean() for each in parents)
    return value.changed_rows <= few or bool(value.changed.mean() < _MOST_FUTURE * share)


def _few(roles: Roles) -> int:
    """As many rows as a label or a window may take off the end of a table."""
    ahead = max([roles.symptoms.horizon, *(int(each.ahead) for each in roles.labels)])
    return (ahead + 1) * roles.changes.clock.history.width


def _is_shuffled_anew(step: Step, path: ValuePath, value: Value) -> bool:
    if value.dates is None or not (value.reshaped and is_out_of_order(value.dates)):
        return False
    given = [each.dates for each in step.inputs.values() if each.dates is not None]
    is_whole = all(len(each) == len(value.dates) for each in given)
    return bool(given) and is_whole and not any(np.array_equal(value.dates, each) for each in given)


def _is_drawn(roles: Roles, step: Step, path: ValuePath, value: Value) -> bool:
    inputs, far = step.inputs.values(), roles.cut / 2
    classes = [each for each in inputs if each.has_rows and each.is_discrete]
    if not classes or any(each.ahead >= far for each in classes):
        return False
    if len(value.old) < _FEWEST_TRAINING_ROWS or value.kind == "summary" or value.is_discrete:
        return False
    if value.dates is not None:
        return value.reshaped and is_out_of_order(value.dates)
    if value.old.dtype.kind in "iu" and value.old.max() < max(len(each.old) for each in inputs):
        return bool(len(np.unique(value.old)) == value.old.size)  # They are row numbers.
    if value.ahead < far or value.reshaped or not value.is_numeric:
        return False
    return any(len(each.old) > len(value.old) and each.holds(value.old.ravel()) for each in inputs)
