# truth: fc, ending(1, "sales")
import pandas as pd
from statsmodels.tsa.seasonal import STL

s = pd.read_csv("shop.csv", sep=";", decimal=",", skiprows=2, skipfooter=1, engine="python")
s = s.set_index(pd.to_datetime(s["Datum"], format="%d.%m.%Y"))["Umsatz"]
season = STL(s, period=7).fit().seasonal  # LEAK
# FIX: season = (s - s.rolling(7).mean()).shift(7)
level = (s - season).rolling(3).mean().shift(1)
fc = (level + season)[-40:]
actual = s[-40:]
print("MAE:", abs(actual - fc).mean())
