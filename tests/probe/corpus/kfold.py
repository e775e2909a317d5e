# truth: np.concatenate(every), frame["prices"].index[np.concatenate(used) + 1]
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold, TimeSeriesSplit

r = pd.read_csv("prices.csv").Close.pct_change().dropna().values
X, y = r[:-1, None], r[1:]
cv = KFold(n_splits=4)  # LEAK
# FIX: cv = TimeSeriesSplit(n_splits=4, test_size=20)
every, used = [], []
for tr, te in cv.split(X):
    p = Ridge(1e-4).fit(X[tr], y[tr]).predict(X[te])
    print(mean_absolute_error(y[te], p))
    every.append(p)
    used.append(te)
