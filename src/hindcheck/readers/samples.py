"""Typed rows and their history as `Forecasts`, under one reading."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hindcheck.arrays import Floats, Mask
from hindcheck.findings import AuditError
from hindcheck.forecasts import Forecasts, History, Sample
from hindcheck.readers import returns
from hindcheck.readers.actuals import merged
from hindcheck.readers.calendar import Calendar
from hindcheck.readers.options import CheckOptions
from hindcheck.readers.rows import Model, Rows
from hindcheck.readers.timing import Timing, calendar_of, is_value_on_date, place, series_codes
from hindcheck.readers.words import RETURN
from hindcheck.wording import count

LONGEST_LAG = 70


@dataclass(frozen=True)
class Reading:
    """One way to read some rows. Another differs only in its options."""

    rows: Rows
    history: History | None
    options: CheckOptions
    prices: History | None = None
    """What the history was worked out from, if it holds returns."""

    def but(self, **options: Any) -> Self:
        return replace(self, options=replace(self.options, **options))

    @cached_property
    def calendar(self) -> Calendar:
        return calendar_of(self.rows, self.prices or self.history)

    @cached_property
    def timing(self) -> Timing:
        forecast = np.zeros(len(self.rows.frame), dtype=bool)
        for model in self.rows.models:
            forecast |= ~np.isnan(model.point)
        return place(self.rows, self.calendar, self.options, forecast)

    @cached_property
    def sample(self) -> Sample:
        frame, timing, series = self.rows.frame, self.timing, series_codes(self.rows)
        columns: dict[str, Any] = {
            name: frame[name].array for name in ("series", "actual", "last") if name in frame
        }
        columns |= {"origin": timing.origin, "target": timing.target, "horizon": timing.horizon}
        history = self.history
        if "actual" in frame:
            own, on_date = (
                frame["actual"].to_numpy(),
                timing.by_origin and is_value_on_date(self.rows),
            )
            if on_date or history is not None:
                dates = timing.origin if on_date else timing.target
                gathered = History.of(series, dates, own, separate=True)
                history = history and merged([history, gathered])
            if on_date:
                columns |= {"last": own, "actual": gathered.at(series, timing.target)}
        known = None
        if history is not None:
            names = pd.Categorical.from_codes(history.series, dtype=frame["series"].dtype)  # type: ignore[arg-type]
            known = pd.DataFrame({"series": names, "time": history.time, "value": history.value})
        table = pd.DataFrame(columns, copy=False)
        return Sample.from_table(table, kind=self.options.kind or "level", history=known)

    def forecasts(self, models: Iterable[Model], file: str | None) -> list[Forecasts]:
        """Models that forecast the same rows get the same sample."""
        sample, order = self.sample, self.sample.table_order
        samples: dict[bytes, Sample] = {}
        found = []
        for unsorted in models:
            model = unsorted.map(lambda values: values[order])
            present: Mask = ~np.isnan(model.point)
            key = np.packbits(present).tobytes()
            if key not in samples:
                samples[key] = sample.take(present)
            whole = Forecasts(
                model.name,
                sample,
                model.point,
                model.quantiles,
                model.probability_up,
                model.is_baseline,
                file,
            )
            found.append(whole.take(present, samples[key]))
        return found


def settle(reading: Reading, notes: list[str]) -> Reading:
    """Take from the data what the options leave open: levels or returns, and the horizon."""
    reading = _with_value_at_origin(reading, notes)
    rows, kind, history = reading.rows, reading.options.kind, reading.history
    if kind == "level":
        return reading
    named = all(map(RETURN, rows.columns.forecasts)) or RETURN(rows.columns.actual or "")
    own = rows.frame["actual"].to_numpy() if "actual" in rows.frame else None
    if own is not None and returns.changes_sign(own):
        kept = _as_returns(replace(reading, history=None), named, notes).options
        reading = replace(reading, options=kept)
    elif history and returns.changes_sign(history.value):
        reading = _as_returns(reading, named, notes)

    like = rows.models[0].point if own is None else own
    if not history or not (history.value > 0).all() or not (reading.options.kind or named):
        return reading
    if not returns.changes_sign(like) and not np.nanmean(np.abs(like)) < history.value.mean() / 5:
        return reading
    if np.ptp(reading.timing.horizon):
        raise AuditError("its returns span several horizons: choose one with --where.")
    steps = int(reading.timing.horizon[0])
    history, form = returns.from_prices(history, steps, rows.columns.forecasts[0], like)
    notes.append(f"the actuals file holds prices, so they were turned into {form}.")
    return replace(reading.but(kind="return"), history=history, prices=reading.history)


def _as_returns(reading: Reading, named: bool, notes: list[str]) -> Reading:
    sample, assumed = reading.sample, reading.timing.assumed
    if steps := returns.overlap(sample):
        if assumed:
            notes.append(f"its actuals overlap like returns over {count(steps, 'step')}.")
        return reading.but(kind="return", horizon=steps if assumed else reading.options.horizon)
    forecast = reading.rows.models[0].point[sample.table_order]
    if returns.look_like_returns(sample, forecast, named=named):
        return reading.but(kind="return")
    return reading


def _with_value_at_origin(reading: Reading, notes: list[str]) -> Reading:
    """A column such as today's close, beside a later actual, shows how far ahead that lies."""
    frame = reading.rows.frame
    columns = [name for name in frame.columns if name.startswith("earlier ")]
    if not columns or is_value_on_date(reading.rows):
        return reading
    sample = reading.sample
    track = sample.tracks[int(sample.tracks.sizes.argmax())]
    actual = sample.actual[track][:2000]
    lags = {
        name: lag
        for name in columns
        if (lag := _lag(actual, frame[name].to_numpy()[sample.table_order][track][:2000]))
    }
    if not lags:
        return reading
    name = min(lags, key=lags.__getitem__)
    if reading.timing.assumed:
        reading = reading.but(horizon=lags[name])
    if (reading.timing.horizon != lags[name]).any():
        return reading
    notes.append(
        f"{name.removeprefix('earlier ')} is the actual of {count(lags[name], 'step')} before, so "
        "it is taken for the value at the origin."
    )
    rows = replace(reading.rows, frame=frame.assign(last=frame[name]))
    return reading if reading.history else replace(reading, rows=rows)


def _lag(actual: Floats, other: Floats) -> int | None:
    for lag in range(min(LONGEST_LAG, len(actual) - 5)):
        if np.isclose(actual[: len(actual) - lag], other[lag:], rtol=1e-5).mean() > 0.9:
            return lag
    return None
