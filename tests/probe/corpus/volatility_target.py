# truth: pred, test.index
import numpy as np
import pandas as pd

d = pd.read_csv("prices.csv", parse_dates=["Date"], index_col="Date")
r = np.log(d.Close).diff()
d["target"] = r.rolling(5).std().shift(-5)
d["rv"] = r.rolling(10).std().shift(-1)  # LEAK
# FIX: d["rv"] = r.rolling(10).std()
d = d.dropna()
train, test = d[:-65], d[-60:]
pred = np.polyval(np.polyfit(train.rv, train.target, 1), test.rv)
mae = np.mean(abs(test.target - pred))
