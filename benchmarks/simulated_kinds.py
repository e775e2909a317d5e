"""Seeded honest forecasts of each kind of quantity, on data with the accidents of real files.

Half of the series have an outlier or a level shift, every hourly one repeats the autumn hour, and a
sixth of the draws are several undated series end to end. No kind is stated, so a wrong guess at it
counts against the rules.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import signal, special

from benchmarks.simulated import fault, noisy, prices, returns
from hindcheck import Forecasts
from hindcheck._util.arrays import Floats, Ints

PAST = 200
AUTUMN = pd.Timestamp("2021-10-31")


class Series(NamedTuple):
    values: Floats
    foreseen: Floats | None
    """What a model with sound outside information could say. A market leaves nothing to say."""
    frequency: str
    season: int = 1


def persistent(rng: Generator, count: int, weight: float) -> Floats:
    """An autoregression of unit variance."""
    shocks = np.sqrt(1 - weight**2) * rng.standard_normal(count)
    return np.asarray(signal.lfilter([1], [1, -weight], shocks))


def demand(rng: Generator, count: int) -> Series:
    frequency, season = [("D", 7), ("W", 52), ("MS", 12)][rng.integers(3)]
    cycle = np.resize(rng.normal(0, rng.choice([0, 0.1, 0.4]), season), count)
    promotions = (rng.random(count) < 0.05) * rng.choice([0, 1.0])
    level = rng.choice([0.05, 0.4, 3, 50, 5000])
    rate = level * np.exp(cycle + promotions + 0.3 * persistent(rng, count, 0.98))
    values = rng.poisson(rate * rng.gamma(30, 1 / 30, count)) * rng.choice([1, 1, 12])
    scale = values.sum() / rate.sum()
    return Series(values.astype(float), scale * rate, frequency, season)


def energy(rng: Generator, count: int) -> Series:
    hours, weather = np.arange(count), persistent(rng, count, 0.97)
    forecast_weather = weather + rng.uniform(0.1, 0.6) * persistent(rng, count, 0.8)
    if rng.random() < 0.5:  # sunshine
        sun = np.sin((hours % 24 - 6) * np.pi / 13).clip(0).round(9)
        output, foreseen = (sun * 500 * special.expit(w + 1) for w in (weather, forecast_weather))
    else:
        shape = 1000 + 200 * np.sin(hours * np.pi / 12) + 60 * (hours // 24 % 7 < 5)
        output, foreseen = (shape + 50 * w for w in (weather, forecast_weather))
    return Series(output * rng.normal(1, 0.01, count), foreseen, "h", 24)


def weather(rng: Generator, count: int) -> Series:
    year = 10 * np.sin(2 * np.pi * (np.arange(count) / 365 + rng.random()))
    values = rng.choice([12, 285]) + year + 4 * persistent(rng, count, rng.uniform(0.5, 0.9))
    foreseen = values + rng.normal(0, rng.uniform(0.5, 2), count)
    return Series(values.round(1), foreseen.round(rng.choice([0, 1, 6])), "D")


def epidemic(rng: Generator, count: int) -> Series:
    growth = 0.15 * persistent(rng, count, 0.85) + 0.15 * np.sin(np.arange(count) * np.pi / 26)
    rate = rng.choice([20, 2000]) * np.exp(signal.lfilter([1], [1, -0.93], growth))
    return Series(rng.poisson(rate).astype(float), rate * rng.lognormal(0, 0.15, count), "W", 52)


def macro(rng: Generator, count: int) -> Series:
    changes = 0.004 * (rng.choice([0, 1]) + persistent(rng, count, rng.uniform(0, 0.8)))
    values = 100 * np.exp(changes.cumsum())
    return Series(values, values * rng.lognormal(0, rng.uniform(0.001, 0.004), count), "MS", 12)


def volatility(rng: Generator, count: int) -> Series:
    """Realised over one day, or over a moving window."""
    variance, window = 1e-4 * np.exp(persistent(rng, count, 0.97)), int(rng.choice([1, 5, 21]))
    degrees = 20 if window == 1 else 1
    daily = variance * rng.chisquare(degrees, count) / degrees
    realised = pd.Series(daily).rolling(window, min_periods=1).mean().to_numpy()
    power = rng.choice([0.5, 1])
    return Series(realised**power, np.roll(variance, window) ** power, "B")


def market(rng: Generator, count: int) -> Series:
    """Shares, or a coin that trades every day."""
    return Series(prices(rng, count), None, str(rng.choice(["B", "D"])))


def _with_accident(rng: Generator, series: Series, rows: int) -> Series:
    values, foreseen, row = series.values.copy(), series.foreseen, -rng.integers(1, rows)
    match rng.integers(4):
        case 0:
            values[row] *= rng.choice([0, 10, 1000])
        case 1:
            # A price that falls to a half or a tenth cannot be told from a split.
            factor = rng.choice([0.7, 1.5] if foreseen is None else [0.1, 0.5, 1.5, 3])
            values[row:] *= factor
            if foreseen is not None and rng.random() < 0.5:  # The model learns of it a step later.
                foreseen = np.where(np.arange(-len(values), 0) > row, factor, 1) * foreseen
    return series._replace(values=values, foreseen=foreseen)


def _forecast(rng: Generator, series: Series, targets: Ints, origins: Ints) -> Floats:
    """One of the usual honest ways, for targets and origins given by their positions."""
    values, season = pd.Series(series.values), series.season
    style, window = rng.integers(6), int(rng.choice([1, 3, 7, 28]))
    if style == 0:
        return values.rolling(window, min_periods=1).mean().to_numpy()[origins]
    if style == 1 or (series.foreseen is None and style > 3):
        return values.ewm(span=window).mean().to_numpy()[origins]
    if style == 2:
        seasons_back = -((origins - targets) // season)
        earlier = [targets - (seasons_back + k) * season for k in range(rng.choice([1, 3]))]
        return np.asarray(series.values[np.maximum(earlier, 0)].mean(axis=0))
    if style == 3:
        return values.rolling(window, min_periods=1).median().to_numpy()[origins]
    assert series.foreseen is not None
    point = series.foreseen[targets].copy()
    if rng.random() < 0.2:  # a solver that blew up once
        point[rng.integers(len(point))] *= 1000
    return point


def _times(count: int, frequency: str, rows: int) -> pd.DatetimeIndex:
    if frequency != "h":
        return pd.date_range("1950-01-02", periods=count, freq=frequency)
    # Local time, which repeats an hour among the forecasts.
    start = AUTUMN - pd.Timedelta(hours=count - rows // 2)
    return pd.date_range(start, periods=count, freq="h", tz="Europe/Berlin").tz_localize(None)


def _stacked(make: Callable[[Generator, int], Series], rng: Generator, seed: int) -> Forecasts:
    parts, rows = [], int(rng.choice([40, 100, 250]))
    targets = np.arange(PAST, PAST + rows)
    for _ in range(rng.integers(2, 10)):
        series, size = make(rng, PAST + rows), rng.lognormal(0, 1.5)
        point = _forecast(np.random.default_rng(seed), series, targets, targets - 1)
        parts.append(size * np.column_stack([series.values[targets], point]))
    table = pd.DataFrame(np.vstack(parts), columns=["actual", "forecast"])
    return Forecasts.from_table("model", table.assign(origin=table.index, target=table.index + 1))


def levels(make: Callable[[Generator, int], Series], seed: int) -> Forecasts:
    """One series or a few, at one horizon or in paths, with a history or without."""
    rng = np.random.default_rng(seed)
    if rng.random() < 1 / 6:
        return _stacked(make, rng, seed)
    rows, horizon = int(rng.choice([48, 120, 360, 720])), int(rng.choice([1, 1, 3, 12, 24]))
    targets = np.arange(PAST, PAST + rows)
    in_paths = rng.random() < 0.4
    origins = targets - 1 - (targets - PAST) % horizon if in_paths else targets - horizon
    tables, histories, first = [], [], make(rng, PAST + rows)
    times = _times(PAST + rows, first.frequency, rows)
    for name in range(rng.choice([1, 1, 4])):
        series = make(rng, PAST + rows)
        while series.frequency != first.frequency:
            series = make(rng, PAST + rows)
        series, size = _with_accident(rng, series, rows), 3.0**name
        point = _forecast(np.random.default_rng(seed), series, targets, origins)
        columns = {"origin": times[origins], "target": times[targets], "horizon": targets - origins}
        columns |= {"actual": size * series.values[targets], "forecast": size * point}
        tables.append(pd.DataFrame(columns).assign(series=name))
        histories.append(
            pd.DataFrame({"series": name, "time": times, "value": size * series.values})
        )
    history = pd.concat(histories) if rng.random() < 0.5 else None
    return Forecasts.from_table("model", pd.concat(tables), history=history)


def one_step(actual: Floats, point: Floats, frequency: str = "B") -> pd.DataFrame:
    times = pd.date_range("2015-01-05", periods=len(actual) + 1, freq=frequency)
    return pd.DataFrame(
        {"origin": times[:-1], "target": times[1:], "actual": actual, "forecast": point}
    )


def classes(seed: int) -> Forecasts:
    """Market directions with a small edge, or events such as rain with a large one."""
    rng = np.random.default_rng(seed)
    rows, in_market = int(rng.choice([30, 100, 500, 2000])), rng.random() < 0.4
    strength = rng.uniform(0, 0.5) if in_market else rng.uniform(0.5, 4)
    odds = strength * persistent(rng, rows, rng.choice([0, 0.7, 0.95]))
    chance = special.expit(odds + (0 if in_market else rng.uniform(-4, 1)))
    point = chance if rng.random() < 0.5 else chance.round()
    actual = (rng.random(rows) < chance).astype(float)
    return Forecasts.from_table("model", one_step(actual, point, "B" if in_market else "D"))


def positions(seed: int) -> Forecasts:
    """Trend or reversal rules on yesterday's close, in a market with a little of either."""
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([30, 100, 500, 2000]))
    moves = signal.lfilter([1], [1, rng.uniform(-0.15, 0.15)], returns(rng, rows + 1))
    trend = pd.Series(moves).rolling(int(rng.choice([1, 5, 50])), min_periods=1).sum().to_numpy()
    held = np.sign(rng.choice([-1, 1]) * trend[:-1]).clip(rng.choice([-1, 0]))
    return Forecasts.from_table("model", one_step(moves[1:], held), kind="return")


