# truth: test.yhat, test.date
import pandas as pd

df = pd.read_csv("panel.csv", parse_dates=["date"]).sort_values(["ticker", "date"])
df["ret"] = df.groupby("ticker").close.pct_change()
df["y"] = df.groupby("ticker").ret.shift(-1)
df["signal"] = df.ret.expanding().mean()  # LEAK
# FIX: df["signal"] = df.groupby("ticker").ret.transform(lambda r: r.expanding().mean())
df["yhat"] = 0.5 * df.signal
test = df[df.date >= "2023-01-01"].dropna()
print("IC", test.y.corr(test.yhat))
