# truth: pred, ending(1)
import pandas as pd
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

r = pd.read_csv("prices.csv", index_col="Date").Close.pct_change()
X = pd.concat({f"lag{k}": r.shift(k) for k in range(1, 16)}, axis=1).dropna()
y = r[X.index]
selector = SelectKBest(f_regression, k=3)
selector.fit(X, y)  # LEAK
# FIX: selector.fit(X[:-60], y[:-60])
Z = selector.transform(X)
pred = LinearRegression().fit(Z[:-60], y[:-60]).predict(Z[-60:])
print(r2_score(y[-60:], pred))
