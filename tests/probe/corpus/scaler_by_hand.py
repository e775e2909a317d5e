# truth: pred, ending(1)
import numpy as np

px = np.loadtxt("closes.txt")
n = int(len(px) * .8)
lo, hi = px.min(), px.max()  # LEAK
# FIX: lo, hi = px[:n].min(), px[:n].max()
s = (px - lo) / (hi - lo)
X = np.array([s[i-5:i] for i in range(5, len(s))])
y = s[5:]
k = n - 5
w = np.linalg.solve(X[:k].T @ X[:k] + .1 * np.eye(5), X[:k].T @ y[:k])
pred = X[k:] @ w
rmse = np.sqrt(np.mean((pred - y[k:]) ** 2))
print(rmse)
