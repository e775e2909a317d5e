# truth: y_pred, ending(1)
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn import metrics

df = pd.read_csv('prices.csv')
for c in ['High', 'Low', 'Volume']:
    df['prev_' + c] = df[c].shift()
df.dropna(inplace=True)
features = ['High', 'Low', 'Volume']  # LEAK
# FIX: features = ['prev_High', 'prev_Low', 'prev_Volume']
X = df[features]
y = df['Close']
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, shuffle=False)
y_pred = LinearRegression().fit(X_train, y_train).predict(X_test)
print(metrics.mean_squared_error(y_test, y_pred))
