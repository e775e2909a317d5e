"""Whatever a program scores is tested, from the origin that it states."""

import numpy as np
import pandas as pd
import pytest

from hindcheck.core.findings import Status
from hindcheck.probe import Pipeline, Script, keeping_imports, probe
from hindcheck.probe.forecasts import matching
from tests.probe.sample_data import make_frames

START = """\
import numpy as np, pandas as pd
t = pd.read_csv("prices.csv", index_col=0, parse_dates=True).asfreq("B")
s, close = t.Close, t.Close.values
"""


@pytest.fixture
def check(project):
    def run(code, max_runs=4, **options):
        (project / "train.py").write_text(START + code)
        return probe(Script("train.py", **options), max_runs=max_runs, workers=1, locate=False)

    with keeping_imports():
        yield run


def assert_status(result, status, *words):
    assert result.status is status, (result.finding.message, result.inferred)
    said = " ".join([result.finding.message, *result.inferred])
    assert all(word in said for word in words), said


def test_the_first_of_many_calls_of_a_line_is_tested(check):
    code = """
for k in range(150):
    guess = close[-161 + k + (k == 0) * {} :][:8] * (1.01 + k / 1e4)
    print(abs(close[-160 + k :][:8] - guess).mean())
"""
    assert_status(check(code.format(0)), Status.PASS, "use data up to 1 step before their target")
    assert_status(check(code.format(1)), Status.FAIL)


def test_repeats_that_are_not_kept_are_counted(check):
    code = "for k in range(230): abs(close[-40:] - close[-41:-1] * (1.01 + k / 1e4)).mean()"
    assert_status(check(code), Status.PASS, "Not probed: 30 further scores")


def test_a_measure_is_known_under_any_name_and_in_either_order(check):
    code = """
from sklearn import metrics
for f in [metrics.r2_score]:
    f(s.rolling(3, center={}).mean().shift()[-45:-5], s[-45:-5])
"""
    assert_status(check(code.format(False)), Status.PASS)
    assert_status(check(code.format(True)), Status.FAIL)


def test_inputs_and_charts_are_no_forecasts(check):
    code = """
import matplotlib.pyplot as plt
from sklearn.linear_model import Ridge
print((t.High - t.Low).abs().mean(), (t.Close > t.Open).mean(), t.Close.corr(t.Volume))
t["smooth"] = s.rolling(9, center=True).mean()
plt.plot(t.smooth)
X, y = np.c_[close[:-2], close[1:-1]], close[2:]
model = Ridge().fit(X[:240], y[:240])
print(model.score(X[:240], y[:240]))
shown = t[242:].assign(model=model.predict(X[240:]))
"""
    assert_status(check(code), Status.PASS, "begins before the test period", "one input compared")


def test_a_score_of_training_rows_fails_unless_later_rows_of_its_series_are_scored(check):
    fitted = """
a = close[:-100]
print(abs(a[1:] - np.polyval(np.polyfit(a[:-1], a[1:], 2), a[:-1])).mean())
"""
    later = "print(abs(t.{0}[-40:] - t.{0}.rolling(3).mean().shift()[-40:]).mean())"
    assert_status(check(fitted + later.format("Close")), Status.PASS)
    assert_status(check(fitted), Status.FAIL)


@pytest.mark.parametrize(("later", "status"), [("Ridge", Status.PASS), ("Lasso", Status.ERROR)])
def test_a_score_of_training_rows_is_excused_only_by_the_same_kind_of_model(check, later, status):
    code = f"""
from sklearn.linear_model import Lasso, Ridge
X, y = close[:-1, None], close[1:]
print(Ridge().fit(X[:240], y[:240]).score(X[:240], y[:240]))
print({later}().fit(X[:240], y[:240]).score(X[240:], y[240:]))
"""
    assert_status(check(code), status, *["only other kinds of model"] * (later == "Lasso"))


@pytest.mark.parametrize(("shuffle", "status"), [(True, Status.FAIL), (False, Status.PASS)])
def test_a_forecast_of_what_follows_the_data_neither_excuses_nor_convicts(check, shuffle, status):
    code = f"""
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
X, y = close[:-9, None], s.shift(-9).values[:-9]
a, b, c, d = train_test_split(X, y, shuffle={shuffle})
print(Ridge().fit(a[:-9], c[:-9]).score(b, d))
shown = t.tail(9).assign(model=Ridge().fit(X, y).predict(close[-9:, None]))
"""
    result = check(code)
    assert_status(result, status)
    assert "shown" not in (result.finding.output or "")


