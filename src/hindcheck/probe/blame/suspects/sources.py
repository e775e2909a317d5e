"""Statements that make the past of a value, a statistic or a model from their inputs' future."""

import re
from collections.abc import Iterator
from functools import partial
from math import isfinite

from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Step
from hindcheck.probe.blame.roles import Roles
from hindcheck.probe.blame.suspects.rows import cause_of_rows
from hindcheck.probe.blame.suspects.suspect import (
    Suspect,
    Test,
    lending,
    lent,
    restoring,
    statements_with,
)
from hindcheck.probe.blame.values import Value
from hindcheck.probe.inside.records import Site, ValuePath

_CLOCKS = re.compile(r"\b(now|today|time|perf_counter)\(")


def sources(roles: Roles) -> Iterator[Suspect]:
    """Those whose output looks further ahead than what they were given."""
    for step, values in statements_with(roles, partial(_looks_further, roles)):
        labels = {path: value for path, value in values.items() if value in roles.labels}
        if others := {path: value for path, value in values.items() if path not in labels}:
            plug, test = restoring(roles, step, others, roles.lead), Test.PAST
            if not any(each.steps is not None or each.has_rows for each in others.values()):
                test = Test.WHOLE
                # What is the same in this run may differ at another cut.
                given = {p: v for p, v in step.read.items() if v.changed_rows or v.has_rows}
                plug += lending(roles, step, given) if step.objects_written else ()
            elif roles.labels and all(map(roles.is_near, others.values())):
                test = Test.LABEL  # A label may be made from it.
            if step is roles.forecast and step.applies_a_model and test is Test.PAST:
                plug += lending(roles, step, step.inputs)  # It may be captured within the call.
            yield Suspect(step, others, test, Cause.LATER_ROWS, plug)
        # A feature may equal the label. Only the actuals can tell the two apart.
        if labels and roles.proof.control.actual is not None:
            plug = restoring(roles, step, labels, 0)
            yield Suspect(step, labels, Test.LABEL, Cause.LATER_ROWS, plug)


def learners(roles: Roles) -> list[Suspect]:
    """A model may show nothing of what it has learned. So it is lent the real data instead."""
    firsts: dict[Site, Step] = {}
    for step in sorted(roles.learners, key=lambda each: each.order):
        if step.inputs and isfinite(roles.looks_ahead(list(step.inputs.values()))):
            firsts.setdefault(step.site, step)
    suspects = [*_fed_by_helpers(roles)]
    for step in firsts.values():
        if not step.applies_a_model or roles.reaches_far:
            plug = lending(roles, step, step.inputs)
            suspects.append(Suspect(step, step.inputs, Test.WHOLE, Cause.LATER_ROWS, plug))
        elif not roles.symptoms.is_everywhere or roles.walks(step.site):
            # It also forecasts, so it keeps its features, and is lent only its labels.
            labels = {
                path: value
                for path, value in step.inputs.items()
                if roles.is_near(value) or roles.holds_actuals(value)
            }
            cause, plug = cause_of_rows(roles, step, ()), lending(roles, step, labels)
            suspects.append(Suspect(step, labels, Test.WHOLE, cause, plug))
    return sorted(suspects, key=partial(is_helpers_part, roles))


def widened(roles: Roles, suspect: Suspect) -> Suspect:
    """With all that it writes, and what it may keep out of sight."""
    same = (each for each in roles.steps if each.event.key == suspect.step.event.key)
    step = next(same, suspect.step)
    plug = restoring(roles, step, step.made, None) + lending(roles, step, step.inputs)
    return Suspect(suspect.step, suspect.values, Test.PAST, suspect.cause, plug)


def is_helpers_part(roles: Roles, suspect: Suspect) -> bool:
    """A helper that hands back what it learned from its arguments had no say in their rows."""
    step, event = suspect.step, suspect.step.event
    is_in_helper = event.caller is not None and event.function != "<module>"
    if not (is_in_helper and suspect.is_source and suspect.test is Test.WHOLE):
        return False
    if not roles.returned.isdisjoint([*suspect.values.values(), *step.objects_written]):
        return True
    is_stored = bool(step.outputs) and all(len(path) > 1 for path in step.outputs)
    makers = (roles.changes.makers.get(value) for value in step.inputs.values())
    is_given = all(not each or each.event.function != event.function for each in makers)
    return is_stored and is_given and all(len(path) == 1 for path in step.inputs)


def _looks_further(roles: Roles, step: Step, path: ValuePath, value: Value) -> bool:
    # A helper on bare arrays knows nothing of time. Its caller gave it all the rows.
    if step in roles.in_the_dark or (step.event.is_callback and value.dates is None):
        return False
    if value.steps is None and (roles.walks(step.site) or _reads_the_clock(step)):
        return False
    return value.ahead > roles.looks_ahead(step.parents(path))


def _reads_the_clock(step: Step) -> bool:
    return not step.inputs and bool(_CLOCKS.search(step.event.calls))


def _fed_by_helpers(roles: Roles) -> Iterator[Suspect]:
    """Those that fit an object which a helper has made from the data."""
    for step in roles.steps:
        if step.fits and not step.inputs:
            within = roles.changes.within(step)
            givers = (each for each in within if each.objects_written - each.objects_read)
            if plug := tuple(held for each in givers for held in lent(each, each.inputs)):
                yield Suspect(step, {}, Test.WHOLE, Cause.LATER_ROWS, plug)
