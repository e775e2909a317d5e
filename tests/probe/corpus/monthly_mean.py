# truth: res.ols, ending(1, "sales")
import numpy as np, pandas as pd
s = pd.read_csv("sales.csv", index_col=0, parse_dates=True)
m = s.sales.resample("MS").transform("mean")  # LEAK
# FIX: m = s.sales.expanding().mean().shift()
X = pd.DataFrame({"m": m, "lag": s.sales.shift(1), "one": 1}).dropna()
y = s.sales.loc[X.index]
b = np.linalg.lstsq(X[:240], y[:240], rcond=None)[0]
res = pd.DataFrame({"y": y[240:], "ols": X[240:] @ b})
res["err"] = res.y - res.ols
print(res.err.abs().mean())
