"""Convict statements by experiment.

The altered run is made again with one suspect's values put back as the real data has them. If that
moves a forecast that was made by the cut, later data reaches that forecast through the suspect. It
then stays plugged, and the new trace shows what is left, until no such forecast differs from the
control's. So a statistic that is only plotted is never blamed, and a second leak hides no first.
"""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Changes, Step
from hindcheck.probe.blame.experiments import Experiments, Outcome
from hindcheck.probe.blame.origins import columns_behind, origin
from hindcheck.probe.blame.past_rows import past_rows_only
from hindcheck.probe.blame.plugs import Plug
from hindcheck.probe.blame.roles import Roles, Symptoms
from hindcheck.probe.blame.suspects import Suspect, Test, ranked
from hindcheck.probe.blame.values import Clock
from hindcheck.probe.comparison import Comparison
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.times import distinct

_LOG = logging.getLogger(__name__)

_LATE_CUT = 0.8  # of the origins: most forecasts lie before it, and some future is left to alter
_MOST_ROWS = 0.9  # lie within the horizon; a gap in the data puts the others further
_MOST_CULPRITS = 4  # at one cut. Each costs runs, and a search for all leaks goes on from them
_MOST_RUNS_FOR_MORE = 5  # in vain, once there is a line to show
_MOST_RUNS_IN_VAIN = 10  # in a row. Doubling the batches, so many clear some hundred statements


@dataclass(frozen=True)
class Culprit:
    """A statement that an experiment has convicted."""

    step: Step
    cause: Cause
    tested: Suspect
    """It is another statement, if that only used the rows or columns which this one chose."""
    plug: Plug
    evidence: Outcome
    """A run that leaks through it, with the other culprits plugged if that was tried."""
    columns: Sequence[str]
    """Those that it was made from, the nearest first."""
    past_rows: Plug = ()
    """For a shuffled split: what keeps the models that train on it to the rows up to a cut."""


class Located(NamedTuple):
    """All that further runs have shown of a proved leak."""

    alteration: Alteration
    """On which the experiments were made."""
    reach: int
    culprits: Sequence[Culprit] = ()
    is_repaired: bool = False
    """Whether the leak was gone at that cut once they were plugged."""
    span: tuple[Step, Step] | None = None
    """With no culprit: the first statement with altered data, and one that the leak had reached."""


def locate(
    experiments: Experiments,
    alteration: Alteration,
    proof: Comparison,
    report: Callable[[Sequence[Step]], None],
) -> Located:
    """The guilty statements, the largest leak first. `report` is told of each before its test."""
    late, reach = _late(experiments, alteration, proof), proof.reach
    outcome = experiments.run(late, traced=True) if late else None
    symptoms = Symptoms(_horizon(proof, outcome), None)
    try:
        if late and outcome and not outcome.comparison.has_other_rows:
            symptoms = replace(symptoms, is_everywhere=outcome.comparison.leaks)
            if outcome.comparison.leaks:
                alteration, reach = late, max(reach, outcome.comparison.reach)
            elif outcome.is_discrete:
                symptoms = replace(symptoms, is_everywhere=None)
            else:
                harmless = _roles(experiments, late, outcome, symptoms).looking_ahead()
                symptoms = replace(symptoms, harmless=harmless)
        if alteration is not late:
            outcome = experiments.run(alteration, traced=True)
        if outcome is None or not outcome.comparison.leaks:
            return Located(alteration, reach)
        return _Trial(experiments, alteration, symptoms, report, outcome).verdict(reach)
    except (ValueError, TypeError, IndexError):  # a value of a kind that cannot be compared
        _LOG.debug("The traces could not be compared.", exc_info=True)
        return Located(alteration, reach)


