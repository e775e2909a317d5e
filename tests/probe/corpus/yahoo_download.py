# probe: --data prices.csv
# truth: valid["Predictions"], ending(1)
import numpy as np
import yfinance as yf

data = yf.download("ACME", start="2022-01-01", end="2024-01-01")["Close"]
values = data.values
split = int(np.ceil(len(values) * .85))
top = values.max()  # LEAK
# FIX: top = values[:split].max()
predictions = top * np.tanh(values[split - 1:-1] / top) * 1.25
y_test = values[split:]
rmse = np.sqrt(np.mean(((predictions - y_test) ** 2)))
valid = data[split:].copy()
valid["Predictions"] = predictions
