# truth: np.concatenate(list(store.values())), list(frame["prices"].index[-41:-1]) * 4
import glob
import numpy as np
import pandas as pd

def mae(a, b):
    return np.abs(a - b).mean()

store = {}
for path in sorted(glob.glob("tickers/*.csv")):
    close = pd.read_csv(path).close
    ret = close.pct_change()
    ret = ret.clip(ret.quantile(.05), ret.quantile(.95))  # LEAK
    # FIX: ret = ret.clip(ret[:-40].quantile(.05), ret[:-40].quantile(.95))
    guess = (close * (1 + ret.rolling(10).mean())).shift().values[-40:]
    store[path] = guess
    print(path, mae(close.values[-40:], guess))
