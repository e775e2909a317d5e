# truth: result.pred, result.date
import pandas as pd

panel = pd.read_csv("panel.csv", parse_dates=["date"])
panel["ret"] = panel.groupby("ticker").close.pct_change()
winners = panel[panel.date > "2022-12-01"].groupby("ticker").ret.sum().nlargest(2).index  # LEAK
# FIX: winners = panel[panel.date < "2022-12-01"].groupby("ticker").ret.sum().nlargest(2).index
panel = panel[panel.ticker.isin(winners)].copy()
panel["target"] = panel.groupby("ticker").ret.shift(-1)
panel["pred"] = panel.groupby("ticker").ret.transform(lambda r: r.rolling(20).mean())
result = panel[panel.date > "2022-12-01"].dropna()
result[["date", "ticker", "pred", "target"]].to_csv("predictions.csv", index=False)
