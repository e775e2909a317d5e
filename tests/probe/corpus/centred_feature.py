# truth: pred, ending(1)
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error as MAE

def add_features(df):
    df['ret'] = df['Close'].pct_change()
    df['target'] = df['ret'].shift(-1)
    df['z'] = (df['Close'] - df['Close'].mean()) / df['Close'].std()   # for the chart
    df['vol'] = df['ret'].rolling(10).std()
    df['gap'] = df['Close'] / df['Close'].rolling(5, center=True, min_periods=1).mean() - 1  # LEAK
    # FIX: df['gap'] = df['Close'] / df['Close'].rolling(5, min_periods=1).mean() - 1
    return df.dropna()

df = add_features(pd.read_csv('prices.csv'))
feats = ['ret', 'vol', 'gap']
cut = int(len(df) * 0.8)
m = Ridge(1e-3).fit(df[feats][:cut], df.target[:cut])
pred = m.predict(df[feats][cut:])
print(MAE(df.target[:cut], m.predict(df[feats][:cut])), MAE(df.target[cut:], pred))
