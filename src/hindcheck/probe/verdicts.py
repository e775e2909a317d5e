"""The probe's findings, in words."""

import errno
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hindcheck._util.arrays import Mask
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count, listing, number
from hindcheck.core.findings import Finding, Status
from hindcheck.probe.blame.findings import pair
from hindcheck.probe.comparison import Comparison
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.interpreter import temporary_folder
from hindcheck.probe.measured import MeasuredLead
from hindcheck.probe.result import RULE
from hindcheck.probe.runner import Rerunnable, RunFailed, Runner

_MOST_LINES = 6  # about the forecasts, so that they do not bury the verdict

AMBIGUOUS_DATES = (
    "Each forecast depends on the data of its own date. That is right if the date is its origin, "
    "and a leak if it is its target. Say which with --dated-by origin or --dated-by target."
)
CHANGED_ROWS = (
    "Extreme values after the cut change which rows are kept, and so the earlier forecasts. That "
    "may be a filter that looks ahead, or only a split that moves with the number of rows. Split "
    "by date, and probe again."
)
UNKNOWN_ORDER = (
    "The data has no dates, and the forecasts run from its later rows to its earlier ones. That is "
    "right if it is saved newest first, and a leak if not. Say which with --order newest-first or "
    "--order oldest-first."
)
UNSETTLED = (
    "Not tested at every cut: other gaps, rows or text, as they stopped the program or changed "
    "which rows it forecasts"
)
WITHIN = "At some cuts, it ran only on values within the old range, which can hide a min-max scaler"
MISPLACED = (
    "The actuals of {} were found in the data, but do not follow those rows when they are altered. "
    "So their timing is not known. If their column is declared as known, leave that out; if not, "
    "name actuals that have dates with --actual EXPR, and say what those are with --dated-by."
)
NOTHING_MOVED = (
    "Altering all of the data did not move {}, so nothing was tested. It may come from a cache, a "
    "saved result, or data that the probe did not see being read (name that with --data)."
)


def passed(
    subject: str, tried: int, origins: int, lead: MeasuredLead | None, reactions: Sequence[int]
) -> Finding:
    """The pass, for a probe that tried so many of so many origins."""
    scope = f"all {origins:,}" if tried >= origins > 1 else f"{tried:,} of {origins:,}"
    message = f"No forecast changed when the data after its origin did, at {scope} origins."
    effect = {"tried": tried, "origins": origins}
    if lead:
        message += f" {_lead(lead)}"
        effect |= {} if lead.newest is None else {"lead": lead.newest}
    if reactions:
        message += f" {_reaction(min(reactions))}"
        effect["reaction"] = min(reactions)
    message += (
        " No rerun can show a model picked by hand on its test score, revised or survivor-only "
        "source data, or overlap with a pretrained model's training data."
    )
    return Finding(RULE, Status.PASS, subject, message, effect=effect)


def _reaction(steps: int) -> str:
    """Whether a position could have flipped, had it known the bar after its fill."""
    if steps <= 1:
        return "One altered bar was enough to move a position that may use it."
    return (
        f"No position moved until {steps} steps after a cut, so one that looks less far ahead "
        "might not have shown."
    )


def _lead(lead: MeasuredLead) -> str:
    least, most = lead.tested
    steps = count(most, "step") if least == most else f"{least} to {count(most, 'step')}"
    if lead.is_stated:
        return (
            f"These forecasts use no data after their stated origins, {steps} before their targets."
        )
    if lead.newest is None:
        return (
            "No data from their own period moved these forecasts, as with a path from one origin."
        )
    sentence = f"These forecasts use data up to {count(lead.newest, 'step')} before their target"
    if lead.newest > least:
        return f"{sentence} at the origins tried, and were tested for {steps} (--horizon)."
    return f"{sentence}."


def warned(
    pipeline: Rerunnable, history: InputHistory, comparison: Comparison, changed: Mask
) -> Finding:
    """The warning, for forecasts that change only when the later rows are removed."""
    old, new = comparison.control.values, comparison.control.values_in(comparison.altered)
    moves = np.where(changed, np.abs(new - old), -1)
    place = np.unravel_index(moves.argmax(), moves.shape)
    before, after, cut = float(old[place]), float(new[place]), history.label(comparison.cut)
    made = f"{'on' if history.dated else 'at'} {history.label(comparison.timing.origins[place[0]])}"
    return Finding(
        RULE,
        Status.WARN,
        pipeline.subject,
        f"No forecast changed when later values did, but the one made {made} changed "
        f"({pair(before, after)}) when the rows after {cut} were removed. So it depends on how "
        "many rows follow, or on their dates. A split by share does that, and is no leak.",
        "Split by date, and let no window, weight or setting depend on the length of the data.",
        effect={"before": before, "after": after, "change": abs(after - before)},
        cut=cut,
        output=comparison.control.name,
        replay=pipeline.replay(cut),
    )


def in_doubt(cut: str, questions: Sequence[str]) -> str:
    """Why there is no verdict when a leak holds for only some times of knowing."""
    return (
        f"A forecast made by {cut} uses data that may not have been known by then. Whether that is "
        f"a leak depends on what only you can say. {' '.join(questions)}"
    )


def not_removed(cut: str, what: object) -> str:
    return f"Not tested: fewer rows after {cut}, as {what}"


def cause(error: Exception) -> str:
    """Why an error left the probe without a verdict."""
    if isinstance(error, RunFailed):
        return f"On the real data, {error}."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return (
            f"The disk of {temporary_folder()} is full, and each run keeps its data and what it "
            "writes there. Make room, or set TMPDIR to another folder."
        )
    if isinstance(error, AuditError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = next(frame for frame in reversed(frames) if "hindcheck" in frame.filename)
    where = f"{Path(place.filename).name}:{place.lineno}"
    return f"The probe itself failed, which is a bug: {type(error).__name__} at {where}: {error}"


def failure(cut: str, what: object) -> str:
    """What went wrong in a run on altered data."""
    return f"With other data after {cut}, {what}."


def noise(comparison: Comparison) -> str:
    """Why there is no verdict when two unaltered runs differ."""
    gap = np.abs(comparison.control.values_in(comparison.altered) - comparison.control.values)
    size = f" by up to {number(np.nanmax(gap))}" if (gap > 0).any() else ""
    return (
        f"Two runs on the same data differ in {comparison.control.name}{size}, though Python, "
        "NumPy, TensorFlow and torch were seeded. That noise would hide a leak. Look for a seed "
        "taken from the clock, a library with a generator of its own, threads or a GPU."
    )


def forecasts_found(runner: Runner) -> Iterator[str]:
    """One line for the outputs that share their timing."""
    history, lines = runner.history, dict[str, list[str]]()
    for name, timing in runner.timings.items():
        output = runner.control.outputs[name]
        origins = timing.origins[(timing.origins >= 0) & (timing.origins < history.last)]
        span = "none"
        if len(origins):
            span = f"{history.label(origins.min())} to {history.label(origins.max())}"
        columns = [column for column in output.columns if column and not column.isdigit()]
        named = f"{name} [{listing(columns)}]" if columns and columns[0] not in name else name
        line = f"{count(len(output.values), 'row')}; origins {span}; {timing.reason}"
        lines.setdefault(line, []).append(named)
    for line, names in list(lines.items())[:_MOST_LINES]:
        yield f"Forecasts: {listing(names)} ({line})"
    if len(lines) > _MOST_LINES:
        yield f"Forecasts: {len(lines) - _MOST_LINES} more"
