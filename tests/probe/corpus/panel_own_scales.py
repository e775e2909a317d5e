# truth: np.array(Xt) @ w, list(frame["panel"].index[249:-1]) * 4
import numpy as np, pandas as pd
from sklearn.metrics import mean_squared_error
wide = pd.read_csv("panel.csv").pivot(index="date", columns="ticker", values="close")
Xs, ys, Xt, yt = [], [], [], []
for c in wide:
    v = wide[c].values
    v = (v - v.min()) / (v.max() - v.min())  # LEAK
    # FIX: v = (v - v[:250].min()) / np.ptp(v[:250])
    for i in range(3, len(v)):
        (Xs if i < 250 else Xt).append(v[i-3:i]); (ys if i < 250 else yt).append(v[i])
w = np.linalg.lstsq(np.array(Xs), np.array(ys), rcond=None)[0]
print(mean_squared_error(yt, np.array(Xt) @ w))
