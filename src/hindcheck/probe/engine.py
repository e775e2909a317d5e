"""Alter the future, run again, and see whether the past of the forecasts moves."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from hindcheck._util.arrays import Ints
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import listing
from hindcheck.core.findings import Finding, Status
from hindcheck.probe import verdicts
from hindcheck.probe.attempts import Attempt, attempt_each, attempt_one, lost_outputs
from hindcheck.probe.blame.leaks import Proof, failure
from hindcheck.probe.comparison import Comparison, compare
from hindcheck.probe.cuts import at_one_cut, plan, with_trials
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.data.known import schedule
from hindcheck.probe.data.times import distinct
from hindcheck.probe.forecasts.periods import EARLY_SHARE
from hindcheck.probe.inside.records import Tracing
from hindcheck.probe.measured import Measured
from hindcheck.probe.options import ForecastOptions, SearchOptions
from hindcheck.probe.result import RULE, ProbeResult
from hindcheck.probe.runner import Rerunnable, Run, RunFailed, Runner

_MOST_FAILURES = 2  # one crash may come of its cut; after two, the rest would crash too
_RUNS_TO_PROVE = 2  # one on altered data, and one to show that the control repeats
_BACKWARDS = 0.9  # the share of forecasts that step back through a file, if it is read in reverse


def probe(pipeline: Rerunnable, *, progress: bool = False, **options: Any) -> ProbeResult:
    """Look for look-ahead. What stops a verdict is an ERROR in the result, never a pass.

    `pipeline` is a `Pipeline` or a `Script`, and `options` are the fields of `SearchOptions`.
    The verdict takes at most `max_runs` runs, and stops at the first proof. `all_origins` lifts
    the limit and tries each origin; `cut` tries one. Forecasts made before `start` are left out.
    `locate` spends a few more runs on the guilty line and the leak's reach. `all_leaks` plugs each
    leak and searches again, with `max_runs` more each time, until no further one shows.

    A script's runs share `workers` cores. A function runs in this process, unless `workers` asks
    for others. `scheduler` is the address of a Dask cluster to use instead.
    """
    with probing(pipeline, progress=progress, **options) as (result, _):
        return result


@contextmanager
def probing(
    pipeline: Rerunnable, *, progress: bool = False, **options: Any
) -> Iterator[tuple[ProbeResult, Runner | None]]:
    """`probe`'s result and, if its forecasts were found, the runner, which can still be run."""
    asked = SearchOptions(**options)
    if asked.budget is not None:
        asked = replace(asked, max_runs=min(asked.max_runs, asked.budget))
    runner = search = None
    with ExitStack() as stack:
        try:
            runner = stack.enter_context(pipeline.start())
            runner.prepare()
            scored = {timing.actuals for timing in runner.timings.values() if timing.actuals}
            runner.inferred += schedule(runner.history, _stated(pipeline), scored)
            if asked.start:
                _leave_out_before(asked.start, runner)
            search = _Search(pipeline, runner, asked, runner.runs)
            result = search.verdict(progress)
        except Exception as error:  # whatever it was, the pipeline is neither cleared nor convicted
            cause = verdicts.cause(error)
            finding = Finding(RULE, Status.ERROR, pipeline.subject, cause)
            if search:
                result = search.result(ProbeResult(finding))
            elif runner:
                result = ProbeResult(finding, runner.runs, inferred=runner.inferred)
            else:
                result = ProbeResult(finding, 0)
        yield result, runner if search else None


def _stated(pipeline: Rerunnable) -> ForecastOptions:
    return pipeline if isinstance(pipeline, ForecastOptions) else ForecastOptions()


def _leave_out_before(start: str, runner: Runner) -> None:
    history = runner.history
    step = history.step_of(start)
    runner.timings = {name: each.since(step, history) for name, each in runner.timings.items()}