def test_a_score_over_all_rows_is_not_excused_by_a_holdout_beside_it(check):
    code = """
from sklearn.metrics import r2_score
r2_score(close[-40:], close[-41:-1] * 1.01)
r2_score(close[9:-2], s.rolling(3, center={}).mean().values[8:-3])
"""
    assert_status(check(code.format(False)), Status.PASS)
    assert_status(check(code.format(True)), Status.FAIL)


def test_classes_are_not_found_in_a_column_that_stands_still(check):
    pd.read_csv("prices.csv").eval("Open = Open * (index > 200)").to_csv("prices.csv", index=False)
    code = """
ups = (s.shift(-1) > s).values[100:-1]
print((ups == (s.rolling(3).mean() > s).values[100:-1]).mean())
"""
    assert_status(check(code), Status.PASS, "1-step change in Close")


def test_a_last_fit_on_all_rows_may_be_saved(check):
    code = """
from sklearn.linear_model import Ridge
X, y, test = close[:-1, None], close[1:], t[-40:]
print(Ridge().fit(X[:-40], y[:-40]).score(X[-40:], y[-40:]))
pd.DataFrame({"forecast": Ridge().fit(X, y).predict(X)}, s.index[1:]).to_csv("all.csv")
"""
    assert_status(check(code), Status.PASS)


@pytest.mark.parametrize(
    "score",
    [
        "e = close - guess\nprint(abs(e[-40:]).mean())",
        "t['e'] = (s - guess) ** 2\nlate = t[t.index > '2023-01-02']\nprint(late.e.mean())",
    ],
)
def test_only_the_errors_that_are_summed_up_count(check, score):
    code = "guess = np.roll(close, 1) + close[:{}].std() / 9\n" + score
    assert_status(check(code.format(-41)), Status.PASS)
    assert_status(check(code.format(-20)), Status.FAIL)


def test_classes_in_words_are_found_in_any_order(check):
    code = """
r = s.pct_change().values * 100
words = np.select([r > 0.5, r < -0.5], ["buy", "sell"], "hold")
print((words[200:] == np.where(r[199:-1] + r[198:-2] > 0, "buy", "sell")).mean())
"""
    assert_status(check(code), Status.PASS, "1-step change in Close")


def test_fitted_values_and_forecasts_may_be_plotted_apart(check):
    code = """
import matplotlib.pyplot as plt
from sklearn.linear_model import Ridge
X, y = np.c_[close[:-2], close[1:-1]], close[2:]
model = Ridge().fit(X[:{}], y[:{}])
for rows in (slice(260), slice(260, None)):
    plt.plot(y[rows])
    plt.plot(model.predict(X[rows]))
"""
    assert_status(check(code.format(260, 260)), Status.PASS)
    assert_status(check(code.format(None, None)), Status.FAIL)


@pytest.mark.parametrize(("lag", "status"), [(0, Status.PASS), (-1, Status.FAIL)])
def test_undated_classes_are_placed_though_some_rows_were_dropped(check, lag, status):
    code = f"""
ups, guess = s.shift(-1) > s, s.pct_change(3).shift({lag}) > 0
ups, guess = (np.delete(each.values[100:-1], [90, 91, 120]) for each in (ups, guess))
print((ups == guess).mean())
"""
    assert_status(check(code, max_runs=8), status, "1-step change in Close")


@pytest.mark.slow
@pytest.mark.parametrize(("lag", "status"), [(0, Status.PASS), (-1, Status.FAIL)])
def test_mixed_classes_are_dated_by_the_table_that_they_were_cut_from(check, lag, status):
    code = f"""
from sklearn.metrics import accuracy_score
from sklearn.linear_model import LogisticRegression
def rows(c): return pd.DataFrame({{"x": t[c].diff().shift({lag}), "y": t[c].diff().shift(-1) > 0}})
both = pd.concat(map(rows, ["Close", "Volume", "Open"])).dropna().sample(frac=1, random_state=0)
both = both.sort_index(kind="stable").reset_index()
train, test = both[both.Date < "2022-10-01"][:-3], both[both.Date >= "2022-10-01"]
model = LogisticRegression().fit(np.sign(train[["x"]]), train.x > 0)
label = min(set(test) - {{"x", "Date"}})
print(accuracy_score(test[label], model.predict(np.sign(test[["x"]]))))
"""
    assert_status(check(code, max_runs=6), status)


