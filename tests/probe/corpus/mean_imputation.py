# truth: pred, ending(1)
import numpy as np
import pandas as pd

rate = pd.read_csv("rates.csv", index_col="DATE", na_values=".").RATE
close = pd.read_csv("prices.csv", index_col="Date").Close
known = rate.fillna(rate.mean())  # LEAK
# FIX: known = rate.fillna(rate.expanding().mean())
x = known.shift(1).iloc[3:]
y = close.diff().iloc[3:]
pred = pd.Series(np.polyval(np.polyfit(x[:-50], y[:-50], 1), x[-50:]), x.index[-50:])
