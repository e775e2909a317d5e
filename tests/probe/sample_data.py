"""Small simulated data sets, saved in the forms that the corpus reads."""

import numpy as np
import pandas as pd


def make_frames(seed=0):
    """Each is indexed by time."""
    rng = np.random.default_rng(seed)
    days = pd.bdate_range("2022-01-03", periods=300, name="Date")

    def walk(start):
        return start * np.exp(np.cumsum(rng.normal(0.0005, 0.015, len(days))))

    close = walk(100)
    opening = np.r_[100, close[:-1]] * np.exp(rng.normal(0, 0.004, len(days)))
    prices = {
        "Open": opening,
        "High": np.maximum(opening, close) * rng.uniform(1, 1.01, len(days)),
        "Low": np.minimum(opening, close) * rng.uniform(0.99, 1, len(days)),
        "Close": close,
        "Volume": rng.integers(10**5, 10**6, len(days)),
    }
    rates = walk(3)
    rates[[40, 90, 150, 233, 271, 272]] = np.nan
    ticks = walk(50)
    ticks[[70, 257]] *= 1.35

    dates = pd.date_range("2022-01-01", periods=300, name="date")
    heat = 15 + np.cumsum(rng.normal(0, 1, len(dates)))
    promo = rng.integers(0, 2, len(dates))
    demand = 300 + 3 * heat + 30 * promo + 8 * dates.dayofweek + rng.normal(0, 10, len(dates))
    hours = pd.date_range("2022-03-01", periods=24 * 30, freq="h")
    load = 900 + 150 * np.sin(hours.hour / 3.8) + np.cumsum(rng.normal(0, 8, len(hours)))
    frames = {
        "prices": pd.DataFrame(prices, days),
        "rates": pd.DataFrame({"RATE": rates}, days.rename("DATE")),
        "ticks": pd.DataFrame({"price": ticks}, days),
        "panel": pd.DataFrame({name: walk(60) for name in ("AA", "BB", "CC", "DD")}, days),
        "sales": pd.DataFrame(
            {"sales": np.array(demand, dtype=int), "temperature": heat, "promo": promo}, dates
        ),
        "load": pd.DataFrame({"mw": load}, hours),
    }
    return {name: frame.round(3) for name, frame in frames.items()}


def write_data(folder, frames, source):
    """Write the files that a program's source mentions."""
    prices, sales, load = frames["prices"], frames["sales"], frames["load"]
    wide = frames["panel"].rename_axis(index="date", columns="ticker")

    def split(path):
        path.mkdir(exist_ok=True)
        prices[:250].to_csv(path / "train.csv")
        prices[250:].to_csv(path / "test.csv")

    def tickers(path):
        path.mkdir(exist_ok=True)
        for name in wide:
            wide[name].rename("close").to_csv(path / f"{name}.csv")

    def shop(path):
        table = (sales.sales * 4.37).round(2).rename("Umsatz").rename_axis("Datum")
        rows = table.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y")
        path.write_text(f"Filiale Nord\nExport\n{rows}Ende der Liste\n")

    def nasdaq(path):
        table = pd.DataFrame({"Close/Last": prices.Close.map("${:.2f}".format)})
        table[::-1].to_csv(path, date_format="%m/%d/%Y")

    clock = {"day": load.index.strftime("%Y-%m-%d"), "time": load.index.strftime("%H:%M")}
    writers = {
        "prices.csv": prices.to_csv,
        "prices.xlsx": prices.to_excel,
        "prices.parquet": prices.to_parquet,
        "closes.txt": lambda path: np.savetxt(path, prices.Close),
        "rates.csv": lambda path: frames["rates"].to_csv(path, na_rep="."),
        "ticks.csv": frames["ticks"].to_csv,
        "panel.csv": lambda path: wide.stack().rename("close").to_csv(path),
        "sales.csv": lambda path: sales.assign(weekday=sales.index.dayofweek).to_csv(path),
        "load.csv": lambda path: pd.DataFrame({**clock, "mw": load.mw}).to_csv(path, index=False),
        "split/": split,
        "tickers/": tickers,
        "shop.csv": shop,
        "nasdaq.csv": nasdaq,
    }
    for name, write in writers.items():
        if name in source:
            write(folder / name)
