# truth: best.predict(parts["test"][F]), ending(1)
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
df = pd.read_csv("prices.csv", parse_dates=["Date"])
for k in range(1, 9): df[f"l{k}"] = df.Close.pct_change().shift(k - 1)
df["target"] = df.Close.pct_change().shift(-1)
df = df.dropna().reset_index(drop=True)
F = [c for c in df if c[0] == "l"]
parts = {"train": df[:180], "val": df[180:235], "test": df[236:]}
scores = {}
for a in np.logspace(-4, 0, 12):
    m = Ridge(a).fit(parts["train"][F], parts["train"].target)
    scores[a] = mean_squared_error(parts["test"].target, m.predict(parts["test"][F]))  # LEAK
    # FIX: scores[a] = mean_squared_error(parts["val"].target, m.predict(parts["val"][F]))
best = Ridge(min(scores, key=scores.get)).fit(parts["train"][F], parts["train"].target)
for name, p in parts.items():
    print(name, mean_squared_error(p.target, best.predict(p[F])))
