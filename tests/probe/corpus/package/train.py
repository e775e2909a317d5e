# truth: main(), ending(1)
from pathlib import Path

import numpy as np
import pandas as pd

from features import build

DATA = Path(__file__).resolve().parent.parent / "prices.csv"


def main():
    table = build(pd.read_csv(DATA, parse_dates=["Date"]))
    fit, held = table.iloc[:-50], table.iloc[-50:]
    p = np.polyval(np.polyfit(fit.drawdown, fit.y, 1), held.drawdown)
    out = Path(__file__).parent / "results"
    out.mkdir(exist_ok=True)
    pd.DataFrame({"date": held.Date, "y_true": held.y, "y_pred": p}).to_parquet(out / "p.parquet")
    return p


if __name__ == "__main__":
    main()
