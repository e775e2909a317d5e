# truth: testPredict, ending(2)
import math
import numpy
import matplotlib.pyplot as plt
from pandas import read_csv
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import MinMaxScaler
from sklearn.metrics import mean_squared_error

def create_dataset(dataset, look_back=1):
	dataX, dataY = [], []
	for i in range(len(dataset)-look_back-1):
		dataX.append(dataset[i:(i+look_back), 0])
		dataY.append(dataset[i + look_back, 0])
	return numpy.array(dataX), numpy.array(dataY)

dataset = read_csv('prices.csv', usecols=[4]).values.astype('float32')
train_size = int(len(dataset) * 0.8)
scaler = MinMaxScaler(feature_range=(0, 1))
dataset = scaler.fit_transform(dataset)  # LEAK
# FIX: dataset = scaler.fit(dataset[:train_size]).transform(dataset)
train, test = dataset[0:train_size,:], dataset[train_size:len(dataset),:]
trainX, trainY = create_dataset(train, 3)
testX, testY = create_dataset(test, 3)
model = MLPRegressor(hidden_layer_sizes=(4,), max_iter=15).fit(trainX, trainY)
trainPredict = scaler.inverse_transform(model.predict(trainX)[:, None])
testPredict = scaler.inverse_transform(model.predict(testX)[:, None])
trainY = scaler.inverse_transform([trainY])
testY = scaler.inverse_transform([testY])
print('Train: %.2f' % math.sqrt(mean_squared_error(trainY[0], trainPredict[:,0])))
print('Test: %.2f' % math.sqrt(mean_squared_error(testY[0], testPredict[:,0])))
plt.show()