def test_shuffled_classes_are_followed_through_two_splits(check):
    code = """
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
r = np.diff(close)
a, rest, c, labels = train_test_split(r[:-1, None], r[1:] > 0, test_size=0.6)
_, b, _, d = train_test_split(rest, labels, test_size=0.5)
print(LogisticRegression().fit(a, c).score(b, d))
"""
    assert_status(check(code, max_runs=8), Status.FAIL, "1-step change in Close")


def test_a_forecast_that_is_its_actual_but_for_rounding_is_no_second_input(check):
    assert_status(check("print(abs(close[-40:] - close[-40:] * (1 + 1e-12)).mean())"), Status.FAIL)


def test_a_value_that_may_be_no_forecast_is_asked_about(check):
    code = "print((s > s.rolling(20).mean()).mean())"
    assert_status(check(code), Status.ERROR, "--forecast")


def test_a_longer_lead_than_was_tested_is_stated(check):
    code = "print(abs(close[-60:] - (close[-64:-4] + close[-65:-5]) / 2).mean())"
    assert_status(check(code), Status.PASS, "up to 4 steps before", "tested for 1 step")


def test_each_horizon_of_a_loop_is_held_to_its_own_label(check):
    code = """
for h in (1, 5):
    label, guess = s.shift(-h).values, s.rolling(3).mean().shift({}).values
    print(abs(label[-50:-5] - guess[-50:-5]).mean())
"""
    assert_status(check(code.format(0)), Status.PASS)
    assert_status(check(code.format("-(h > 1)")), Status.FAIL)


def test_a_shift_that_makes_no_label_states_no_horizon(check):
    code = "t['x'] = s.shift(-5)\nprint(abs(close[-40:] - 1.01 * close[-41:-1]).mean())"
    assert_status(check(code), Status.PASS)


@pytest.mark.parametrize(("lag", "status"), [(1, Status.PASS), (0, Status.FAIL)])
def test_undated_totals_that_are_nowhere_in_the_data_are_placed(check, lag, status):
    code = f"""
weeks = (t.Volume * s).values.reshape(-1, 5).std(axis=1)
print(abs(weeks[-20:] - (np.roll(weeks, {lag}) + np.roll(weeks, 2))[-20:] / 2).mean())
"""
    assert_status(check(code, max_runs=12), status, "placed by altering the actuals")


@pytest.mark.slow
@pytest.mark.parametrize(("lag", "status"), [(1, Status.PASS), (0, Status.FAIL)])
def test_undated_rows_may_be_newest_first(check, lag, status):
    code = f"""
spread = (t.High * t.Volume - t.Low * t.Open).values
print(abs(spread[::-1][:60] - 0.9 * spread[::-1][{lag} : 60 + {lag}]).mean())
"""
    assert_status(check(code, max_runs=8), status, "placed by altering the actuals")


def test_training_rows_convict_nothing_beside_a_test_that_cannot_be_placed(check):
    code = """
from sklearn.metrics import accuracy_score, mean_absolute_error
line = np.polyfit(close[:199], close[1:200], 1)
print(mean_absolute_error(close[1:200], np.polyval(line, close[:199])))
odd = (t.Volume.values[200:] // 7) % 2
print(accuracy_score(odd[1:], odd[:-1] ^ (t.Volume.values[200:-1] % 2)))
"""
    assert_status(check(code), Status.ERROR, "could not be placed in time")


@pytest.mark.slow
@pytest.mark.parametrize(("lag", "status"), [(1, Status.ERROR), (0, Status.FAIL)])
@pytest.mark.parametrize("form", ["", ".values"])
def test_a_split_that_moves_with_a_filter_is_no_proof(check, lag, status, form):
    code = f"""
kept = t[t.Volume > 150_000]
guess = (kept.Close.shift({lag}) + kept.Open.shift(1)) / 2
print(abs(kept.Close{form}[-60:] - guess{form}[-60:]).mean())
"""
    result = check(code, max_runs=12)
    assert_status(result, status)
    assert "forecasts had been made" not in result.finding.message


def test_actuals_that_no_alteration_moves_earn_no_pass(check):
    code = "print(abs(close[-40:] - 1.01 * t.Open.rolling(2).mean().values[-41:-1]).mean())"
    assert_status(check(code, known="Close"), Status.ERROR)


