# truth: wynik, ending(1)
import numpy as np, pandas as pd, matplotlib.pyplot as plt
from sklearn.svm import SVR
from sklearn.preprocessing import StandardScaler
d = pd.read_csv("prices.csv").Close.values.reshape(-1, 1)
s = StandardScaler()
z = s.fit_transform(d).ravel()  # LEAK
# FIX: z = s.fit(d[:240]).transform(d).ravel()
A = np.c_[z[:-2], z[1:-1]]; b = z[2:]
wynik = SVR().fit(A[:238], b[:238]).predict(A[238:])
plt.plot(b[238:], label="real"); plt.plot(wynik, label="model"); plt.show()