def revised(seed: int) -> Forecasts:
    """Nowcasts and forecasts of a quarterly figure that is published late and then revised."""
    rng = np.random.default_rng(seed)
    count, delay = 20 + int(rng.choice([15, 40, 80])), int(rng.choice([1, 2]))
    series = macro(rng, count)._replace(season=4)
    times = pd.date_range("1990", periods=count, freq="QS")
    vintage, period = np.nonzero(np.tri(count, k=-delay))
    error = 0.003 * rng.standard_normal(count)[period] * 0.7 ** (vintage - period - delay)
    history = pd.DataFrame({"time": times[period], "published": times[vintage]})
    history["value"] = series.values[period] * (1 + error)
    issued = np.repeat(np.arange(20, count - 3), 3)
    targets = issued + np.resize([0, 1, 2], len(issued))
    point = _forecast(rng, series, targets, issued - delay)
    rows = pd.DataFrame({"origin": times[issued], "target": times[targets], "forecast": point})
    return Forecasts.from_table("model", rows, history=history)


HONEST: dict[str, Callable[[int], Forecasts]] = {
    **{
        make.__name__: partial(levels, make)
        for make in (market, demand, epidemic, energy, weather, macro, volatility)
    },
    **{make.__name__: make for make in (classes, positions, revised)},
}
"""By kind, a maker of honest forecasts from a seed."""


