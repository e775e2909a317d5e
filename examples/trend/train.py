"""Forecast tomorrow's close from the distance between today's close and its trend."""

import numpy as np
import pandas as pd

prices = pd.read_csv("prices.csv", parse_dates=["date"], index_col="date")["close"]

trend = prices.rolling(5).mean()
gap = (trend / prices - 1).shift(1)
returns = prices.pct_change()

train = pd.DataFrame({"gap": gap, "returns": returns}).iloc[:300].dropna()
slope, intercept = np.polyfit(train["gap"], train["returns"], 1)

forecast = prices.shift(1) * (1 + intercept + slope * gap)
results = pd.DataFrame({"actual": prices, "forecast": forecast}).iloc[300:].dropna()
results.round(4).to_csv("predictions.csv")
