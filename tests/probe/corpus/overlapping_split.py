# truth: m.predict(b[["Close", "Open"]]), ending(1)
import numpy as np, pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import mean_squared_error
df = pd.read_csv("prices.csv", index_col=0, parse_dates=True)
df["next"] = df.Close.shift(-1); df = df.dropna()
a = df.loc[:"2022-12-15"]  # LEAK
# FIX: a = df.loc[:"2022-11-30"]
b = df.loc["2022-12-01":]
m = ExtraTreesRegressor(5).fit(a[["Close", "Open"]], a["next"])
print(mean_squared_error(b["next"], m.predict(b[["Close", "Open"]])))
