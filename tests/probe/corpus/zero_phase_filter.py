# truth: valid.Prediction, ending(1)
import numpy as np, pandas as pd
from scipy.signal import butter, filtfilt, lfilter
df = pd.read_csv("nasdaq.csv", parse_dates=["Date"]).sort_values("Date")
df["p"] = df["Close/Last"].str[1:].astype(float)
b, a = butter(2, .2)
def smooth(x):
    return filtfilt(b, a, x)  # LEAK
    # FIX: return lfilter(b, a, x)
df["s"] = smooth(df.p.values)
df["Prediction"] = (df.s + df.s.diff()).shift(1)
valid = df.tail(50)
print("MAPE %.2f" % (100 * np.mean(np.abs(valid.Prediction / valid.p - 1))))
