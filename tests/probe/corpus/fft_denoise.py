# truth: yhat, ending(1)
import numpy as np
import pandas as pd

def lowpass(x, keep=12):
    spectrum = np.fft.rfft(x)
    spectrum[keep:] = 0
    return np.fft.irfft(spectrum, len(x))

close = pd.read_excel("prices.xlsx")["Close"].to_numpy()
smooth = np.fft.irfft(np.fft.rfft(close)[:12], len(close))  # LEAK
# FIX: smooth = np.array([lowpass(np.r_[close[0], close[:i + 1]])[-1] for i in range(len(close))])
gap = (smooth - close)[:-1]
move = np.diff(close)
slope = gap[:240] @ move[:240] / (gap[:240] @ gap[:240])
yhat = close[240:-1] + slope * gap[240:]
y_true = close[241:]
print("MAPE", np.mean(np.abs((y_true - yhat) / y_true)))
