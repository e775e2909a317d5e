"""Other plausible readings of a file that states no horizon. If one changes a verdict, we ask."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from hindcheck._util.errors import AuditError
from hindcheck.core.forecasts import Forecasts
from hindcheck.readers.reactions import (
    FAR,
    NEAR,
    SAMPLED_ROWS,
    could_be_path,
    follows_closely,
    follows_latest,
    lag_of,
    late_onset,
    reacts,
    reacts_most_after,
)
from hindcheck.readers.returns import overlap
from hindcheck.readers.roles.names import horizon_in
from hindcheck.readers.samples import Reading
from hindcheck.scoring.kinds.positions import knows_its_bar
from hindcheck.scoring.scores import Outcome, Score, Scored, score
from hindcheck.scoring.seasons import DAY, seasons
from hindcheck.tables.keys import TRUE_REPEATS
from hindcheck.tables.words import FORWARD, RETURN, listed

MAX_ROWS = 40_000
"""A larger file is tried on its first series, as many as make up this many rows."""
LONGEST_PATH = 365
"""Forecasts that start with the first actual and run longer than this are no single path."""
ODD_GAP, UNEVEN_SHARE = 1.6, 0.4
"""A gap this many times off the usual one is odd. Weekends make a fifth of them so, not more."""
SAME_SIZE = 1.5
"""Two losses whose relative errors differ by less than this factor tell the same story."""
LUCKIEST_PATH = 10
"""No path stays this many times closer to a random walk than is usual."""

_NOT_LOSING: tuple[Outcome, ...] = ("better", "tie", "identical", "untested")
_VERDICTS = {
    "better": "beats",
    "worse": "loses to",
    "tie": "ties with",
    "identical": "equals",
    "untested": "cannot be tested against",
}


@dataclass(frozen=True)
class Alternative:
    options: dict[str, Any]
    reading: str
    fix: str
    models: list[Forecasts]
    """Those that could have been made that way."""
    unless: tuple[Outcome, ...] = ()
    """Outcomes one step ahead that make this reading implausible."""


def check_alternatives(reading: Reading, name: str, notes: list[str]) -> None:
    """Refuse if another reading would change a verdict, and note one that would not."""
    if not reading.timing.assumed or reading.holds_classes or reading.options.kind == "position":
        return
    reading = _part_of(reading)
    if reading.sample.repeated.mean() > TRUE_REPEATS:
        return  # The rule on duplicates fails it under any reading.
    if reading.sample.tracks.sizes.max() == 1 and "last" in reading.rows.frame:
        return  # With one row a series and its own last value, every reading is the same.
    scores = cache(lambda: _scores(reading))
    if _is_thinned(reading):
        _refuse_wins(scores())
    for alternative in _alternatives(reading, name):
        ours = [scores()[each.model] for each in alternative.models if each.model in scores()]
        ours = [scored for scored in ours if scored.pooled.outcome not in alternative.unless]
        theirs = _scores(reading.with_options(**alternative.options)) if ours else {}
        pairs = [(a, b) for a in ours if (b := theirs.get(a.model)) and _comparable(a, b)]
        if changed := [(a, b) for a, b in pairs if _changes_verdict(a.pooled, b.pooled)]:
            first, other = changed[0]
            apart = " Use --forecast or --where to audit models of each kind apart."
            raise AuditError(
                f"it does not state its horizon, and the verdict on "
                f"{listed((a.model for a, _ in changed), 4)} depends on it. One step ahead, "
                f"{first.model} {_verdict(first)}; {alternative.reading}, it {_verdict(other)}. "
                f"Say {alternative.fix}, or --horizon 1 if each forecast knew the value just "
                "before it." + (apart if len(alternative.models) < len(scores()) else "")
            )
        if pairs:
            notes.append(
                f"the horizon is in doubt, but not the verdict: {alternative.reading}, "
                f"{pairs[0][1].model} {_verdict(pairs[0][1])}."
            )


def check_bar(reading: Reading) -> None:
    """A position that turns with its own row's return is a leak, or was taken after that return."""
    for model in reading.models:
        if found := knows_its_bar(model):
            raise AuditError(
                f"{model.model} turns with its own row's return on {found.right:.0%} of its "
                "changes, and nothing shows which return it earned. Say --dated-by origin if it "
                "was taken at that row's close and held over the next row, or --dated-by target "
                "if it was multiplied by its own row's return."
            )


