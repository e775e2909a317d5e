# truth: out.forecast, ending(1)
import pandas as pd, numpy as np

def main():
    global out
    d = pd.read_csv('prices.csv', index_col='Date', parse_dates=True)
    c = d.Close
    mu = c.mean()  # LEAK
    # FIX: mu = c[:240].mean()
    sd = c.std()  # LEAK
    # FIX: sd = c[:240].std()
    z = (c - mu) / sd
    f = np.tanh(z.shift(1)) * sd + mu
    out = pd.DataFrame({'actual': c, 'forecast': f}).iloc[240:]
    out.to_csv('forecasts.csv')

if __name__ == '__main__':
    main()
