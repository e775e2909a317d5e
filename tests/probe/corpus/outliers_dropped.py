# truth: pred, test.index
import numpy as np
import pandas as pd

df = pd.read_csv("prices.csv", parse_dates=["Date"], index_col="Date")
df["ret"] = df.Close.pct_change()
df["target"] = df.ret.shift(-1)
df = df.dropna()
df = df[df.Volume < df.Volume.quantile(.9)]  # LEAK
# FIX: df = df[df.Volume < df.Volume[:"2022-11-30"].quantile(.9)]
train, test = df[:"2022-11-29"], df["2022-12-01":]
pred = np.polyval(np.polyfit(train.ret, train.target, 1), test.ret)
rmse = np.sqrt(np.mean((test.target - pred) ** 2))
