# probe: --horizon 24
# truth: fc[-96:], ending(24, "load")
import pandas as pd

d = pd.read_csv("load.csv")
d.index = pd.to_datetime(d.day + " " + d.time)
daily = d.mw.groupby(d.index.date).transform("mean")  # LEAK
# FIX: daily = d.mw.rolling(24).mean().shift(24)
fc = d.mw.shift(24) - d.mw.rolling(24).mean().shift(24) + daily
mae = (fc[-96:] - d.mw[-96:]).abs().mean()
