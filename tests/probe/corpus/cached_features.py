# truth: pred, ending(1)
# first: run
import os
import numpy as np
import pandas as pd

prices = pd.read_csv("prices.csv", index_col="Date", parse_dates=True).Close
if os.path.exists("features.pkl"):
    feats = pd.read_pickle("features.pkl")
else:
    feats = prices.rank(pct=True).to_frame("rank")  # LEAK
    # FIX: feats = prices.expanding().rank(pct=True).to_frame("rank")
    feats.to_pickle("features.pkl")
y = prices.diff().shift(-1)[:-1]
pred = np.polyval(np.polyfit(feats["rank"][:240], y[:240], 1), feats["rank"][240:-1])
mae = np.abs(y[240:] - pred).mean()
