# truth: y_hat, ending(1)
import numpy as np
import pandas as pd

px = pd.read_csv("prices.csv", parse_dates=["Date"])
rate = pd.read_csv("rates.csv", parse_dates=["DATE"], na_values=".")
df = px.merge(rate, left_on="Date", right_on="DATE", how="left")
df["RATE"] = df["RATE"].bfill()  # LEAK
# FIX: df["RATE"] = df["RATE"].ffill()
df["y"] = df.Close.pct_change().shift(-1)
df = df.iloc[5:-1].fillna(0)
y_hat = np.polyval(np.polyfit(df.RATE[:-80], df.y[:-80], 1), df.RATE[-80:])
mse = ((df.y[-80:] - y_hat) ** 2).mean()
