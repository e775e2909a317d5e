"""Follow what a convicted statement was given back to the statement that chose it.

An experiment shows that certain rows or columns carry a leak. They are often chosen elsewhere: by a
shuffle, a splitter, a mask or a list of features. That is where the repair goes.
"""

import re
from collections import Counter

import numpy as np

from hindcheck._util.arrays import Ints
from hindcheck.probe.blame.advice import advice_for
from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Changes, Step, column_of
from hindcheck.probe.blame.roles import Roles
from hindcheck.probe.blame.suspects import Suspect, Test
from hindcheck.probe.blame.suspects.sources import is_helpers_part
from hindcheck.probe.blame.values import Value

_PICKS = re.compile(r"\b((arg|idx|nanarg)m(in|ax)|(arg)?sort\w*|nlargest|nsmallest|min|max)\(")
_MOST_ANCESTORS = 30  # they only order a search
_NEWEST_FIRST = 0.9  # the share of rows that step back in time; the rest start another series


def origin(suspect: Suspect, roles: Roles) -> tuple[Step, Cause]:
    """The statement to repair, and what it does wrong."""
    changes, step = roles.changes, suspect.step
    in_any_order = suspect.is_source and advice_for(suspect.cause, step.event.calls).in_any_order
    if not in_any_order and (read := _read_newest_first(roles)):
        return read, Cause.UNSORTED
    if suspect.cause in (Cause.SAME_ROW, Cause.LABEL_AS_FEATURE):
        return _list_of_columns(suspect, changes) or step, suspect.cause
    if suspect.cause is Cause.SHUFFLED and suspect.test is Test.PAST:
        return _splitter(step, changes), Cause.SHUFFLED
    if search := _search_within(suspect, changes) or _search_around(suspect, roles):
        return search, Cause.CHOICE
    if suspect.test is not Test.WHOLE and not step.fits:
        return step, suspect.cause
    cause = Cause.CHOICE if _scores_candidates(suspect, changes) else suspect.cause
    while mixed := _earlier(changes, step, [v for v in step.inputs.values() if v.is_scattered]):
        step, cause = mixed, Cause.SHUFFLED
    chooser, is_shuffled = _chooser_of_rows(step, changes)
    return chooser, Cause.SHUFFLED if is_shuffled else cause


def columns_behind(suspect: Suspect, changes: Changes) -> list[str]:
    """The labels of the altered columns that a suspect's values come from, the nearest first."""
    values, steps, seen = list(suspect.values.items()), [suspect.step], {suspect.step}
    for step in steps:
        values += step.inputs.items()
        makers = [changes.makers[each] for each in step.inputs.values() if each in changes.makers]
        steps += [each for each in dict.fromkeys(makers) if each not in seen]
        seen.update(makers)
    columns = [each for table in changes.clock.history.tables for each in table.columns.items()]
    labels = []
    for path, value in values[:_MOST_ANCESTORS]:
        if (column := column_of(path)) in changes.clock.history.column_names:
            labels.append(str(column))
        elif value.is_numeric:  # It may be a column under another name, or none.
            cells = np.float32(value.old[value.changed].ravel()[:1])
            labels += [str(name) for name, own in columns if np.isin(cells, np.float32(own)).all()]
    return labels


def _scores_candidates(suspect: Suspect, changes: Changes) -> bool:
    """Whether it sums up two series, such as forecasts and actuals, for the best to be picked."""
    step, values = suspect.step, set(suspect.values.values())
    if (
        not values
        or any(each.has_rows for each in values)
        or sum(v.has_rows for v in step.inputs.values()) <= 1
    ):
        return False
    readers = (each for each in changes.steps if not values.isdisjoint(each.inputs.values()))
    is_compared = any(_PICKS.search(each.event.calls) for each in readers)
    is_repeated = len(changes.passes[step.site]) > 1 and all(each.old.size == 1 for each in values)
    return is_compared or is_repeated


def _search_within(suspect: Suspect, changes: Changes) -> Step | None:
    """An object such as a backtest may rightly hold all the data, until it is told to search."""
    step = suspect.step
    users = (
        each for each in changes.steps[step.order :] if each.objects_read & step.objects_written
    )
    fit = next((each for each in users if each.fits), None)
    is_lent = all(each.is_lent for each in suspect.plug)
    return fit if is_lent and fit and "optimi" in fit.event.calls else None


def _search_around(suspect: Suspect, roles: Roles) -> Step | None:
    """The statement that has a helper work out one score after another, as `max(key=...)` does."""
    passes = roles.changes.passes
    is_score = suspect.values and all(each.old.size == 1 for each in suspect.values.values())
    if not (is_score and is_helpers_part(roles, suspect)):
        return None
    callers = Counter(each.event.caller for each in passes[suspect.step.site])
    [(caller, calls)] = callers.most_common(1)
    own = passes.get(caller, []) if caller else []
    return own[0] if own and calls > len(own) and _PICKS.search(own[0].event.calls) else None


def _chooser_of_rows(step: Step, changes: Changes) -> tuple[Step, bool]:
    """Where the rows that a statement picks were chosen, and whether they are out of order."""
    given = max((len(value.old) for value in step.inputs.values()), default=0)
    rows = [each for each in step.pickers if each.picks < given or each.picks_out_of_order]
    is_shuffled = False
    while chooser := _earlier(changes, step, rows):
        step, picked = chooser, {each.picks for each in rows}
        is_shuffled |= any(each.picks_out_of_order for each in rows)
        rows = [
            each
            for each in step.pickers
            if (each.picks_out_of_order if is_shuffled else each.picks in picked)
        ]
        if not rows and step.event.text.startswith("for "):  # over the folds of a splitter
            folds = (each for fold in changes.passes[step.site] for each in fold.made.values())
            is_shuffled |= any(each.picks_out_of_order for each in folds)
            step = _splitter(step, changes)
    return step, is_shuffled


def _splitter(step: Step, changes: Changes) -> Step:
    """Where the object was made, if a statement loops over the folds of one."""
    is_loop = step.event.text.startswith("for ")
    return next(iter(changes.object_makers[step]), step) if is_loop else step


def _earlier(changes: Changes, step: Step, values: list[Value]) -> Step | None:
    makers = (changes.makers.get(value) for value in values)
    return next((each for each in makers if each and each.order < step.order), None)


def _list_of_columns(suspect: Suspect, changes: Changes) -> Step | None:
    """`X = frame[features]` is repaired where the features are listed."""
    step = suspect.step
    columns = [column for path in step.inputs if (column := column_of(path))]
    lists = [
        v for v in step.read.values() if v.old.dtype.kind == "U" and np.isin(columns, v.old).any()
    ]
    return _earlier(changes, step, lists) if step.event.selects else None


def _read_newest_first(roles: Roles) -> Step | None:
    """Where rows came in newest first, if the forecasts were still made in that order."""
    tables = roles.changes.clock.history.tables
    if not (
        any(table.newest_first for table in tables) and _steps_back(roles.proof.timing.origins)
    ):
        return None
    backwards = (
        s
        for s in roles.steps
        for v in s.outputs.values()
        if v.steps is not None and _steps_back(v.steps)
    )
    step = next(backwards, None)
    if step and not step.inputs:  # Its numbers were still text when they were read.
        return next(iter(roles.changes.object_makers[step]), step)
    return step


def _steps_back(steps: Ints) -> bool:
    return len(steps) > 1 and bool((np.diff(steps) < 0).mean() > _NEWEST_FIRST)
