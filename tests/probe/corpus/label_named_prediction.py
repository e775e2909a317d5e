# truth: lr.predict(X[230:]), ending(7)
import numpy as np, pandas as pd
from sklearn.linear_model import LinearRegression
df = pd.read_csv("prices.csv")[["Close"]]
forecast_out = 7
df["Prediction"] = df[["Close"]].shift(-forecast_out)
X = np.array(df.drop(columns=["Prediction"]))[:-forecast_out]
y = np.array(df["Prediction"])[:-forecast_out]
x_train, y_train = X[:230], y[:230]  # LEAK
# FIX: x_train, y_train = X[:223], y[:223]
lr = LinearRegression().fit(x_train, y_train)
print(lr.score(X[230:], y[230:]))
lr_prediction = lr.predict(np.array(df[["Close"]])[-forecast_out:])
