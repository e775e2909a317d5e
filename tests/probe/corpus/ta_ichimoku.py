# truth: proba, ending(1)
import pandas as pd
from ta.trend import IchimokuIndicator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

data = pd.read_csv("prices.csv")
cloud = IchimokuIndicator(data["High"], data["Low"], visual=True)  # LEAK
# FIX: cloud = IchimokuIndicator(data["High"], data["Low"], visual=False)
data["span"] = cloud.ichimoku_a() / data["Close"]  # LEAK
# FIX: data["span"] = cloud.ichimoku_a() / data["Close"]
data["up"] = (data["Close"].shift(-1) > data["Close"]).astype(int)
data = data.iloc[:-1].dropna()
X, y = data[["span"]], data["up"]
clf = LogisticRegression().fit(X[:-60], y[:-60])
proba = clf.predict_proba(X[-60:])[:, 1]
print(roc_auc_score(y[-60:], proba))
