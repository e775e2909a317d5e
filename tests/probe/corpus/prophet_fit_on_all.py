# needs: prophet
# truth: forecast.yhat[-14:], [frame["sales"].index[-15]] * 14
import pandas as pd
from prophet import Prophet

df = pd.read_csv("sales.csv").rename(columns={"date": "ds", "sales": "y"})[["ds", "y"]]
train, test = df[:-14], df[-14:]
m = Prophet(uncertainty_samples=0, n_changepoints=2)
m.fit(df)  # LEAK
# FIX: m.fit(train)
forecast = m.predict(df[["ds"]])
forecast[["ds", "yhat"]].to_csv("forecast.csv")
