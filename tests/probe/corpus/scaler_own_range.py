# truth: predicted_price, ending(1)
import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

dataset_train = pd.read_csv('split/train.csv')
dataset_test = pd.read_csv('split/test.csv')
sc = MinMaxScaler()
scaled = sc.fit_transform(dataset_train.iloc[:, 1:2].values)
regressor = SVR().fit([scaled[i-10:i, 0] for i in range(10, len(scaled))], scaled[10:, 0])

real_price = dataset_test.iloc[:, 1:2].values
total = pd.concat((dataset_train['Open'], dataset_test['Open']), axis = 0)
inputs = total[len(total) - len(dataset_test) - 10:].values.reshape(-1,1)
inputs = sc.fit_transform(inputs)  # LEAK
# FIX: inputs = sc.transform(inputs)
X_test = []
for i in range(10, len(inputs)):
    X_test.append(inputs[i-10:i, 0])
predicted_price = sc.inverse_transform(regressor.predict(X_test).reshape(-1, 1))
