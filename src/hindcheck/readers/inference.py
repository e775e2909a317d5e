"""What the data says where the options are silent: levels or returns, and the horizon."""

from dataclasses import replace

import numpy as np

from hindcheck._util.arrays import Floats
from hindcheck._util.errors import AuditError
from hindcheck._util.wording import count
from hindcheck.core.forecasts import Forecasts
from hindcheck.readers import returns
from hindcheck.readers.alternatives import is_intraday, named_horizon
from hindcheck.readers.periods import with_periods, with_totals
from hindcheck.readers.reactions import (
    NEAR,
    SAMPLED_ROWS,
    answers_after,
    faint_overlap,
    follows_latest,
    lag_of,
    reacts,
    reacts_most_after,
)
from hindcheck.readers.roles.names import role
from hindcheck.readers.samples import Reading
from hindcheck.readers.timing import is_value_on_date
from hindcheck.scoring.seasons import DAY
from hindcheck.scoring.traits import Traits
from hindcheck.tables.words import FORWARD, RETURN, Vocabulary

FAR_BELOW_PRICES = 5
"""Forecasts this many times smaller than the prices are not forecasts of them."""
SHORTEST_PATH, WIDER = 5, 1.3
"""Over at least this many rows, a path's interval grows by at least this factor."""
MOST_TRIED = 3
FRESHER = 0.9
"""Nearer to the actuals than the row before by more than rounding could make it."""

_DAY_AHEAD = Vocabulary("day_ahead")


def infer_options(reading: Reading, file_name: str, notes: list[str]) -> Reading:
    """The reading with the kind and the horizon that its data shows, where no option gave them."""
    if reading.holds_classes:
        return reading
    reading = _with_own_baseline(with_totals(with_periods(reading)))
    reading = _without_the_past(_with_fresh_inputs(reading, notes), notes)
    reading = _with_value_at_origin(reading, notes)
    if reading.options.kind in (None, "return", "position"):
        reading = _levels_or_returns(reading, notes)
    if reading.timing.assumed and reading.sample.is_level:
        reading = (
            _as_day_ahead(reading, file_name)
            or _as_path(reading)
            or _as_named(reading, file_name)
            or _with_overlap(reading, file_name)
        )
    return reading


def _with_own_baseline(reading: Reading) -> Reading:
    """Where no row has a past, as in a table of places, only the file's own baseline is left."""
    rows = reading.rows
    baseline = next((model for model in rows.models if model.is_baseline), None)
    if not baseline or reading.history or not reading.sample.is_level:
        return reading
    if not np.isnan(reading.sample.last).all():
        return reading
    rows = replace(rows, frame=rows.frame.assign(last=baseline.point))
    clause = f"{baseline.name} stands in for the last known value, as the file has none (--actuals)"
    return replace(reading, rows=rows).assuming(clause)


def _with_fresh_inputs(reading: Reading, notes: list[str]) -> Reading:
    """The end of training is no origin for a model that goes on reading the latest actuals."""
    rows = reading.rows
    if not (rows.origin_ends_training and rows.states_origins) or reading.options.origin:
        return reading
    if "horizon" in rows.frame or (rows.dates <= rows.frame["origin"].to_numpy()).any():
        return reading  # A target that was trained on is for the rules to find.
    frame = rows.frame.drop(columns="origin")
    fresh = replace(reading, rows=replace(rows, frame=frame))
    if reading.sample.longest_horizon == 1 or fresh.sample.repeated.any():
        return reading
    if not any(reacts(model, NEAR) for model in fresh.models):
        return reading
    notes.append("the end of training is not the origin: the forecasts use later values too.")
    return fresh


