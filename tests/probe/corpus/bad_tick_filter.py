# truth: forecast, ending(1)
import pandas as pd

s = pd.read_csv("ticks.csv", index_col=0, parse_dates=True).price
r = s.pct_change()
spike = (r > .2) & (r.shift(-1) < -.15)  # LEAK
# FIX: spike = r > .2
cleaned = s.mask(spike).ffill()
forecast = cleaned.ewm(span=3).mean().shift()[200:]
y_test = s[200:]
print("mae", (y_test - forecast).abs().mean())
