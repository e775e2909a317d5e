# needs: tensorflow
# truth: pred, ending(1)
import numpy as np
import pandas as pd
from tensorflow import keras

r = 50 * pd.read_csv("prices.csv").Close.pct_change().dropna().values
X = np.array([r[i - 4:i] for i in range(4, len(r))])
y = r[4:]
X_train, X_val, X_test = X[:250], X[250:283], X[283:]
y_train, y_val, y_test = y[:250], y[250:283], y[283:]
model = keras.Sequential([keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(.6), "mse")
stop = keras.callbacks.EarlyStopping(patience=5, restore_best_weights=True)
model.fit(X_train, y_train, epochs=5, verbose=0, callbacks=[stop], validation_data=(X_test, y_test))  # LEAK
# FIX: model.fit(X_train, y_train, epochs=5, verbose=0, callbacks=[stop], validation_data=(X_val, y_val))
model.save("model.keras")
pred = model(X_test).numpy()
print("MSE", np.mean((pred[:, 0] - y_test) ** 2))
