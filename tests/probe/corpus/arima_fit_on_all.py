# truth: fc, ending(1, "sales")
import pandas as pd, warnings
from statsmodels.tsa.arima.model import ARIMA
from sklearn.metrics import mean_absolute_error
s = pd.read_csv("sales.csv", index_col=0, parse_dates=True).asfreq("D").sales
train, test = s[:-30], s[-30:]
res = ARIMA(s, order=(1, 0, 0)).fit()  # LEAK
# FIX: res = ARIMA(train, order=(1, 0, 0)).fit().append(test)
fc = res.predict(start=test.index[0], end=test.index[-1])
print(mean_absolute_error(test, fc))
future = ARIMA(s, order=(1, 0, 0)).fit().forecast(30)
future.to_csv("forecast.csv")
