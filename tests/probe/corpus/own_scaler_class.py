# truth: run(Config()), ending(1)
from dataclasses import dataclass
import logging, json
import numpy as np, pandas as pd
log = logging.getLogger(__name__)

@dataclass
class Config:
    path: str = "prices.csv"
    lookback: int = 10
    frac: float = 0.8

class Scaler:
    def fit(self, x):
        self.mu, self.sd = x.mean(0), x.std(0)
        return self
    def transform(self, x):
        return (x - self.mu) / self.sd
    def inverse(self, z):
        return z * self.sd[0] + self.mu[0]

def windows(a, k):
    X = np.stack([a[i:i + k].ravel() for i in range(len(a) - k)])
    return X, a[k:, 0]

def report(name, truth, guess):
    e = truth - guess
    return {"name": name, "rmse": float(np.sqrt((e ** 2).mean()))}

def run(cfg):
    raw = pd.read_csv(cfg.path)[["Close", "Volume"]].to_numpy(float)
    n = int(len(raw) * cfg.frac)
    sc = Scaler().fit(raw)  # LEAK
    # FIX: sc = Scaler().fit(raw[:n])
    X, y = windows(sc.transform(raw), cfg.lookback)
    k = n - cfg.lookback
    w = np.linalg.solve(X[:k].T @ X[:k] + np.eye(X.shape[1]), X[:k].T @ y[:k])
    out = sc.inverse(X[k:] @ w)
    json.dump(report("ridge", raw[n:, 0], out), open("metrics.json", "w"))
    return out

run(Config())
