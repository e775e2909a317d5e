# truth: forecast, [frame["prices"].index[-41]] * 40
import numpy as np
import pandas as pd
from sklearn.metrics import mean_squared_error

series = pd.read_csv('prices.csv', index_col='Date')['Close']
train, test = series[:-40], series[-40:]
drift = train.diff().mean()
steps = np.full(len(test), drift)
forecast = test.iloc[0] + np.cumsum(steps)  # LEAK
# FIX: forecast = train.iloc[-1] + np.cumsum(steps)
print(mean_squared_error(test, forecast))
