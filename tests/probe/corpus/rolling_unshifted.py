# truth: test["prediction"], ending(1, "sales")
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_absolute_error

df = pd.read_csv("sales.csv", parse_dates=["date"], index_col="date")
df["dow"] = df.index.dayofweek
df["lag1"] = df.sales.shift(1)
df["mean3"] = df.sales.rolling(3).mean()  # LEAK
# FIX: df["mean3"] = df.sales.shift(1).rolling(3).mean()
df["lag7"] = df.sales.shift(7)
df = df.dropna()
train, test = df[:-45], df[-45:].copy()
FEATURES = ["dow", "lag1", "mean3", "lag7"]
rf = RandomForestRegressor(5).fit(train[FEATURES], train.sales)
test["prediction"] = rf.predict(test[FEATURES])
print(mean_absolute_error(test.sales, test.prediction))
