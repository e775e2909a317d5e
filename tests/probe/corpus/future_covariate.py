# probe: --known promo
# truth: forecast, ending(1, "sales")
import numpy as np
import pandas as pd

df = pd.read_csv("sales.csv", parse_dates=["date"]).set_index("date")
df["weather"] = df["temperature"]  # LEAK
# FIX: df["weather"] = df["temperature"].shift(1)
df["const"] = 1
df = df.dropna()
train, test = df.iloc[:-30], df.iloc[-30:]
exog = ["weather", "promo", "weekday", "const"]
coef = np.linalg.lstsq(train[exog], train["sales"], rcond=None)[0]
forecast = test[exog] @ coef
mape = (abs(forecast - test["sales"]) / test["sales"]).mean()