def _without_the_past(reading: Reading, notes: list[str]) -> Reading:
    """A forecast is often issued with the values that lead up to it, which claim nothing."""
    rows = reading.rows
    if not (rows.states_origins and "origin" in rows.frame) or rows.origin_is_cutoff:
        return reading
    made = rows.frame["origin"].to_numpy()
    if made.dtype.kind != "M":
        return reading
    if rows.vintages is not None and "horizon" in rows.frame:
        sample, past = reading.sample, np.zeros(len(made), dtype=bool)
        past[sample.table_order] = sample.target <= sample.origin
        past &= rows.frame["horizon"].to_numpy() < 0
        what = "periods that were already published"
    elif (rows.dates <= made).any() and max(reading.calendar.step, (made - rows.dates).max()) < DAY:
        past, what = rows.dates <= made, "hours that had begun"
    else:
        return reading
    if not 0 < 2 * np.count_nonzero(past & rows.forecast) < np.count_nonzero(rows.forecast):
        return reading
    notes.append(f"{past.sum():,} rows are for {what} at their issue, and were not scored.")
    models = [model.map(lambda values: np.where(past, np.nan, values)) for model in rows.models]
    return replace(reading, rows=replace(rows, models=models))


def _as_day_ahead(reading: Reading, file_name: str) -> Reading | None:
    """Intraday forecasts that are called day-ahead, and that answer none of the latest actuals."""
    names = reading.rows.columns.forecasts
    if not (_DAY_AHEAD(file_name) or all(map(_DAY_AHEAD, names))):
        return None
    if not is_intraday(reading) or any(reacts(model, NEAR) for model in reading.models):
        return None
    assumed = "each day was forecast at once, as the name day-ahead says (--origin-every)"
    return reading.with_options(origin_every="1D").assuming(assumed)


def _as_named(reading: Reading, file_name: str) -> Reading | None:
    """Forecasts whose name states a horizon, and that answer the actuals just that late."""
    if not (steps := named_horizon(reading, file_name)) or steps >= len(reading.calendar.time):
        return None
    models = reading.models
    is_shown = any(answers_after(model, steps) for model in models)
    if not (is_shown and all(reacts_most_after(model, steps) for model in models)):
        return None
    assumed = f"each forecast is {steps} steps ahead, as its name and its lag show (--horizon)"
    return reading.with_options(horizon=steps).assuming(assumed)


def _as_path(reading: Reading) -> Reading | None:
    """An interval that widens on every row is that of one path, ever further from its origin."""

    def widens(model: Forecasts) -> bool:
        if len(model.quantiles) <= 1 or len(model.sample) < SHORTEST_PATH * len(
            model.sample.tracks
        ):
            return False
        low, *_, high = model.quantiles.values()
        tracks, width = model.sample.tracks, high - low
        grows = width[tracks.ends] > WIDER * width[tracks.starts]
        return bool(grows.all() and not (width < tracks.lagged(width, 1, np.nan)).any())

    if not any(model.quantiles for model in reading.rows.models):
        return None
    if not all(widens(model) and not reacts(model, NEAR) for model in reading.models):
        return None
    assumed = "it is one path from a single origin, as its intervals only widen (--origin-every)"
    return reading.with_options(origin_every="once").assuming(assumed)


def _with_overlap(reading: Reading, file_name: str) -> Reading:
    """A target over the next `h` steps is known only after them, so that is the horizon.

    A trailing window overlaps too, but then the forecasts answer its latest value.
    """
    if not (steps := returns.overlap(reading.sample) or _faint_overlap(reading)):
        return reading
    names = [reading.rows.columns.actual or "", *reading.rows.columns.forecasts]
    models = reading.models
    is_named = any(map(FORWARD, names)) or steps == named_horizon(reading, file_name)
    is_named = is_named and not any(map(follows_latest, models))
    late = sum(reacts_most_after(model, steps) for model in models)
    # One that moves with its own row is no sign of a trailing window: it may be a leak.
    if not (is_named or late > sum(answers_after(model, 1) for model in models)):
        return reading
    assumed = f"each forecast is {steps} steps ahead, since the actuals overlap by that (--horizon)"
    return reading.with_options(horizon=steps).assuming(assumed)


def _faint_overlap(reading: Reading) -> int | None:
    """A short window of volatility reverts, and barely shows its overlap."""
    traits = reading.sample.history.once(Traits)
    if not (traits.trading_days and traits.reverts):
        return None
    return next(filter(None, map(faint_overlap, reading.models[:MOST_TRIED])), None)


