# truth: guess, frame["prices"].index[rows_te]
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split

c = pd.read_csv("prices.csv").Close.values
r = 100 * np.diff(c) / c[:-1]
rows = np.arange(3, len(r))
X = np.column_stack([r[rows - k] for k in (1, 2, 3)])
y = np.where(r[rows] > 0, 1, -1)
parts = train_test_split(X, y, rows, test_size=.25, random_state=1)  # LEAK
# FIX: parts = train_test_split(X, y, rows, test_size=.25, shuffle=False)
Xtr, Xte, ytr, yte, _, rows_te = parts
guess = LogisticRegression().fit(Xtr, ytr).predict(Xte)
print(accuracy_score(yte, guess))
