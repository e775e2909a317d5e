# truth: model.predict(X_test), frame["prices"].index[X_test.index]
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor

df = pd.read_csv("prices.csv")
df["Prediction"] = df["Close"].shift(-1)
X, y = df[["Close", "Open"]][:-1], df["Prediction"][:-1]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2)  # LEAK
# FIX: X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)
model = KNeighborsRegressor().fit(X_train, y_train)
print("confidence", model.score(X_test, y_test))
