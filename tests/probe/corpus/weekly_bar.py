# truth: bt.pred, bt.index
import numpy as np
import pandas as pd

px = pd.read_csv("prices.csv", parse_dates=["Date"], index_col="Date").Close
weekly = px.resample("W-MON", label="left", closed="left").last()  # LEAK
# FIX: weekly = px.resample("W-FRI").last()
bt = pd.merge_asof(px.to_frame("px"), weekly.to_frame("wk"), left_index=True, right_index=True)
bt["y"] = np.log(bt.px).diff().shift(-1)
bt["pred"] = 0.2 * np.log(bt.wk / bt.px)
bt = bt.iloc[240:-1]
bt[["y", "pred"]].to_csv("backtest.csv")
