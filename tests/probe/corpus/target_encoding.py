# truth: m.predict(te[["dow_te", "lag"]]), ending(1, "sales")
import numpy as np, pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_absolute_error
df = pd.read_csv("sales.csv", parse_dates=["date"])
df["dow"] = df.date.dt.day_name()
split = df.date.iloc[240]
means = df.groupby("dow").sales.mean()  # LEAK
# FIX: means = df[df.date < split].groupby("dow").sales.mean()
df["dow_te"] = df.dow.map(means)
df["lag"] = df.sales.shift()
df = df.dropna()
tr, te = df[df.date < split], df[df.date >= split]
m = GradientBoostingRegressor(n_estimators=10).fit(tr[["dow_te", "lag"]], np.log1p(tr.sales))
print(mean_absolute_error(te.sales, np.expm1(m.predict(te[["dow_te", "lag"]]))))