@pytest.mark.slow
def test_a_loop_over_series_does_not_search_them_all_each_time(check, monkeypatch):
    searched, offset = [], matching._offset
    monkeypatch.setattr(matching, "_offset", lambda *args: searched.append(1) or offset(*args))
    code = """
for _, v in pd.read_csv("many.csv", index_col=0).items():
    print(abs(v.values[-20:] - v.rolling(3).mean().values[-21:-1]).mean())
"""
    counts = []
    for series in (50, 200):
        walks = 100 + np.random.default_rng(0).normal(size=(300, series)).cumsum(axis=0)
        pd.DataFrame(walks, make_frames()["prices"].index).add_prefix("s").to_csv("many.csv")
        searched.clear()
        assert_status(check(code, max_runs=3), Status.PASS)
        counts.append(len(searched))
    assert counts[1] < 5 * counts[0]


@pytest.mark.parametrize("centred", [False, True])
def test_a_function_may_return_a_value_for_each_row_of_a_panel(centred):
    panel = make_frames()["panel"].rename_axis(columns="ticker").unstack().rename("close")

    def forecast(rows):
        windows = rows.groupby("ticker").close.rolling(3, center=centred, min_periods=1)
        return windows.mean().to_numpy()

    result = probe(Pipeline(forecast, panel.reset_index(), dated_by="origin"), max_runs=5)
    assert_status(result, Status.FAIL if centred else Status.PASS)
    shuffled = panel.reset_index().sort_values("Date", ignore_index=True)
    assert_status(probe(Pipeline(forecast, shuffled, dated_by="origin")), Status.ERROR, "its order")


# Each is asked for five steps at a time, and is given `x`, which is the close of some days before.
LIBRARIES = {
    "statsmodels": """
from statsmodels.tsa.arima.model import ARIMA
path = ARIMA(s[10:-5], x[10:-5]).fit().get_forecast(5, exog=x[-5:]).predicted_mean
print(abs(np.log(path.values) - np.log(close[-5:])).mean())
""",
    "prophet": """
from prophet import Prophet
from prophet.diagnostics import cross_validation
d = pd.DataFrame({"ds": s.index, "y": close, "x": x.values})[10:]
model = Prophet(uncertainty_samples=0, n_changepoints=0).add_regressor("x").fit(d)
cross_validation(model, "7 days", cutoffs=[s.index[-11]], disable_tqdm=True)
""",
    "mlforecast": """
from mlforecast import MLForecast
d = pd.DataFrame({"unique_id": 1, "ds": s.index, "y": close, "x": x.values})[10:]
MLForecast([Ridge()], "B", lags=[1]).cross_validation(d, 3, 5, static_features=[])
""",
    "sktime": """
from sktime.forecasting.compose import YfromX
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingWindowSplitter
folds = ExpandingWindowSplitter(fh=[1, 2, 3, 4, 5], initial_window=275, step_length=5)
y, X = s[10:].reset_index(drop=True), x[10:].reset_index(drop=True).to_frame("x")
assert "y_test" not in evaluate(YfromX(Ridge()), folds, y, X)
""",
    "skforecast": """
from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
from skforecast.recursive import ForecasterRecursive
folds, model = TimeSeriesFold(5, 275), ForecasterRecursive(Ridge(), 2)
backtesting_forecaster(model, s[10:], folds, "mean_squared_error", x[10:].rename("x"), n_jobs=1)
""",
    "darts": """
from darts import TimeSeries
from darts.models import LinearRegressionModel
y, known = TimeSeries.from_series(s[10:]), TimeSeries.from_series(x[10:])
model = LinearRegressionModel(lags=1, lags_future_covariates=[0])
model.backtest(y, future_covariates=known, start=280, forecast_horizon=5, last_points_only=True)
""",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "library",
    [
        pytest.param(name, marks=[pytest.mark.models] * (name not in ("statsmodels", "prophet")))
        for name in LIBRARIES
    ],
)
def test_a_library_holds_its_forecasts_to_the_horizon_that_it_was_given(check, library):
    code = "from sklearn.linear_model import Ridge\nx = s.shift(LAG)" + LIBRARIES[library]
    assert_status(
        check(code.replace("LAG", "5")), Status.PASS, "no data after their stated origins"
    )
    assert_status(check(code.replace("LAG", "4")), Status.FAIL)
