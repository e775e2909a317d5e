"""Alter the future, run again, and see whether the past of the forecasts moves."""

from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hindcheck.findings import AuditError, Finding, Status
from hindcheck.parallel import parallel_map
from hindcheck.probe.alter import Alteration
from hindcheck.probe.cuts import plan
from hindcheck.probe.result import Leak, ProbeResult
from hindcheck.probe.runner import Rerunnable, Run, RunFailed, Runner
from hindcheck.probe.timing import Timing, find_timing

RULE = "lookahead"


def probe(
    pipeline: Rerunnable,
    *,
    max_runs: int = 18,
    all_origins: bool = False,
    locate: bool = True,
    progress: bool = False,
) -> ProbeResult:
    """Look for look-ahead. What stops a verdict is an ERROR in the result, never a pass.

    The verdict takes at most `max_runs` runs (3 or more), or with `all_origins` one an origin.
    It stops at the first proof. `locate` spends a few more on naming the guilty line.
    """
    if max_runs < 3:
        raise AuditError("A probe takes at least 3 runs: a control, an alteration and a check.")
    try:
        with pipeline.start() as runner:
            timings = {
                name: find_timing(output, runner.history, pipeline.horizon, pipeline.dated_by)
                for name, output in runner.control.outputs.items()
            }
            search = _Search(pipeline, runner, timings, runner.control, runner.runs)
            return search.go(None if all_origins else max_runs - 2, progress)
    except AuditError as error:
        return ProbeResult(Finding(RULE, Status.ERROR, pipeline.subject, str(error)), runs=0)


@dataclass
class _Search:
    pipeline: Rerunnable
    runner: Runner
    timings: dict[str, Timing]
    control: Run
    runs: int
    moved: bool = False
    doubtful: bool = False
    tried: set[int] = field(default_factory=set)

    def go(self, most: int | None, progress: bool) -> ProbeResult:
        origins = np.concatenate([timing.origins for timing in self.timings.values()])
        trials = plan(self.runner.history, origins, most)
        if not trials:
            raise AuditError("No forecast is made before the end of the data.")
        label = "Probing" if progress else None
        with closing(parallel_map(self.runner.run, trials, workers=1, progress=label)) as runs:
            for trial, run in runs:
                self.runs += 1
                self.tried.add(trial.cut)
                if self._leak(trial, run):
                    self._check_repeatable()
                    if leak := self._leak(trial, run):
                        message = (
                            f"The forecast made on {leak.origin} changed from {leak.before:.6g} to "
                            f"{leak.after:.6g} when data after {leak.cut} changed."
                        )
                        return self._result(Status.FAIL, message, origins, leak)
        if not self.moved:
            self.runs += 1
            self._leak(Alteration(-1), self.runner.run(Alteration(-1)))
        if not self.moved:
            raise AuditError("Altering all of the data moved no forecast.")
        if self.doubtful:
            raise AuditError("Say whether the forecasts are dated by origin or by target.")
        message = f"No look-ahead at {len(self.tried)} of {len(set(origins))} origins."
        return self._result(Status.PASS, message, origins)

    def _check_repeatable(self) -> None:
        for _ in range(2):  # a library that the first run imported is seeded only from the second
            self.runs += 1
            before, self.control = self.control, self.runner.run(None)
            after = self.control.outputs
            if not any(o.changed_in(after[name]).any() for name, o in before.outputs.items()):
                return
        raise RunFailed("Two runs on the same data disagree, though every generator was seeded.")

    def _leak(self, trial: Alteration, run: Run) -> Leak | None:
        label = self.runner.history.label
        for name, timing in self.timings.items():
            old, new = self.control.outputs[name], run.outputs[name]
            changed = old.changed_in(new)
            self.moved |= bool(changed.any())
            self.doubtful |= bool(changed[timing.origins - timing.doubt <= trial.cut].any())
            settled = timing.made_by(trial.cut, old, new)
            changed &= settled[:, None]
            if changed.any():
                values = old.values_in(new)
                size = np.where(changed, np.nan_to_num(abs(values - old.values), nan=np.inf), -1)
                row, column = np.unravel_index(size.argmax(), size.shape)
                runs = {
                    "origin": [label(step) for step in timing.origins],
                    "control": old.values[:, column],
                    "altered": values[:, column],
                    "made_by_cut": settled,
                }
                return Leak(
                    name,
                    label(trial.cut),
                    label(timing.origins[row]),
                    old.values[row, column],
                    values[row, column],
                    trial.cut + 1 - int(timing.origins[changed.any(axis=1)].min()),
                    pd.DataFrame(runs),
                    self.pipeline.replay(label(trial.cut)),
                )
        return None

    def _result(
        self, status: Status, message: str, origins: np.ndarray, leak: Leak | None = None
    ) -> ProbeResult:
        finding = Finding(RULE, status, self.pipeline.subject, message)
        tried, count = len(self.tried), len(set(origins))
        return ProbeResult(finding, self.runs, 0, tried, count, self.runner.inferred, leak)
