"""The best of a model's settings may not be picked on the test period. Models may be compared."""

import pytest

from hindcheck.probe import Script, keeping_imports, probe

START = """\
import numpy as np, pandas as pd
s = pd.read_csv("prices.csv", index_col=0, parse_dates=True).Close
def error(guess, rows=slice(240, None)):
    return abs(s[rows] - guess[rows]).mean()
def smooth(alpha):
    return s.ewm(alpha=alpha).mean().shift()
grid = [0.5, 0.1, 0.9, 0.3, 0.7, 0.95]
"""
MODEL = """\
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
X, y = np.c_[s.values[:-2], s.values[1:-1]], s.values[2:]
alphas, folds = np.logspace(-1, 4, 6), TimeSeriesSplit(3)
"""
RECORD = """\
best = np.inf
for alpha in grid:
    score = error(smooth(alpha), slice({}))
    if score < best:  # picks
        best, kept = score, alpha
"""
SEARCH = """\
from sklearn.tree import ExtraTreeRegressor
search = GridSearchCV(ExtraTreeRegressor(max_depth=3), {"random_state": range(6)}, cv=folds)
"""

ON_THE_TEST_PERIOD = {
    "record": RECORD.format("240, None"),
    "least": "scores = {a: error(smooth(a)) for a in grid}\nprint(min(scores.values()))  # picks",
    "key": "print(min(grid, key=lambda a: error(smooth(a))))  # picks",
    "sorted table": """\
rows = [(a, error(smooth(a))) for a in grid]
print(pd.DataFrame(rows, columns=["a", "e"]).sort_values("e").head(1))  # picks""",
    "failed fits": """\
scores = [error(smooth(a)) if a < 1 else np.inf for a in [2, *grid]]
print(np.argmin(scores))  # picks""",
    "named grid": """\
scores = [(error(smooth(a) * k), a) for _, k in [("low", 1), ("high", 1.01)] for a in grid]
scores.sort()  # picks""",
    "higher is better": MODEL
    + """\
fits = [r2_score(y[240:], Ridge(a).fit(X[:240], y[:240]).predict(X[240:])) for a in alphas]
print(max(fits))  # picks""",
    "folds": MODEL
    + """\
how = {"cv": folds, "scoring": "neg_mean_squared_error"}
means = [cross_val_score(Ridge(a), X, y, **how).mean() for a in alphas]
print(np.argmax(means))  # picks""",
    "library": MODEL + SEARCH + "search.fit(X, y)  # picks\nprint(search.best_score_)",
    "optuna": """\
import optuna
study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
study.optimize(lambda t: error(smooth(t.suggest_float("a", 0.05, 1))), 8)  # picks""",
}
NO_LEAK = {
    "validation": RECORD.format("180, 240") + "print(error(smooth(kept)))",
    "no pick": "print({a: error(smooth(a)) for a in grid})",
    "the worst": "scores = [error(smooth(a)) for a in grid]\nprint(1.1 * max(scores))",
    "other numbers": "print([error(smooth(a)) for a in grid], s.values[-6:].argmin())",
    "named models": """\
models = dict(zip("abcdef", map(smooth, grid)))
scores = pd.Series({name: error(guess) for name, guess in models.items()})
print(scores.sort_values(), scores.idxmin())""",
    "numbered models": MODEL
    + """\
from sklearn import linear_model as m
kinds = [m.Ridge, m.Lasso, m.ElasticNet, m.LinearRegression, m.HuberRegressor, m.BayesianRidge]
print(max([kinds[n]().fit(X[:240], y[:240]).score(X[240:], y[240:]) for n in range(6)]))""",
    "best fold": "print(min([error(smooth(0.8), slice(n, n + 10)) for n in range(240, 300, 10)]))",
    "walking": """\
guess = s * np.nan
for n in range(240, 300, 20):
    best = min(grid, key=lambda a: error(smooth(a), slice(n - 20, n)))
    guess.iloc[n : n + 20] = smooth(best).iloc[n : n + 20]
print(error(guess))""",
    "library": MODEL
    + SEARCH
    + """\
print(search.fit(X[:240], y[:240]).best_score_, search.score(X[240:], y[240:]))
print(search.fit(X, y).best_score_)""",
    "again for use": """\
def tuned(rows):
    return min(grid, key=lambda a: error(smooth(a), rows))
print(error(smooth(tuned(slice(180, 240)))))
print(tuned(slice(240, None)))""",
}


@pytest.fixture
def check(project):
    def run(code, **options):
        (project / "train.py").write_text(START + code)
        return probe(Script("train.py"), workers=1, locate=False, **options)

    with keeping_imports():
        yield run


@pytest.mark.parametrize("name", ON_THE_TEST_PERIOD)
def test_the_best_setting_on_the_test_period_fails_where_it_is_picked(check, name):
    code = ON_THE_TEST_PERIOD[name]
    finding = check(code).finding
    assert finding.status == "fail", finding.message
    assert (START + code).split("\n")[finding.location.line - 1].endswith("# picks")
    assert "validation period" in finding.fix


@pytest.mark.parametrize("name", NO_LEAK)
def test_what_is_no_search_on_the_test_period_passes(check, name):
    finding = check(NO_LEAK[name], max_runs=5).finding
    assert finding.status == "pass", finding.message


def test_a_search_that_one_variant_always_wins_is_no_proof_and_no_pass(check):
    finding = check(
        "print(min([error(smooth(0.8) * 1e3**k) for k in range(6)]))", max_runs=5
    ).finding
    assert finding.status == "error"
    assert "stayed the best" in finding.message