@fault("lookahead")
def _actuals_copied_on_some_rows(rng: Generator, values: Floats, rows: int) -> Forecasts:
    series = energy(rng, 3 * rows)
    assert series.foreseen is not None
    point = np.where(rng.random(3 * rows) < 0.25, series.values, series.foreseen)
    return Forecasts.from_table("model", one_step(series.values, point, "h"))


@fault("lookahead")
def _actuals_rounded(rng: Generator, values: Floats, rows: int) -> Forecasts:
    load = energy(rng, rows).values
    return Forecasts.from_table("model", one_step(load, load.round(rng.choice([0, 1])), "h"))


@fault("too-good")
def _perfect_direction(rng: Generator, values: Floats, rows: int) -> Forecasts:
    last, actual = values[-rows - 1 : -1], values[-rows:]
    point = last * (1 + np.sign(actual - last) * rng.uniform(1e-4, 2e-3, rows))
    return Forecasts.from_table("model", one_step(actual, point))


@fault("lookahead")
def _class_among_features(rng: Generator, values: Floats, rows: int) -> Forecasts:
    rose = (np.diff(values)[-rows:] > 0).astype(float)
    point = np.abs(rose - rng.choice([0, 0.3]) * rng.random(rows))
    return Forecasts.from_table("model", one_step(rose, point))


