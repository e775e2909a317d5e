# needs: statsforecast
# truth: cv.SES, cv.cutoff
import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import SimpleExponentialSmoothing, WindowAverage

Y = pd.read_csv("panel.csv", parse_dates=["date"])
Y = Y.rename(columns={"ticker": "unique_id", "date": "ds", "close": "y"})
Y["y"] = Y.groupby("unique_id").y.transform(lambda s: s.rolling(3, center=True, min_periods=1).median())  # LEAK
# FIX: Y["y"] = Y.groupby("unique_id").y.transform(lambda s: s.rolling(3, min_periods=1).median())
sf = StatsForecast([SimpleExponentialSmoothing(.5), WindowAverage(5)], freq="B")
cv = sf.cross_validation(df=Y, h=3, n_windows=6, step_size=3)
cv.to_csv("cv_results.csv", index=False)
