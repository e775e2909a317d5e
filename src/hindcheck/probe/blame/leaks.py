"""From one proof to the leaks that the probe reports.

Each is located, plugged, and searched behind, so that none hides another.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from hindcheck._util.errors import AuditError
from hindcheck._util.wording import listing
from hindcheck.core.findings import Finding, Status
from hindcheck.probe.blame.carriers import find_carriers
from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.blame.changes import Step
from hindcheck.probe.blame.experiments import Experiments
from hindcheck.probe.blame.findings import MORE_MAY_REMAIN, Evidence, worded
from hindcheck.probe.blame.locate import Culprit, Located, locate
from hindcheck.probe.blame.plugs import Plug, plugged
from hindcheck.probe.comparison import Comparison
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.forecasts.timing import OutputTiming
from hindcheck.probe.options import SearchOptions
from hindcheck.probe.result import RULE, ProbeResult, location_of
from hindcheck.probe.runner import Rerunnable, Runner

Proof = tuple[Alteration, Comparison]
Search = Callable[[Runner, int], tuple[Proof | None, int]]
"""Looks for a proof, in at most so many runs of a runner whose control is known to repeat, and
counts its runs. What kept it from finishing is left in the runner's `obstacles`."""

_MOST_SEARCHES = 12  # each finds a leak, or more of one
_FEWEST_RUNS_TO_SEARCH = 3  # a proof, its trace, and one experiment
_MOST_SHOWN = 4  # statements in a line of progress


def failure(
    pipeline: Rerunnable,
    runner: Runner,
    proof: Proof,
    options: SearchOptions,
    search: Search,
    runs: int,
    progress: bool,
) -> ProbeResult:
    """The result for a pipeline that was proved to leak, in so many runs."""
    hunt = _Hunt(runner, progress, inf if options.budget is None else options.budget - runs)
    obstacle = None
    if options.locate or options.all_leaks:
        hunt.say("Found a leak. Looking for its line.")
        hunt.add(proof)
    else:
        hunt.found.append(Evidence(proof[1], proof[1].reach))
    if options.all_leaks:
        obstacle = hunt.search_on(search, options.max_runs)
    leaks, findings = zip(*(worded(pipeline, runner, each) for each in hunt.found), strict=True)
    first, *further = findings
    unchecked = None
    if not options.all_leaks:
        first = replace(first, message=f"{first.message} {MORE_MAY_REMAIN}")
    elif obstacle:
        message = f"Other leaks may remain. {obstacle}"
        unchecked = Finding(RULE, Status.NOT_CHECKED, pipeline.subject, message)
    return ProbeResult(
        first,
        runs_to_locate=hunt.runs,
        leaks=leaks,
        further=further,
        unchecked=unchecked,
        no_more_leaks=options.all_leaks and not obstacle,
    )


