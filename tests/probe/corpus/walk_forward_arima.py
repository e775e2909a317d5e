# truth: predictions, ending(1)
from math import sqrt
import pandas as pd
from sklearn.metrics import mean_squared_error
from statsmodels.tsa.ar_model import AutoReg

X = pd.read_csv('prices.csv', header=0, index_col=0)['Close'].values
size = len(X) - 15
test = X[size:]
predictions = list()
for t in range(len(test)):
    history = X[:size + t + 1]  # LEAK
    # FIX: history = X[:size + t]
    model_fit = AutoReg(history, 2).fit()
    predictions.append(model_fit.forecast()[0])
print('RMSE: %.3f' % sqrt(mean_squared_error(test, predictions)))