def _late(experiments: Experiments, alteration: Alteration, proof: Comparison) -> Alteration | None:
    """With a later cut, the forecasts before it show how far back the change is felt.

    And the end of the training rows is far off, which tells a leak there from one in a feature.
    """
    origins = distinct(proof.timing.origins[proof.timing.origins < experiments.runner.history.last])
    cut = int(origins[int(len(origins) * _LATE_CUT)])
    if cut <= alteration.cut:
        return None
    return Alteration(cut, "rise", reading=alteration.reading, spared=alteration.spared)


def _horizon(proof: Comparison, late: Outcome | None) -> int:
    timing = proof.timing
    if timing.targets is None:
        return (late or Outcome(proof)).horizon
    ahead = np.quantile(timing.targets - timing.origins, _MOST_ROWS)
    return max(int(ahead), 1)


def _roles(
    experiments: Experiments, alteration: Alteration, outcome: Outcome, symptoms: Symptoms
) -> Roles:
    runner = experiments.runner
    clock = Clock(runner.history, alteration, outcome.comparison.made_by_cut)
    return Roles(Changes(runner.control.trace, outcome.trace, clock), outcome, symptoms)


@dataclass
class _Trial:
    experiments: Experiments
    alteration: Alteration
    symptoms: Symptoms
    report: Callable[[Sequence[Step]], None]
    outcome: Outcome
    """Of the latest run with just the `culprits` and the `cleared` plugged."""
    culprits: list[Culprit] = field(default_factory=list)
    cleared: list[Plug] = field(default_factory=list)
    """Sources that reach no forecast. They stay plugged, so that what they feed shows its own."""
    tried: set[Hashable] = field(default_factory=set)
    on_the_way: list[Step] = field(default_factory=list)
    """Statements that all of the leak passes through, though they are not where it arises."""

    def verdict(self, reach: int) -> Located:
        first = roles = _roles(self.experiments, self.alteration, self.outcome, self.symptoms)
        last_run = self.experiments.runs + _MOST_RUNS_IN_VAIN
        size, may_grow = 1, True
        while self.outcome.comparison.leaks and self.experiments.runs < last_run:
            if len(self.culprits) == _MOST_CULPRITS or self.experiments.are_spent:
                break
            if roles.outcome is not self.outcome:
                roles = _roles(self.experiments, self.alteration, self.outcome, self.symptoms)
            if not (batch := self._batch(roles, size)):
                break
            self.report([each.step for each in batch])
            outcome = self._run([each.plug for each in batch], traced=True)
            _LOG.debug("%s: %s, after %s", batch, outcome, self.outcome)
            if outcome and not outcome.differs_from(self.outcome):
                self._clear(batch, outcome)
                size = 2 * size if may_grow else size
            elif len(batch) > 1:
                size, may_grow = len(batch) // 2, False
            else:
                self.tried.add(batch[0].key)
                if outcome and self._convicts(batch[0], outcome, roles):
                    self._add(batch[0], outcome, roles)
                    last_run = self.experiments.runs + _MOST_RUNS_FOR_MORE
                elif outcome and not outcome.comparison.leaks and batch[0].test is Test.WHOLE:
                    self.on_the_way.append(batch[0].step)
                size, may_grow = 1, True
        is_repaired = not self.outcome.comparison.leaks
        culprits = self._needed() if is_repaired else self.culprits
        if any(each.cause is Cause.LABELS_CROSS for each in culprits):
            reach = max(reach, *(int(label.ahead) for label in first.labels), 1)
        span = None if culprits else self._span(first)
        culprits.sort(key=lambda each: -each.evidence.size)
        return Located(self.alteration, reach, culprits, is_repaired, span)

    def _batch(self, roles: Roles, size: int) -> list[Suspect]:
        """Several of a kind are tested at once: a notebook works out much only to show it."""
        suspects = ranked(roles, [each.tested for each in self.culprits])
        left = (each for each in suspects if each.plug and each.key not in self.tried)
        cause, alike = next(groupby(left, lambda each: each.cause), (None, ()))
        # A position may be worked back from its earnings, so that one plug undoes another.
        is_fragile = roles.proof.control.is_position and cause is not Cause.LATER_ROWS
        return list(islice(alike, 1 if is_fragile else size))

    def _run(self, plugs: Sequence[Plug], traced: bool) -> Outcome | None:
        held = [*self.cleared, *(each.plug for each in self.culprits), *plugs]
        return self.experiments.run(self.alteration, held, traced)

    def _clear(self, batch: Sequence[Suspect], outcome: Outcome) -> None:
        self.tried |= {each.key for each in batch}
        is_same = (outcome.moved_actuals == self.outcome.moved_actuals).all()
        if is_same and batch[0].is_source:
            self.cleared += [each.plug for each in batch]
            self.outcome = outcome

    def _convicts(self, suspect: Suspect, outcome: Outcome, roles: Roles) -> bool:
        """Given that plugging it moved a forecast that was made by the cut."""
        before, is_repaired = self.outcome, not outcome.comparison.leaks
        early = before.moved_actuals & before.comparison.made_by_cut
        spares_actuals = bool(not early.any() or outcome.moved_actuals[early].any())
        spares_later = outcome.moves_later_forecasts or not before.moves_later_forecasts
        match suspect.test:
            case Test.PAST:
                return True
            case Test.LABEL if all(each.is_discrete for each in suspect.values.values()):
                return not outcome.has_other_actuals(before)
            case Test.LABEL:
                return spares_actuals
            case Test.WHOLE:
                if suspect.is_source:
                    return spares_later or roles.reaches_far
                # Training rows are not those of the test period too.
                spares_test = outcome.moved_actuals.any() or not before.moved_actuals.any()
                return (spares_later or roles.walks(suspect.step.site)) and bool(spares_test)
            case Test.NEXT_ROWS:
                # A model that is trained on the test period is moved by each of its features.
                is_near = not roles.reaches_far and self.symptoms.is_everywhere is not False
                is_consumer = suspect.plug[0].is_lent
                return (spares_actuals or is_consumer) and (
                    is_near or (is_repaired and (spares_later or not roles.reaches_far))
                )

    def _add(self, suspect: Suspect, outcome: Outcome, roles: Roles) -> None:
        step, cause = origin(suspect, roles)
        columns = columns_behind(suspect, roles.changes)
        culprit = Culprit(step, cause, suspect, suspect.plug, self.outcome, columns)
        if cause is Cause.SHUFFLED:
            lead = max((int(label.ahead) for label in roles.labels), default=0)
            culprit = replace(culprit, past_rows=past_rows_only(roles.changes, lead))
        for place, each in enumerate(self.culprits):
            if each.step.site == step.site:
                self.culprits[place] = replace(each, plug=each.plug + suspect.plug)
                break
        else:
            self.culprits.append(culprit)
        self.outcome = outcome

    def _needed(self) -> list[Culprit]:
        """Without those that only passed on the leak of a later culprit. Each is run on its own."""
        needed = list(self.culprits)
        for culprit in self.culprits[:-1]:  # the last was the last to be plugged
            place = next(n for n, each in enumerate(needed) if each is culprit)
            others = [each.plug for each in needed if each is not culprit]
            self.report([culprit.step])
            outcome = self.experiments.run(self.alteration, [*self.cleared, *others])
            if outcome and outcome.comparison.leaks:
                needed[place] = replace(culprit, evidence=outcome)
            elif outcome and not self._stands_alone(culprit):
                del needed[place]
        return needed

    def _stands_alone(self, culprit: Culprit) -> bool:
        """A source is guilty even if a later plug covers it, unless it may be a label."""
        has_actuals = self.outcome.comparison.control.actual is not None
        return has_actuals and culprit.tested.test in (Test.PAST, Test.LABEL)

    def _span(self, roles: Roles) -> tuple[Step, Step] | None:
        first = next((s for s in roles.steps if any(v.has_rows for v in s.outputs.values())), None)
        ends = [*self.on_the_way, *filter(None, [roles.forecast])]
        return (first, min(ends, key=lambda step: step.order)) if first and ends else None
