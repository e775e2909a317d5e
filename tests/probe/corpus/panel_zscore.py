# truth: preds, test.date
import numpy as np
import pandas as pd
from sklearn.metrics import mean_squared_error

df = pd.read_csv("panel.csv").sort_values(["ticker", "date"]).reset_index(drop=True)
g = df.groupby("ticker")["close"]
df["value"] = df.close / g.transform("mean")  # LEAK
# FIX: df["value"] = df.close / g.transform(lambda s: s.expanding().mean())
df["fwd"] = g.shift(-1) / df.close - 1
df = df.dropna()
train, test = df[df.date < "2022-12-01"], df[df.date >= "2022-12-01"]
preds = np.polyval(np.polyfit(train.value, train.fwd, 1), test.value)
print(mean_squared_error(test.fwd.values, preds))
