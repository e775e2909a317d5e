"""The hybrid as a plain script, faults included: a reconstruction around the paper's Listing 1.

Usage: python hybrid_script.py [PRICES.csv]

The file (prices.csv by default) has the columns date and close. The forecasts are those of
`thesis_original.models.hybrid` with no repair, and go to hybrid_forecasts.csv.
"""

import sys

import keras
import numpy as np
import pandas as pd
from prophet import Prophet
from sklearn.metrics import mean_squared_error
from sklearn.preprocessing import MinMaxScaler

look_back = 60
epochs = 5
keras.utils.set_random_seed(0)

prices = pd.read_csv(sys.argv[1] if len(sys.argv) > 1 else "prices.csv", parse_dates=["date"])
history = pd.DataFrame({"ds": prices["date"], "y": prices["close"]})
split = int(len(history) * 0.8)

prophet = Prophet(yearly_seasonality=True, weekly_seasonality=True, uncertainty_samples=0)
curve = prophet.fit(history[:split]).predict(history[["ds"]])["yhat"].to_numpy()

residuals = (history["y"].to_numpy() - curve).reshape(-1, 1)
scaler = MinMaxScaler(feature_range=(0, 1))
scaled = scaler.fit_transform(residuals)

network = keras.Sequential(
    [
        keras.Input((look_back, 1)),
        keras.layers.LSTM(50, return_sequences=True),
        keras.layers.LSTM(50),
        keras.layers.Dense(1),
    ]
)
network.compile(optimizer="adam", loss="mean_squared_error")
x_train = np.array([scaled[i - look_back : i] for i in range(look_back, split)])
network.fit(x_train, scaled[look_back:split], epochs=epochs, batch_size=32, verbose=0)

x_test = np.array([scaled[i - look_back : i] for i in range(split, len(scaled) - look_back)])
predicted_residuals = scaler.inverse_transform(network.predict_on_batch(x_test)).ravel()
forecast = curve[split:][look_back:] + predicted_residuals

test = history[split:][look_back:]
print("RMSE", np.sqrt(mean_squared_error(test["y"], forecast)))
results = pd.DataFrame({"date": test["ds"], "actual": test["y"], "forecast": forecast})
results.to_csv("hybrid_forecasts.csv", index=False)