def _levels_or_returns(reading: Reading, notes: list[str]) -> Reading:
    rows, history = reading.rows, reading.history
    named = all(map(RETURN, rows.columns.forecasts)) or RETURN(rows.columns.actual or "")
    is_position = reading.options.kind == "position"
    own = rows.frame["actual"].to_numpy() if "actual" in rows.frame else None
    if not is_position and own is not None and returns.changes_sign(own):
        reading = replace(
            _as_returns(replace(reading, history=None), named, notes), history=history
        )
    elif not is_position and history and returns.changes_sign(history.value):
        reading = _as_returns(reading, named, notes)

    like = rows.models[0].point if own is None else own
    if not history or not (history.value > 0).all() or not (reading.options.kind or named):
        return reading
    is_small = np.nanmean(np.abs(like)) < history.value.mean() / FAR_BELOW_PRICES
    if not (is_position or is_small or returns.changes_sign(like)):
        return reading
    if np.ptp(reading.timing.horizon):
        raise AuditError("its returns span several horizons: choose one with --where.")
    steps = int(reading.timing.horizon[0])
    history, form = returns.from_prices(
        history,
        steps,
        "" if is_position else rows.columns.forecasts[0],
        None if is_position else like,
    )
    notes.append(f"the actuals file holds prices, so they were turned into {form}.")
    kind = reading.options.kind or "return"
    return replace(reading.with_options(kind=kind), history=history, prices=reading.history)


def _as_returns(reading: Reading, named: bool, notes: list[str]) -> Reading:
    sample, assumed = reading.sample, reading.timing.assumed
    if steps := returns.overlap(sample):
        # Year-on-year inflation overlaps too. What decides is the better guess at the origin.
        spanned = reading.with_options(horizon=steps) if assumed else reading
        is_stated = reading.options.kind == "return"
        is_trailing = assumed and not named and any(map(follows_latest, reading.models))
        if not is_stated and (is_trailing or not returns.zero_beats_last(spanned.sample)):
            return reading
        if assumed:
            notes.append(f"its actuals overlap like returns over {count(steps, 'step')}.")
            clause = f"the returns span {steps} steps, as they overlap (--horizon)"
            spanned = spanned.assuming(clause)
        return spanned.with_options(kind="return")
    forecast = reading.rows.models[0].point[sample.table_order]
    if returns.look_like_returns(sample, forecast, named=named):
        return reading.with_options(kind="return")
    return reading


def _with_value_at_origin(reading: Reading, notes: list[str]) -> Reading:
    """A column such as today's close, beside a later actual, shows how far ahead that lies."""
    frame = reading.rows.frame
    names = [name for name in reading.rows.columns.earlier if f"earlier {name}" in frame]
    if not names or is_value_on_date(reading.rows):
        return reading
    sample = reading.sample
    track = sample.tracks[int(sample.tracks.sizes.argmax())]
    actual = sample.actual[track][:SAMPLED_ROWS]
    lags = {}
    for name in names:
        values = frame[f"earlier {name}"].to_numpy()[sample.table_order][track][:SAMPLED_ROWS]
        lag = lag_of(actual, values)
        if lag is None and role(name) == "last" and _is_fresher(actual, values):
            lag = 1
        if lag:
            lags[name] = lag
    if not lags:
        return reading
    name = min(lags, key=lags.__getitem__)
    if reading.timing.assumed:
        reading = reading.with_options(horizon=lags[name])
    if (reading.timing.horizon != lags[name]).any():
        return reading
    notes.append(f"{name} holds the value at the origin, {count(lags[name], 'step')} back.")
    rows = replace(reading.rows, frame=frame.assign(last=frame[f"earlier {name}"]))
    return reading if reading.history else replace(reading, rows=rows)


def _is_fresher(actual: Floats, other: Floats) -> bool:
    """Whether it is nearer each actual than the row before is, as where rows were skipped."""
    return bool(
        np.nansum(np.abs(actual - other)[1:]) < FRESHER * np.nansum(np.abs(np.diff(actual)))
    )
