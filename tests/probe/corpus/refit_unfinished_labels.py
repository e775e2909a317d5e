# probe: --horizon 5
# truth: preds, ending(5)
import numpy as np
import pandas as pd

p = np.log(pd.read_csv("prices.csv").Close.values)
x = p[20:-5] - p[:-25]
y = p[25:] - p[20:-5]
preds, actuals = [], []
for t in range(215, len(x)):
    if (t - 215) % 20 == 0:
        x_train, y_train = x[:t], y[:t]  # LEAK
        # FIX: x_train, y_train = x[:t - 4], y[:t - 4]
        a, b = np.polyfit(x_train, y_train, 1)
    preds.append(a * x[t] + b)
    actuals.append(y[t])
hit_rate = np.mean(np.sign(preds) == np.sign(actuals))
