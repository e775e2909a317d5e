# truth: pred, ending(10)
import numpy as np
import pandas as pd

H = 10
df = pd.read_csv("prices.csv", index_col=0, parse_dates=True)
df["mom"] = df.Close.pct_change(20)
df["label"] = df.Close.shift(-H) / df.Close - 1
df = df.dropna()
split = len(df) - 50
train = df.iloc[:split]  # LEAK
# FIX: train = df.iloc[:split - H]
test = df.iloc[split:]
pred = np.polyval(np.polyfit(train.mom, train.label, 1), test.mom)
print("rmse", ((pred - test.label) ** 2).mean() ** .5)
