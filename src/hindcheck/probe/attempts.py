"""Run the pipeline on altered data, several runs at once."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from hindcheck._util.errors import AuditError
from hindcheck._util.parallel import parallel_map
from hindcheck.probe.comparison import Comparison, compare
from hindcheck.probe.data.alter import Alteration
from hindcheck.probe.runner import Run, RunFailed, Runner
from hindcheck.probe.splits import split_moved

_MOST_WORKERS = 8  # by default: each holds a copy of the user's model in memory


@dataclass(frozen=True)
class Attempt:
    """How one cut went: the alteration that was last tried there, and the runs that it took."""

    alteration: Alteration
    outcome: Run | RunFailed
    runs: int = 1
    changed_rows: bool = False
    """A bolder alteration changed forecasts made by the cut, but also which rows there are."""
    unsettled: bool = False
    """Other gaps, rows or labels gave no result that could be compared, and were left out."""


def attempt_one(runner: Runner, alteration: Alteration) -> Attempt:
    """Run on one alteration. If other gaps, rows or labels make a difference, try without them."""
    history = runner.history
    if alteration.only_removes:
        return _attempt(runner, alteration)
    plain = replace(alteration, labels=False, reshapes=False)
    reshapes = alteration.changes_shape(history)
    if not reshapes and not (alteration.labels and any(table.labels for table in history.tables)):
        return _attempt_values(runner, plain)

    first, is_sound = _attempt(runner, alteration), False
    if isinstance(first.outcome, Run) and not lost_outputs(runner.control, first.outcome):
        moved = _moved_early(runner, first)
        if not moved or not (reshapes or any(each.has_other_rows for each in moved)):
            return first
        is_sound = all(each.keeps_its_rows for each in moved)
    # A proof by values alone is the plainer one, and the easier to trace.
    second = _attempt_values(runner, plain)
    if is_sound and not any(each.leaks for each in _moved_early(runner, second)):
        return replace(first, runs=1 + second.runs)
    return replace(second, runs=1 + second.runs, unsettled=not is_sound)


def _attempt_values(runner: Runner, alteration: Alteration) -> Attempt:
    """Where bold values crash or trip the program, try gentle ones."""
    changed_rows = False
    for runs, style in enumerate((alteration.style, "mirror", "within"), 1):
        attempt = _attempt(runner, replace(alteration, style=style))
        attempt = replace(attempt, runs=runs, changed_rows=changed_rows)
        if isinstance(attempt.outcome, RunFailed):
            continue
        leaks = [each for each in _moved_early(runner, attempt) if each.leaks]
        changed_rows = any(each.has_other_rows for each in leaks)
        is_usable = not changed_rows and (
            leaks or not lost_outputs(runner.control, attempt.outcome)
        )
        if is_usable or runs > 1:
            break
    if not _split_moved(runner, attempt):
        return attempt
    swapped = _attempt(runner, replace(alteration, style="swap"))
    if _split_moved(runner, swapped):
        swapped = replace(
            swapped, outcome=RunFailed("its split moved, as a filter kept other rows")
        )
    return replace(swapped, runs=runs + 1, changed_rows=True)


def _split_moved(runner: Runner, attempt: Attempt) -> bool:
    leaks = [each for each in _moved_early(runner, attempt) if each.leaks]
    return any(split_moved(each, attempt.alteration, runner.history) for each in leaks)


def _attempt(runner: Runner, alteration: Alteration) -> Attempt:
    try:
        return Attempt(alteration, runner.run(alteration))
    except AuditError as error:
        return Attempt(alteration, RunFailed(str(error)))


def _moved_early(runner: Runner, attempt: Attempt) -> list[Comparison]:
    """The outputs in which a forecast changed that was, or may have been, made by the cut."""
    if isinstance(attempt.outcome, RunFailed):
        return []
    comparisons = compare(runner.control, attempt.outcome, runner.timings, attempt.alteration.cut)
    return [each for each in comparisons if each.looks_ahead or each.leaks_if_dated_by_target]


def lost_outputs(control: Run, run: Run) -> list[str]:
    """Outputs whose place in the code a run never reached. How often it does may differ."""
    reached = {output.group or name for name, output in run.outputs.items()}
    return [name for name, each in control.outputs.items() if (each.group or name) not in reached]


def usual_workers(runner: Runner) -> int:
    """How many runs go at once, unless the user says."""
    from joblib import cpu_count  # unlike Python's, it heeds a container's limit

    return min(cpu_count(), _MOST_WORKERS) if runner.isolated else 1


def attempt_each(
    runner: Runner,
    alterations: Sequence[Alteration],
    workers: int | None,
    scheduler: str | None,
    progress: bool,
) -> Generator[Attempt, None, None]:
    """In the order of the plan, however they finish, so that one input has one proof."""
    finished = {}
    waiting = list(alterations)
    if waiting and runner.replays_training and not scheduler:
        # A leak that reaches the training nearly always shows at the first cut, and each run beside
        # that one would train in vain. With no such leak it is a replay, and soon over.
        yield attempt_one(runner, waiting.pop(0))
    results = parallel_map(
        partial(attempt_one, runner),
        tuple(waiting),
        workers=workers or usual_workers(runner),
        scheduler=scheduler,
        threads=runner.isolated,
        progress="Probing" if progress else None,
    )
    with closing(results):
        for trial, attempt in results:
            finished[trial] = attempt
            while waiting and waiting[0] in finished:
                yield finished.pop(waiting.pop(0))