def _alternatives(reading: Reading, name: str) -> Iterator[Alternative]:
    sample, models = reading.sample, reading.models
    if (steps := named_horizon(reading, name)) and steps < len(reading.calendar.time):
        text = f"{steps} steps ahead, as its names suggest"
        slow = [m for m in models if not sample.is_level or not reacts(m, min(steps - 1, FAR))]
        slow += [m for m in models if m not in slow and reacts_most_after(m, steps)]
        yield Alternative({"horizon": steps}, text, f"--horizon {steps}", slow)
    if not sample.is_level:
        return
    if steps := overlap(sample):
        text = f"{steps} steps ahead, as its actuals overlap"
        is_named = FORWARD(reading.rows.columns.actual or "")
        slow = [model for model in models if is_named or not follows_latest(model)]
        yield Alternative({"horizon": steps}, text, f"--horizon {steps}", slow)
    if (steps := _baseline_lag(reading)) > 1:
        slow = [model for model in models if not reacts(model, min(steps - 1, FAR))]
        text = f"{steps} steps ahead, as its own baseline is"
        yield Alternative({"horizon": steps}, text, f"--horizon {steps}", slow, _NOT_LOSING)
    if "fold" in reading.rows.frame:
        unmoved = [model for model in models if not reacts(model, NEAR)]
        text = "with one origin for each fold"
        yield Alternative(
            {"origin_every": "fold"}, text, "--origin-every fold", unmoved, ("better",)
        )
    named = all(map(RETURN, reading.rows.columns.forecasts))
    if named and not reading.options.kind and np.nanmin(sample.actual, initial=0) < 0:
        fix = "--kind return with the --horizon that the returns span"
        yield Alternative({"kind": "return"}, "as returns, against zero", fix, models)
    if is_intraday(reading):
        reach = min(FAR, int(np.divide(DAY, reading.calendar.step)) // 2)
        unmoved = [model for model in models if not reacts(model, reach)]
        text = "with one origin a day"
        fix = "--origin-every 1D (or how often it was renewed), --horizon N for a fixed lead"
        yield Alternative({"origin_every": "1D"}, text, fix, unmoved, ("better",))
    if (steps := _stride(reading)) > 1:
        loose = [model for model in models if not follows_closely(model)]
        text = f"{steps} steps ahead, as its dates are spaced"
        yield Alternative({"horizon": steps}, text, f"--horizon {steps}", loose, _NOT_LOSING)
    history = reading.history
    untrained = history and history.time.min() >= sample.target.min()
    if not (untrained and sample.tracks.sizes.max() > LONGEST_PATH):
        paths = list(filter(could_be_path, models))
        text = "as one path from a single origin"
        fix = "--origin-every once (or how often it was renewed)"
        yield Alternative({"origin_every": "once"}, text, fix, paths, _NOT_LOSING)
    yield from _late_onsets(reading)


def _late_onsets(reading: Reading) -> Iterator[Alternative]:
    """Forecasts that answer a move only many steps later were made that far ahead."""
    cycles = [each.steps for each in reading.sample.history.once(seasons)]
    late: dict[int, list[Forecasts]] = {}
    for model in reading.models:
        steps = late_onset(model)
        if steps and not any(steps % season == 0 for season in cycles):
            late.setdefault(steps, []).append(model)
    for steps, models in late.items():
        text = f"{steps} steps ahead, as it answers the actuals only that late"
        yield Alternative({"horizon": steps}, text, f"--horizon {steps}", models, _NOT_LOSING)


def _part_of(reading: Reading) -> Reading:
    series = reading.rows.series
    if len(series) <= MAX_ROWS:
        return reading
    last = np.searchsorted(np.bincount(series).cumsum(), MAX_ROWS)
    rows = np.flatnonzero(series <= last)[-2 * MAX_ROWS :]
    return replace(reading, rows=reading.rows.take(rows))


def _scores(reading: Reading) -> dict[str, Scored]:
    scored = score(reading.models, test=reading.options.test, loss=reading.options.loss)
    return {each.model: each for each in scored}


def _comparable(ours: Scored, other: Scored) -> bool:
    """Whether the other reading is a fair and a possible one."""
    # A path with no past has no seasonal baseline, and any seasonal model beats a flat line.
    no_past = bool(other.task.seasons) and not other.task.baseline.season
    # Even a lucky path strays from a random walk by the root of its length.
    least_error = np.sqrt(other.sample.longest_horizon) / LUCKIEST_PATH
    too_close = ours.task.is_random_walk and ours.pooled.relative_mae < least_error
    return not (too_close or (no_past and ours.task.baseline.season))


def _changes_verdict(ours: Score, other: Score) -> bool:
    """A loss of much the same size stays a loss, even if the other reading could not test it."""
    if (ours.outcome, other.outcome) == ("worse", "untested"):
        return other.relative_mae < max(1, ours.relative_mae / SAME_SIZE)
    return ours.outcome != other.outcome and bool(
        {"better", "worse"} & {ours.outcome, other.outcome}
    )


def _verdict(scored: Scored) -> str:
    pooled = scored.pooled
    return (
        f"{_VERDICTS[pooled.outcome]} {scored.task.baseline.title} "
        f"with relative MAE {pooled.relative_mae:.2f}"
    )


def is_intraday(reading: Reading) -> bool:
    return reading.sample.dated and bool(reading.calendar.step < DAY)


def named_horizon(reading: Reading, name: str) -> int | None:
    columns = reading.rows.columns
    names = [columns.actual or "", *columns.forecasts[:1], name]
    return next((found[0] for n in names if (found := horizon_in(n)) and found[0] > 1), None)


def _baseline_lag(reading: Reading) -> int:
    """How old the actuals are that the file's freshest naive forecast repeats."""
    sample = reading.sample
    track = sample.tracks[int(sample.tracks.sizes.argmax())]
    actual = sample.actual[track][:SAMPLED_ROWS]
    naive = (each.point for each in reading.rows.models if each.is_baseline)
    lags = (lag_of(actual, each[sample.table_order][track][:SAMPLED_ROWS]) for each in naive)
    return min(filter(None, lags), default=1)


def _stride(reading: Reading) -> int:
    """How many actuals there usually are from one forecast to the next."""
    sample = reading.sample
    steps = reading.calendar.steps(sample.series[1:], sample.target[:-1], sample.target[1:])
    steps = steps[np.diff(sample.series) == 0]
    return int(np.median(steps)) if len(steps) else 1


def _is_thinned(reading: Reading) -> bool:
    """Whether the dates look like a selection from a finer series, such as every third day."""
    gaps, step = reading.calendar.gaps, reading.calendar.step
    if reading.history or "last" in reading.rows.frame or not reading.sample.dated or not len(gaps):
        return False
    uneven = np.mean((gaps > ODD_GAP * step) | (gaps < step / ODD_GAP))
    return reading.sample.is_level and bool(DAY < step < 6 * DAY or uneven > UNEVEN_SHARE)


def _refuse_wins(ours: dict[str, Scored]) -> None:
    if winners := [model for model, scored in ours.items() if scored.pooled.outcome == "better"]:
        raise AuditError(
            f"its dates skip some of the series, so the previous row may be a stale baseline that "
            f"{listed(winners)} beats too easily: give the whole series with --actuals, or say "
            "--horizon 1 if nothing was observed between the rows."
        )