@dataclass
class _Search:
    """The search for a proof, once the control has run."""

    pipeline: Rerunnable
    runner: Runner
    options: SearchOptions
    runs: int
    tried: set[int] = field(default_factory=set)
    measured: Measured = field(default_factory=Measured)
    warning: Finding | None = None
    repeats: bool = False
    """Whether the control is already known to repeat."""

    @property
    def origins(self) -> Ints:
        """Those that have a forecast and a future."""
        outputs, found = self.runner.control.outputs, []
        for name, timing in self.runner.timings.items():
            made = np.isfinite(outputs[name].values).any(axis=1)
            found.append(timing.origins[made])
            if timing.origins_if_dated_by_target is not None:
                found.append(timing.origins_if_dated_by_target[made])
        origins = distinct(np.concatenate(found))
        return origins[(origins >= 0) & (origins < self.runner.history.last)]

    def verdict(self, progress: bool) -> ProbeResult:
        """A pass or a failure. Raises `AuditError` where there is neither."""
        if not (proof := self.proof(progress)):
            return self._passed()
        again = partial(self._again, progress=progress)
        found = failure(self.pipeline, self.runner, proof, self.options, again, self.runs, progress)
        return self.result(found)

    def _again(self, plugged: Runner, most_runs: int, progress: bool) -> tuple[Proof | None, int]:
        options = replace(self.options, max_runs=most_runs)
        search = _Search(self.pipeline, plugged, options, 0, repeats=True)
        return search.proof(progress), search.runs

    def proof(self, progress: bool) -> Proof | None:
        options, alterations = self.options, self._alterations()
        if not options.all_origins:
            # One run is kept for checking a proof.
            alterations = alterations[: max(options.max_runs - self.runs - 1, 1)]
        attempts = attempt_each(
            self.runner, alterations, options.workers, options.scheduler, progress
        )
        with closing(attempts):
            return self._first_proof(attempts)

    def _alterations(self) -> list[Alteration]:
        history, origins, cut = self.runner.history, self.origins, self.options.cut
        if not len(origins):
            raise AuditError(
                "No forecast is made before the data ends, so there is no future to alter. "
                "Hold some rows out, and forecast those."
            )
        trials = [timing.trials for timing in self.runner.timings.values()]
        if cut is None:
            firsts = [timing.origins.min() for timing in self.runner.timings.values()]
            planned = plan(history, origins, firsts, self.runner.is_function)
            return with_trials(planned, trials, origins)
        step = history.step_of(cut)
        if not origins[0] <= step < history.last:
            first, last = history.label(origins[0]), history.label(history.last - 1)
            raise AuditError(f"A cut must lie between {first} and {last}.")
        return at_one_cut(history, step, self.runner.is_function, trials)

    def _first_proof(self, attempts: Iterator[Attempt]) -> tuple[Alteration, Comparison] | None:
        failures = 0
        for attempt in attempts:
            self.runs += attempt.runs
            cut = self.runner.history.label(attempt.alteration.cut)
            if attempt.alteration.only_removes:
                if proof := self._after_removal(attempt):
                    return attempt.alteration, proof
            elif isinstance(attempt.outcome, RunFailed):
                self.runner.obstacles.append(verdicts.failure(cut, attempt.outcome))
                failures += 1
            else:
                self.tried.add(attempt.alteration.cut)
                if proof := self._proof(attempt.alteration, attempt.outcome):
                    return self._beyond_doubt(attempt.alteration, proof)
                if attempt.unsettled:
                    self._note(verdicts.UNSETTLED)
                if attempt.alteration.style == "within":
                    self._note(verdicts.WITHIN)
                if lost := lost_outputs(self.runner.control, attempt.outcome):
                    what = f"it did not make {listing(lost)}"
                    self.runner.obstacles.append(verdicts.failure(cut, what))
                if attempt.changed_rows:
                    self.runner.obstacles.append(verdicts.CHANGED_ROWS)
            out_of_runs = self.runs + _RUNS_TO_PROVE > self.options.max_runs
            if failures == _MOST_FAILURES or (out_of_runs and not self.options.all_origins):
                break
        return None

    def _after_removal(self, attempt: Attempt) -> Comparison | None:
        """The loss of a whole series is a proof. Any other change may come of a split by share."""
        runner, alteration = self.runner, attempt.alteration
        history = runner.history
        if isinstance(attempt.outcome, RunFailed):
            self._note(verdicts.not_removed(history.label(alteration.cut), attempt.outcome))
            return None
        for each in compare(runner.control, attempt.outcome, runner.timings, alteration.cut):
            if alteration.style == "shorten":
                if each.leaks and each.lost_a_series:
                    self._check_repeatable()
                    return each
            elif (changed := each.changed_by_removal(history.last - alteration.cut)).any():
                self.warning = verdicts.warned(self.pipeline, history, each, changed)
        return None

    def _beyond_doubt(
        self, alteration: Alteration, proof: Comparison
    ) -> tuple[Alteration, Comparison]:
        """The proof again, with each value known as early as it can have been. Or a question."""
        history, steps = self.runner.history, np.diff(proof.timing.origins)
        is_undated = not any(table.clock for table in history.tables)
        is_backwards = np.count_nonzero(steps < 0) > _BACKWARDS * len(steps)
        if is_undated and is_backwards and not _stated(self.pipeline).order:
            raise AuditError(verdicts.UNKNOWN_ORDER)
        if not history.is_in_doubt(alteration.cut):
            return alteration, proof
        attempt = attempt_one(self.runner, replace(alteration, reading="earliest"))
        self.runs += attempt.runs
        if isinstance(attempt.outcome, Run) and (
            again := self._leak(attempt.alteration, attempt.outcome)
        ):
            return attempt.alteration, again
        raise AuditError(verdicts.in_doubt(history.label(alteration.cut), history.known.questions))

    def _note(self, text: str) -> None:
        if text not in self.runner.inferred:
            self.runner.inferred.append(text)

    def _passed(self) -> ProbeResult:
        if self.runner.obstacles:
            raise AuditError(self.runner.obstacles[0])
        outputs, moved = self.runner.control.outputs, self.measured.moved
        if misplaced := self.measured.misplaced:
            raise AuditError(verdicts.MISPLACED.format(listing(misplaced)))
        lead = self.measured.lead(self.runner.timings)
        if moved != set(outputs):
            # Forecasts from one origin rightly ignore all that follows it. They must heed the past.
            self.runs += 1
            everything = attempt_one(self.runner, Alteration(0, "rise", reshapes=True))
            if isinstance(everything.outcome, RunFailed):
                raise AuditError(f"With other data throughout, {everything.outcome}.")
            self._compare(everything.alteration, everything.outcome)
        unmoved = [name for name in outputs if name not in moved]
        if not moved or any(np.nanstd(outputs[name].values) > 0 for name in unmoved):
            raise AuditError(verdicts.NOTHING_MOVED.format(listing(unmoved)))
        tried, origins = len(self.tried), len(self.origins)
        finding = self.warning or verdicts.passed(
            self.pipeline.subject, tried, origins, lead, self.measured.reactions
        )
        return self.result(ProbeResult(finding))

    def result(self, found: ProbeResult) -> ProbeResult:
        """With what the search took, and what it inferred."""
        return replace(
            found,
            runs=self.runs,
            origins_tried=len(self.tried),
            origins=len(self.origins),
            inferred=[*self.runner.inferred, *verdicts.forecasts_found(self.runner)],
        )

    def _compare(self, alteration: Alteration, run: Run) -> list[Comparison]:
        comparisons = list(compare(self.runner.control, run, self.runner.timings, alteration.cut))
        self.measured.add(comparisons)
        return comparisons

    def _leak(self, alteration: Alteration, run: Run) -> Comparison | None:
        runner, comparisons = self.runner, self._compare(alteration, run)
        early = EARLY_SHARE * runner.history.last
        if len(comparisons) > 1 and all(
            each.timing.question and each.looks_ahead and each.timing.origins.min() >= early
            for each in comparisons
        ):
            # Whichever of them is the forecast, it leaks.
            runner.timings = {n: replace(each, question=None) for n, each in runner.timings.items()}
            comparisons = self._compare(alteration, run)
        for each in comparisons:
            if each.timing.question and (each.looks_ahead or each.leaks_if_dated_by_target):
                runner.obstacles.append(each.timing.question)
            elif each.looks_ahead and not each.leaks:
                runner.obstacles.append(verdicts.MISPLACED.format(each.control.name))
            elif each.leaks_if_dated_by_target:
                runner.obstacles.append(verdicts.AMBIGUOUS_DATES)
        return next((each for each in comparisons if each.leaks), None)

    def _proof(self, alteration: Alteration, run: Run) -> Comparison | None:
        """A change that neither a misplaced origin nor noise accounts for."""
        checked = set()
        while (leak := self._leak(alteration, run)) and (counting := leak.timing.counting):
            check = Alteration.of_rows(alteration.cut + counting.ahead)
            if (check := replace(check, reshapes=counting.thins)) in checked:
                break
            checked.add(check)
            self._check_origins(check)
        if not leak:
            return None
        self._check_repeatable()
        return self._leak(alteration, run)

    def _check_origins(self, check: Alteration) -> None:
        """Rows that were counted off may skip steps. One whose actual still moves lies later."""
        runner = self.runner
        self.runs += 1
        try:
            run = runner.run(check)
        except RunFailed as error:
            raise AuditError(verdicts.failure(runner.history.label(check.cut), error)) from error
        timings = dict(runner.timings)
        for name, timing in timings.items():
            if timing.counting and timing.counting.thins == check.reshapes:
                old, new = runner.control.outputs[name], run.outputs.get(name)
                later = old.actuals_changed_in(new) if new else None
                later = np.ones(len(old.values), dtype=bool) if later is None else later
                timings[name] = replace(timing, counting=timing.counting.after(check.cut, later))
        runner.timings = timings

    def _check_repeatable(self) -> None:
        """A change proves nothing unless two runs on the same data agree."""
        if self.repeats:
            return
        runner = self.runner
        # In this process, a library that the first run imported is seeded only from the second.
        for _ in range(1 if runner.isolated else 2):
            self.runs += 1
            before, again = (
                runner.control,
                runner.run(
                    None, Tracing() if self.options.locate or self.options.all_leaks else None
                ),
            )
            comparisons = list(compare(before, again, runner.timings, runner.history.last))
            noisy = [each for each in comparisons if each.changed.any() or each.has_other_rows]
            if not noisy or not any(each.has_other_rows for each in noisy):
                runner.control = again
            if not noisy:
                return
        raise AuditError(verdicts.noise(noisy[0]))
