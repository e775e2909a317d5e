# probe: -- --steps 4
# truth: Y_pred, ending(4, "sales")
import argparse
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.metrics import mean_absolute_error

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, required=True)
H = parser.parse_args().steps
v = pd.read_csv("sales.csv")["sales"].to_numpy(float)
X = np.stack([v[i - 14:i] for i in range(14, len(v) - H + 1)])
Y = np.stack([v[i:i + H] for i in range(14, len(v) - H + 1)])
n = len(X) - 40
pca = PCA(3).fit(X)  # LEAK
# FIX: pca = PCA(3).fit(X[:n])
Z = np.c_[pca.transform(X), np.ones(len(X))]
Y_pred = Z[n:] @ np.linalg.lstsq(Z[:n - H], Y[:n - H], rcond=None)[0]
print(mean_absolute_error(Y[n:].ravel(), Y_pred.ravel()))
