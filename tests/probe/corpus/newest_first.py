# truth: pred, frame["prices"].index.to_series().shift(1)[pd.to_datetime(df.Date[n:])]
import numpy as np
import pandas as pd

df = pd.read_csv('nasdaq.csv')  # LEAK
# FIX: df = pd.read_csv('nasdaq.csv').iloc[::-1].reset_index(drop=True)
df['price'] = df['Close/Last'].str.replace('$', '', regex=False).astype(float)
df['lag'] = df['price'].shift(1)
df = df.dropna()
n = int(len(df) * 0.8)
pred = np.polyval(np.polyfit(df.lag[:n], df.price[:n], 1), df.lag[n:])
error = np.abs(df.price[n:] - pred).mean()