@dataclass
class _Hunt:
    runner: Runner
    progress: bool
    budget: float
    found: list[Evidence] = field(default_factory=list)
    runs: int = 0
    is_lost: bool = False
    """Whether the last proof led to no statement. It may come of a choice that was found."""

    @property
    def plugs(self) -> list[Plug]:
        return [each.culprit.plug for each in self.found if each.culprit]

    def experiments(self, plugs: Sequence[Plug], proof: Comparison) -> Experiments:
        return Experiments(plugged(self.runner, plugs), proof.control.name, self.budget - self.runs)

    def say(self, text: str) -> None:
        if self.progress:
            print(text, file=sys.stderr, flush=True)

    def search_on(self, search: Search, most_runs: int) -> str | None:
        """Until a whole search finds nothing. Otherwise returns what stopped it."""
        for _ in range(_MOST_SEARCHES):
            allowed = int(min(most_runs, self.budget - self.runs))
            if allowed < _FEWEST_RUNS_TO_SEARCH:
                return "The budget of runs was spent."
            if self.is_lost:
                return "One was not traced to a statement, so it could not be set aside."
            self.say(f"Looking for another leak, with {len(self.found)} set aside.")
            runner = plugged(self.runner, self.plugs)
            runner.timings = self._without_choices(runner.timings)
            if not runner.timings:
                return None
            try:
                proof, runs = search(runner, allowed)
            except AuditError as error:
                return str(error)
            self.runs += runs
            if proof:
                self.add(proof)
            elif allowed < most_runs and runs + 1 >= allowed - 1:
                return "The budget of runs was spent."
            else:
                return next(iter(runner.obstacles), None)
        return f"The search stops after {_MOST_SEARCHES} rounds."

    def _without_choices(self, timings: Mapping[str, OutputTiming]) -> dict[str, OutputTiming]:
        """A choice that was found has no plug, so its line is no longer compared."""
        found = {each.proof.control.picked_at for each in self.found if each.is_choice}
        outputs = self.runner.control.outputs
        return {name: timings[name] for name in timings if outputs[name].picked_at not in found}

    def add(self, proof: Proof) -> None:
        """Locate what leaks in a run in which all that was found before is plugged."""
        alteration, comparison = proof
        if comparison.control.picked_at:  # What that line returned is what changed.
            self.found.append(Evidence(comparison, comparison.reach))
            return
        experiments = self.experiments(self.plugs, comparison)
        located = locate(experiments, alteration, comparison, self._testing)
        self.runs += experiments.runs
        known = {each.culprit.step.site: n for n, each in enumerate(self.found) if each.culprit}
        earlier = self.plugs
        choice = next((n for n, each in enumerate(self.found) if each.is_choice), None)
        for culprit in located.culprits:
            place = known.get(culprit.step.site, choice if culprit.cause is Cause.CHOICE else None)
            if place is not None:  # its plug was too small
                self.found[place] = self.found[place].with_more(culprit)
            else:
                self.found.append(self._evidence(proof, located, culprit, earlier))
        self.is_lost = not located.culprits
        if self.is_lost and choice is None:
            self.found.append(
                self._choice(alteration) or self._evidence(proof, located, None, earlier)
            )

    def _choice(self, alteration: Alteration) -> Evidence | None:
        """A search that ends otherwise on that data, as forecasts that are made with it then do."""
        for name, output in self.runner.control.outputs.items():
            if output.picked_at and not self.runner.timings[name].question:
                runner = plugged(self.runner, self.plugs)
                experiments = Experiments(runner, name, self.budget - self.runs)
                outcome = experiments.run(alteration)
                self.runs += experiments.runs
                if outcome and outcome.comparison.leaks:
                    return Evidence(outcome.comparison, outcome.comparison.reach)
        return None

    def _evidence(
        self, proof: Proof, located: Located, culprit: Culprit | None, earlier: Sequence[Plug]
    ) -> Evidence:
        """The size and the columns of one leak, apart from the others."""
        (alteration, comparison), reach = proof, located.reach
        others = [each.plug for each in located.culprits if each is not culprit]
        if culprit and others:
            alteration, comparison = located.alteration, culprit.evidence.comparison
            reach = max(comparison.reach, reach if culprit.cause is Cause.LABELS_CROSS else 0)
        experiments = self.experiments([*earlier, *others], comparison)
        if len(self.runner.history.inputs) > 1:
            self.say("  Looking for the columns that it comes through.")
        likely = list(culprit.columns if culprit else ())
        target = comparison.timing.actuals
        if target and not (culprit and culprit.tested.has_own_columns):
            likely.insert(0, str(target[1]))
        carriers = find_carriers(experiments, alteration, comparison, likely)
        cause = culprit.cause if culprit else Cause.SAME_ROW
        if cause is not Cause.SAME_ROW and not (cause is Cause.LATER_ROWS and carriers.are_all):
            carriers = replace(carriers, options="")  # No plan excuses a split, or a whole scaler.
        if comparison.control.is_position:
            carriers = replace(carriers, options="")  # Nor are a market's prices ever planned.
        stages = experiments.stages(alteration, carriers.found)
        self.runs += experiments.runs
        is_apart = bool(earlier or others)
        return Evidence(comparison, reach, culprit, located.span, carriers, stages, is_apart)

    def _testing(self, steps: Sequence[Step]) -> None:
        places = dict.fromkeys(str(location_of(*step.site)) for step in steps)
        self.say(f"  Testing {listing(list(places), _MOST_SHOWN)}.")
