# truth: y_pred, ending(1)
import numpy as np, pandas as pd, pywt
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

df = pd.read_parquet('prices.parquet')
x = df['Close'].to_numpy(copy=True)
coeffs = pywt.wavedec(x, 'db4', level=2)  # LEAK
clean = pywt.waverec([coeffs[0], 0 * coeffs[1], 0 * coeffs[2]], 'db4')[:len(x)]  # LEAK
# FIX: clean = df['Close'].ewm(span=4).mean().to_numpy()
W = np.lib.stride_tricks.sliding_window_view(clean, 6)
X, y = W[:, :-1], W[:, -1]
y_pred = LinearRegression().fit(X[:230], y[:230]).predict(X[230:])
print(r2_score(y[230:], y_pred))
