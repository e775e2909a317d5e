# truth: pred, ending(1)
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

df = pd.read_csv("prices.csv", index_col="Date", parse_dates=True)
df["target"] = df.Close.shift(-1)
df = df.dropna()
X = df.drop(columns=["Volume"])  # LEAK
# FIX: X = df.drop(columns=["Volume", "target"])
y = df["target"]
pred = Ridge().fit(X[:240], y[:240]).predict(X[240:])
print(r2_score(y[240:], pred))