@fault("lookahead")
def _position_knows_its_bar(rng: Generator, values: Floats, rows: int) -> Forecasts:
    average = pd.Series(values).rolling(int(rng.choice([2, 3, 5]))).mean().to_numpy()
    moves, held = np.diff(np.log(values))[-rows:], (values > average)[-rows:].astype(float)
    return Forecasts.from_table("model", one_step(moves, held), kind="return")


@fault("misaligned")
def _another_time_zone(rng: Generator, values: Floats, rows: int) -> Forecasts:
    """A month of day-ahead forecasts, 2 to 9 hours off."""
    series, hours = energy(rng, 31 * 24), np.arange(24, 31 * 24)
    assert series.foreseen is not None
    point = np.roll(series.foreseen, rng.choice([-1, 1]) * rng.integers(2, 10))[hours]
    times = pd.date_range("2021-01-01", periods=31 * 24, freq="h")
    table = pd.DataFrame({"target": times[hours], "horizon": 1 + hours % 24, "forecast": point})
    table["origin"] = times[hours - 1 - hours % 24]
    history = pd.DataFrame({"time": times, "value": series.values})
    return Forecasts.from_table("model", table, history=history)


def _panel(rng: Generator, rows: int) -> pd.DataFrame:
    tables = []
    for name in range(6):
        values = 2.0**name * prices(rng, rows + 1)
        tables.append(one_step(values[1:], noisy(rng, values, 0.3)[:-1]).assign(series=name))
    return pd.concat(tables, ignore_index=True)


@fault("shuffled")
def _two_series_swapped(rng: Generator, values: Floats, rows: int) -> Forecasts:
    table, order = _panel(rng, rows), [0, 4, 2, 3, 1, 5]
    swapped = table["forecast"].to_numpy().reshape(6, -1)[order].ravel()
    return Forecasts.from_table("model", table.assign(forecast=swapped))


@fault("shuffled")
def _pasted_in_another_order(rng: Generator, values: Floats, rows: int) -> Forecasts:
    table = _panel(rng, rows)
    by_date = table.sort_values(["target", "series"])["forecast"].to_numpy()
    return Forecasts.from_table("model", table.assign(forecast=by_date))


def _sales(rng: Generator, count: int) -> Floats:
    """Noisy, with a week in them."""
    week = np.resize(rng.normal(0, 0.3, 7), count)
    return np.asarray(100 * np.exp(week + 0.2 * persistent(rng, count, 0.3)))


@fault("shuffled")
def _all_series_moved_along(rng: Generator, values: Floats, rows: int) -> Forecasts:
    sales = [size * _sales(rng, 60) for size in rng.permutation(1.3 ** np.arange(12))]
    pairs = enumerate(zip(sales, np.roll(sales, 1, axis=0), strict=True))
    tables = (one_step(a[7:], other[:-7], "D").assign(series=n) for n, (a, other) in pairs)
    return Forecasts.from_table("model", pd.concat(tables))


@fault("too-good")
def _short_series_nearly_copied(rng: Generator, values: Floats, rows: int) -> Forecasts:
    sales = [size * _sales(rng, 25) for size in range(1, 11)]
    tables = (
        one_step(each, each * rng.normal(1, 0.003, 25), "D").assign(series=name)
        for name, each in enumerate(sales)
    )
    return Forecasts.from_table("model", pd.concat(tables))


@fault("too-good")
def _direction_of_sales(rng: Generator, values: Floats, rows: int) -> Forecasts:
    sales = _sales(rng, 3 * rows)
    moves = np.diff(sales)
    sizes = np.abs(moves + rng.normal(0, 25, len(moves)))
    point = sales[:-1] + np.sign(moves) * sizes
    return Forecasts.from_table("model", one_step(sales[1:], point, "D"))


@fault("lookahead")
def _smoother_moved_early(rng: Generator, values: Floats, rows: int) -> Forecasts:
    sizes = np.abs(returns(rng, 3 * rows + 2))
    point = pd.Series(sizes).ewm(alpha=0.06).mean().to_numpy()
    return Forecasts.from_table("model", one_step(sizes[:-2], point[2:]))
