"""A proved leak, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hindcheck._util.wording import count, shown
from hindcheck.core.findings import Finding, Location, Status
from hindcheck.probe.blame.advice import Advice, advice_for
from hindcheck.probe.blame.carriers import Carriers
from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Step, column_of
from hindcheck.probe.blame.locate import Culprit
from hindcheck.probe.comparison import Comparison
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.times import distinct
from hindcheck.probe.forecasts.periods import EARLY_SHARE
from hindcheck.probe.inside.records import CapturePoint, Site
from hindcheck.probe.result import RULE, Leak, location_of
from hindcheck.probe.runner import Rerunnable, Runner

MORE_MAY_REMAIN = "Other leaks may remain: `hindcheck probe --all-leaks` looks for them."

_LARGEST_SHARE = 0.995  # above it, a percentage with two digits would be written with an exponent
_FEWEST_DIGITS, _MOST_DIGITS = 4, 16  # enough to read; all that a float has
_ENTRY_POINTS = ("<module>", "main", "run")  # it tells nothing to say where these were called


@dataclass(frozen=True)
class Evidence:
    """All that was measured of one leak."""

    proof: Comparison
    reach: int
    culprit: Culprit | None = None
    span: tuple[Step, Step] | None = None
    """Between which statements it arises, if none was convicted."""
    carriers: Carriers = field(default_factory=Carriers)
    stages: Sequence[str] = ()
    """The columns and files in which one stage hands it to the next."""
    is_apart: bool = False
    """Whether other leaks were plugged in the proof."""

    @property
    def is_located(self) -> bool:
        """Whether its reach and its cause were looked into."""
        return bool(self.culprit or self.span)

    @property
    def is_choice(self) -> bool:
        """Whether what changed is which variant a search took for the best."""
        return self.proof.control.picked_at is not None

    def with_more(self, culprit: Culprit) -> "Evidence":
        """With the plug of another conviction for the same fault."""
        if self.culprit:
            culprit = replace(self.culprit, plug=self.culprit.plug + culprit.plug)
        return replace(self, culprit=culprit)


class _Place(NamedTuple):
    """The narrowest that experiments confirm."""

    location: Location | None = None
    source: str = ""
    sentences: str = ""
    advice: Advice = advice_for(Cause.UNKNOWN)


def worded(pipeline: Rerunnable, runner: Runner, evidence: Evidence) -> tuple[Leak, Finding]:
    """The leak at the forecast that moved most, and the failure with its size, place and fix."""
    history, proof, carriers = runner.history, evidence.proof, evidence.carriers
    place = _place(evidence, runner)
    if evidence.is_located and _earns_its_own_bar(evidence, place):
        place = _at_the_product(evidence, place, runner)
    leak = _leak(pipeline, history, evidence, place)
    effect = {"reach": leak.reach, "change": abs(leak.after - leak.before)}
    noun, verb = ("position", "taken") if proof.control.is_position else ("forecast", "made")
    made = f"{noun} {verb} {'on' if history.dated else 'at'} {leak.origin}"
    if proof.control.picked_at:
        what = f"{leak.output} changed (from number {leak.before:.0f} to {leak.after:.0f})"
    elif proof.has_other_rows and not effect["change"] > 0:
        what = f"which {noun}s had been {verb} by {leak.cut} changed"
    elif effect["change"] > 0 and leak.before:
        effect["relative_change"] = share = effect["change"] / abs(leak.before)
        by = f" by {100 * share:.2g}%" if share < _LARGEST_SHARE else ""
        what = f"the {made} changed{by} ({pair(leak.before, leak.after)})"
    else:
        what = f"the {made} changed ({pair(leak.before, leak.after)})"
    what = (
        f"With other leaks set aside, {what}" if evidence.is_apart else what[0].upper() + what[1:]
    )
    message = (
        f"{what} when the data after {leak.cut} changed. "
        f"The leak reaches at least {count(leak.reach, 'step')} ahead.{carriers.sentence()}"
    )
    if evidence.stages:
        message += f" It is handed on as {', then as '.join(evidence.stages)}."
    fix = place.advice.fix
    if _earns_its_own_bar(evidence, place):
        fix = "This position earns the bar that set it. Shift it by one bar."
    if proof.lost_a_series and not carriers.column:
        fix = "Keep the series that end early: choose each by what was known at the origin."
    fix += carriers.advice()
    spans_most_of_the_data = len(proof.control.values) > history.last / 2
    if proof.cut < EARLY_SHARE * history.last and spans_most_of_the_data:
        fix += " If the early rows are fitted values and not forecasts, give --start."
    return leak, Finding(
        RULE,
        Status.FAIL,
        pipeline.subject,
        message + place.sentences,
        fix,
        leak.location,
        effect | {"before": leak.before, "after": leak.after},
        source=leak.source or None,
        cut=leak.cut,
        column=carriers.column,
        output=leak.output,
        replay=leak.replay,
        runs=leak.runs,
    )


def _leak(pipeline: Rerunnable, history: InputHistory, evidence: Evidence, place: _Place) -> Leak:
    proof = evidence.proof
    old, new = proof.control.values, proof.control.values_in(proof.altered)
    moves = np.where(proof.leaked, np.nan_to_num(np.abs(new - old)), -1)
    row, column = np.unravel_index(moves.argmax(), moves.shape)
    origins = proof.timing.origins
    labels = {step: history.label(step) for step in distinct(origins)}
    runs = {
        "origin": [labels[step] for step in origins],
        "control": old[:, column],
        "altered": new[:, column],
        "made_by_cut": proof.made_by_cut,
    }
    return Leak(
        output=proof.control.name,
        cut=history.label(proof.cut),
        origin=history.label(min(origins[row], proof.cut)),
        before=float(old[row, column]),
        after=float(new[row, column]),
        reach=evidence.reach,
        runs=pd.DataFrame(runs),
        replay=pipeline.replay(history.label(proof.cut)),
        location=place.location,
        source=place.source,
        cause=place.advice.cause,
        summary=place.advice.summary,
        plug=evidence.culprit.plug if evidence.culprit else None,
        past_rows=evidence.culprit.past_rows if evidence.culprit else (),
        is_choice=evidence.is_choice,
    )


def _place(evidence: Evidence, runner: Runner) -> _Place:
    if site := evidence.proof.control.picked_at:  # What that line returned is what changed.
        return _Place(location_of(*site), _source_at(site, runner), "", advice_for(Cause.CHOICE))
    if (culprit := evidence.culprit) is None:
        return _between(*evidence.span) if evidence.span else _Place()
    step, tested = culprit.step, culprit.tested.step
    if culprit.cause is Cause.LATER_ROWS and not step.inputs:
        columns = {column_of(path) for path in culprit.tested.values}
        for path, table in runner.handed_on.items():
            if not columns.isdisjoint(table):  # The statement only reads it.
                sentence = f" It arises in the stage that writes {shown(path)}."
                return _Place(Location(shown(path)), "", sentence, advice_for(culprit.cause))
    event, sentences = step.event, ""
    if tested.site != step.site:
        sentences += f" It takes effect at {location_of(*tested.site)}."
    if event.caller and event.function not in _ENTRY_POINTS:
        sentences += f" The call is at {location_of(*event.caller)}."
    kinds = {path: each for path, each in event.read.items() if each.kind == "object"}
    objects = (each for path, each in kinds.items() if path[:-1] not in kinds)
    calls = " ".join([*(each.values[0] for each in objects), event.calls])
    if all(each.is_lent for each in culprit.plug) and event.written:
        calls += " fit()"  # It hands the data to a model that is fitted later.
    return _Place(location_of(*step.site), event.text, sentences, advice_for(culprit.cause, calls))


def _earns_its_own_bar(evidence: Evidence, place: _Place) -> bool:
    is_plain = place.advice.cause in (Cause.SAME_ROW, Cause.UNKNOWN)
    return evidence.proof.control.is_position and evidence.reach == 1 and is_plain


def _at_the_product(evidence: Evidence, place: _Place, runner: Runner) -> _Place:
    """A signal may use its own bar. The fault is the line that has it earn that bar's return."""
    point = evidence.proof.control.group
    if not isinstance(point, CapturePoint) or point.kind != "product":
        return place
    location = location_of(*point.scope[0])
    is_elsewhere = place.source and place.location != location
    sentence = f" The position takes in that bar at {place.location}." if is_elsewhere else ""
    return _Place(location, _source_at(point.scope[0], runner), sentence, place.advice)


def _source_at(site: Site, runner: Runner) -> str:
    return next((each.text for each in runner.control.trace if each.site == site), "")


def _between(first: Step, last: Step) -> _Place:
    start, end = location_of(*first.site), location_of(*last.site)
    function = first.event.function
    within = f" in {function}()," if function == last.event.function != "<module>" else ""
    sentence = f" No experiment confirmed one line. It arises{within} between {start} and {end}."
    if start.file != end.file:
        return _Place(sentences=sentence)
    cell = start.cell if start.cell == end.cell else None
    return _Place(Location(start.file, cell=cell), sentences=sentence)


def pair(before: float, after: float) -> str:
    """With as many digits as it takes to tell them apart."""
    choices = range(_FEWEST_DIGITS, _MOST_DIGITS + 1)
    digits = next((n for n in choices if f"{before:.{n}g}" != f"{after:.{n}g}"), _FEWEST_DIGITS)
    return f"from {before:.{digits + 1}g} to {after:.{digits + 1}g}"
