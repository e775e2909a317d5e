# truth: p, ending(1)
import numpy as np, pandas as pd, ta

df = pd.read_csv("prices.csv", parse_dates=["Date"]).set_index("Date")
df["rsi"] = ta.momentum.rsi(df.Close)
df["osc"] = ta.trend.kst(df.Close, fillna=True)  # LEAK
# FIX: df["osc"] = ta.trend.macd(df.Close)
df["target"] = df.Close.pct_change().shift(-1)
df = df.dropna()
train, test = df[:"2022-11-30"], df["2022-12-01":]
cols = ["rsi", "osc"]
beta = np.linalg.lstsq(train[cols], train.target, rcond=None)[0]
p = test[cols] @ beta
mae = (test.target - p).abs().mean()
