"""Training is reused between runs, and that changes no result."""

import importlib.util
import os
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hindcheck.core.findings import Status
from hindcheck.probe import Pipeline, Script, probe
from hindcheck.probe.inside.records import CapturePoint
from hindcheck.probe.inside.reuse import steps
from hindcheck.probe.interpreter import keeping_imports
from hindcheck.probe.program import Program

# Every step is kept here, however quick, and the script counts those that were replayed.
START = """\
import random, sys
import numpy as np, pandas as pd
steps = sys.modules["_hindcheck.reuse.steps"]
steps._LEAST_SECONDS = steps._LEAST_GAIN = 0
steps._SECONDS_WORTH_A_WORD = -1
replays, replay = [], steps.Step.replay
steps.Step.replay = lambda *given: replays.append(replay(*given)) or replays[-1]
r = 50 * pd.read_csv("prices.csv").Close.pct_change().fillna(0).values
X, y = np.array([r[i - 4:i] for i in range(4, len(r))]), r[4:]
X_train, X_val, X_test = X[:150].copy(), X[150:200].copy(), X[200:].copy()
y_train, y_val, y_test = y[:150].copy(), y[150:200].copy(), y[200:].copy()
"""
END = """
pred = np.ravel(pred) + np.random.rand() + random.random() + np.random.default_rng().random()
print("MSE", np.mean((pred - y_test) ** 2))
forecast_replays = np.full(len(y_test), float(sum(replays)))
"""
LATE = 220  # a step within the test period


@pytest.fixture
def on_and_off(project):
    """Run a script on the real data and on altered data, with reuse and without, and compare.

    Gives the number of steps that the altered run replayed, and the notes.
    """

    def run(code, cut=LATE):
        (project / "train.py").write_text(START + textwrap.dedent(code) + END)
        found = {}
        with keeping_imports():
            for reuse in (False, True):
                with Script("train.py", reuse=reuse).start() as runner:
                    found[reuse] = _runs(runner, cut)
        (*plain, none, _), (*reusing, replays, notes) = found.values()
        for expected, actual in zip(plain, reusing, strict=True):
            assert np.isfinite(expected).all()
            assert expected.tobytes() == actual.tobytes()
        assert none == 0
        assert plain[0].tobytes() != plain[1].tobytes()
        return replays, " ".join(note for note in notes if "Not reused" in note)

    return run


def _runs(runner, cut):
    """Through the program alone, since finding the forecasts would take more runs."""
    program, names = runner.program, ("pred", "forecast_replays")
    points = [CapturePoint("expression", "", (name,)) for name in names]
    program.job = replace(program.job, expressions=names)

    def values(report):
        assert not report.crashes, report.crashes
        return [next(iter(report.captures[p, 0].sheets[0]["columns"].values())) for p in points]

    def altered(folder):
        prices = pd.read_csv("prices.csv")
        prices.loc[cut + 1 :, "Close"] *= np.linspace(1.1, 0.3, len(prices) - cut - 1) ** 2
        prices.to_csv(folder / "altered.csv", index=False)
        return {os.path.realpath("prices.csv"): str(folder / "altered.csv")}, {}

    control, _ = values(program.first_report())
    program.job = replace(program.job, wanted=frozenset(points))
    other, replays = values(program.report(altered))
    return control, other, int(replays[0]), program.notes


SKLEARN = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import *
from sklearn.linear_model import *
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
"""
LIGHTGBM, XGBOOST = "import lightgbm as lgb\n", "import xgboost as xgb\n"
TORCH = """
import copy, time, torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(1, 4, batch_first=True), nn.Linear(4, 1)
        self.drop, self.norm = nn.Dropout(0.2), nn.BatchNorm1d(4)
    def forward(self, x):
        return self.head(self.norm(self.drop(self.gru(x[:, :, None])[0][:, -1])))[:, 0]
a, b, a_val, b_val, a_test, b_test = (
    torch.tensor(each).float() for each in (X_train, y_train, X_val, y_val, X_test, y_test))
net, criterion = Net(), nn.MSELoss()
optimiser = torch.optim.Adam(net.parameters(), lr=0.05)
loader = DataLoader(TensorDataset(a, b), batch_size=64, shuffle=True)
def predict():
    return (net.eval()(a_test) + torch.rand(1)).detach().numpy().astype(float)
"""
KERAS = """
import keras
from keras import layers
model = keras.Sequential([layers.Dense(4, activation="relu"), layers.BatchNormalization(),
                          layers.Dropout(0.2), layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.05), "mse", metrics=["mae"])
def predict():
    return model(X_test).numpy().astype(float)
"""
# Each is the start of a script, its training, and how many steps an altered run is to replay.
CASES = {
    "estimators": (SKLEARN, """
        models = [RandomForestRegressor(5), GradientBoostingRegressor(n_estimators=5), SVR(),
                  HistGradientBoostingRegressor(max_iter=5), MLPRegressor(max_iter=5), Lasso(0.01),
                  make_pipeline(StandardScaler(), Ridge()), KNeighborsRegressor(),
                  GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=TimeSeriesSplit(2))]
        pred = sum(model.fit(X_train, y_train).predict(X_test) for model in models)
        """, 9),
    "tables": (SKLEARN, """
        table = pd.DataFrame(X, pd.date_range("2020", periods=len(X)), list("abcd"))
        model = RandomForestRegressor(5).fit(table.iloc[:200], pd.Series(y)[:200])
        pred = model.predict(table.iloc[200:])
        """, 1),
    "parts that the program holds": (SKLEARN, """
        scaler, generator = StandardScaler(), np.random.RandomState(1)
        forest = RandomForestRegressor(5, random_state=generator)
        make_pipeline(scaler, forest).fit(X_train, y_train)
        pred = forest.predict(scaler.transform(X_test)) + generator.rand()
        """, 1),
    "data that the fit overwrites": (SKLEARN, """
        LinearRegression(copy_X=False).fit(X_train, y_train)
        pred = X_test[:, 0] + X_train.sum()
        """, 1),
    "a model that holds a view of data that is overwritten": (SKLEARN, """
        model = KernelRidge().fit(pd.DataFrame(X_train, copy=False), y_train)
        other = KNeighborsRegressor(algorithm="brute").fit(X_val[:50], y_val[:50])
        X_train[:50] = X_val[:50] = X_test[-50:]
        pred = model.predict(X_test) + other.predict(X_test)
        """, 1),
    "a warm start": (SKLEARN, """
        model = RandomForestRegressor(3, warm_start=True).fit(X_train, y_train)
        pred = model.set_params(n_estimators=6).fit(X_val, y_val).predict(X_test)
        """, 2),
    "a warm start from the test period": (SKLEARN, """
        model = MLPRegressor(max_iter=3, warm_start=True).fit(X_test, y_test)
        pred = model.fit(X_train, y_train).predict(X_test)
        """, 0),
    "a warm start into the test period": (SKLEARN, """
        model = MLPRegressor(max_iter=3, warm_start=True).fit(X_train, y_train)
        pred = model.fit(X_test, y_test).predict(X_test)
        """, 1),
    "selection on the test period": (SKLEARN, """
        models = [RandomForestRegressor(3, max_depth=d).fit(X_train, y_train) for d in (1, 3, 9)]
        pred = min(models, key=lambda m: abs(m.predict(X_test) - y_test).sum()).predict(X_test)
        """, 3),
    "a seed from the test period": (SKLEARN, """
        np.random.seed(int(abs(y_test).sum() * 1000))
        pred = RandomForestRegressor(3).fit(X_train, y_train).predict(X_test)
        """, 0),
    "a transformer of one's own": (SKLEARN, """
        calls, SCALE = [], 2
        class Centre(TransformerMixin, BaseEstimator):
            def fit(self, X, y=None):
                global last
                self.mean_ = last = X.mean()
                calls.append(len(X))
                return self
            def transform(self, X):
                return SCALE * (X - self.mean_)
        pred = make_pipeline(Centre(), Ridge()).fit(X_train, y_train).predict(X_test)
        pred += sum(calls) + last
        """, 1),
    **{
        f"a function that reads the test period by {way}": (SKLEARN, f"""
        import config, pathlib, tempfile
        config.level = np.level = y_test.mean()
        path = tempfile.mkdtemp() + "/level.npy"
        np.save(path, y_test.mean()); np.save("level.npy", y_test.mean())
        pathlib.Path("level.txt").write_text(str(y_test.mean()))
        class Holder:
            level = y_test.mean()
        def helper():
            return y_test.mean()
        held = (lambda level: lambda: level)(y_test.mean())
        def shifted(X):
            return X + {reading}
        model = make_pipeline(FunctionTransformer(shifted), SVR()).fit(X_train, y_train)
        pred = model[-1].predict(X_test)
        """, 0)
        for way, reading in {
            "a global": "y_test.mean()",
            "a helper": "helper()",
            "a closure": "held()",
            "a class": "Holder.level",
            "a module": "config.level",
            "a library's module": "np.level",
            "globals()": "globals()['y_test'].mean()",
            "eval": "eval('y_test').mean()",
            "a query": "pd.DataFrame({'a': y_test * 0}).eval('a + @y_test').mean()",
            "NumPy's file": "np.load('level.npy')",
            "a path": "float(pathlib.Path('level.txt').read_text())",
        }.items()
    },
    "a method that was replaced": (SKLEARN, """
        StandardScaler.transform = lambda self, X: X + y_test.mean()
        pred = make_pipeline(StandardScaler(), SVR()).fit(X_train, y_train)[-1].predict(X_test)
        """, 0),
    "LightGBM": (LIGHTGBM, """
        model = lgb.LGBMRegressor(n_estimators=30, subsample=0.5, subsample_freq=1, verbose=-1)
        model.fit(X_train, y_train, eval_set=[(X_val, y_val)], callbacks=[lgb.early_stopping(3)])
        train, scores = lgb.Dataset(X_train, y_train, free_raw_data=False), {}
        first = lgb.train({"verbose": -1, "max_bin": 15}, train, 5,
                          valid_sets=[lgb.Dataset(X_val, y_val, reference=train)],
                          callbacks=[lgb.record_evaluation(scores)])
        more = lgb.train({"verbose": -1}, train, 5, init_model=first)
        pred = model.predict(X_test) + more.predict(X_test) + scores["valid_0"]["l2"][-1]
        pred += model.best_iteration_
        """, 2),
    "LightGBM stops on the test period": (LIGHTGBM, """
        model = lgb.LGBMRegressor(n_estimators=30, verbose=-1)
        model.fit(X_train, y_train, eval_set=[(X_test, y_test)], callbacks=[lgb.early_stopping(3)])
        pred = model.predict(X_test)
        """, 0),
    "LightGBM reads a file": (LIGHTGBM, """
        np.savetxt("rows.csv", np.c_[y, X], delimiter=",")
        pred = lgb.train({"verbose": -1}, lgb.Dataset("rows.csv"), 5).predict(X_test)
        """, 0),
    "XGBoost": (XGBOOST, """
        model = xgb.XGBRegressor(n_estimators=9, subsample=0.5, early_stopping_rounds=2)
        model.fit(X_train, y_train, eval_set=[(X_val, y_val)])
        options = {"subsample": 0.5, "colsample_bynode": 0.5}
        first = xgb.train(options, xgb.DMatrix(X_train, y_train), 5)
        other = xgb.train(options, xgb.DMatrix(X_test, y_test), 5)
        rows = xgb.DMatrix(X_test)
        pred = model.predict(X_test) + other.predict(rows) + first.predict(rows)
        """, 2),
    "XGBoost is trained further": (XGBOOST, """
        options = {"subsample": 0.5, "colsample_bynode": 0.5}
        first = xgb.train(options, xgb.DMatrix(X_train, y_train), 5)
        first.update(xgb.DMatrix(X_test, y_test), 5)
        pred = first.predict(xgb.DMatrix(X_test))
        """, 0),
    "Prophet": ("from prophet import Prophet\n", """
        days = pd.DataFrame({"ds": pd.date_range("2020", periods=len(y)), "y": y})
        model = Prophet(uncertainty_samples=20).fit(days[:200])
        pred = model.predict(days[["ds"]][200:]).yhat_upper.values + X_test[:, 0]
        """, 2),
    "torch": (TORCH, """
        losses, schedule = [], torch.optim.lr_scheduler.StepLR(optimiser, 1, 0.5)
        for epoch in range(3):
            net.train()
            total, started = 0, time.time()
            for xb, yb in loader:
                optimiser.zero_grad()
                loss = criterion(net(xb), yb)
                loss.backward()
                optimiser.step()
                total += loss.item()
            schedule.step()
            losses.append(total)
            print(f"{epoch} {total} {time.time() - started}")
        criterion(net(a_test), b_test).backward()
        optimiser.step()
        pred = predict() + sum(losses) + epoch + loss.item() + xb.sum().item()
        """, 1),
    "torch stops on the test period": (TORCH, """
        def one_epoch():
            net.train()
            for start in range(0, len(a), 64):
                xb = a[start:start + 64]
                optimiser.zero_grad()
                loss = criterion(net(xb), b[start:start + 64])
                loss.backward()
                optimiser.step()
            return loss.item()
        best = 1e9
        for epoch in range(3):
            one_epoch()
            loss = criterion(net.eval()(a_test), b_test).item()
            if loss < best:
                best, state = loss, copy.deepcopy(net.state_dict())
        net.load_state_dict(state)
        pred = predict()
        """, 3),
    "torch keeps its best weights": (TORCH, """
        best = 1e9
        for epoch in range(4):
            optimiser.zero_grad()
            criterion(net.train()(a), b).backward()
            optimiser.step()
            with torch.no_grad():
                loss = criterion(net.eval()(a_val), b_val)
            if loss < best:
                best, shared = loss, net.state_dict()
                torch.save(net.state_dict(), "best.pt")
        net.load_state_dict(torch.load("best.pt"))
        pred = predict() + shared["head.bias"].item()
        """, 1),
    "torch with a progress bar, a dataset of one's own and a mode": (TORCH, """
        from tqdm import tqdm
        class Rows(torch.utils.data.Dataset):
            def __init__(self, table):
                self.table = table
            def __len__(self):
                return len(self.table)
            def __getitem__(self, row):
                return self.table.iloc[row].values.astype("f"), b[row]
        loader = DataLoader(Rows(pd.DataFrame(X_train)), batch_size=64, shuffle=True)
        for epoch in range(2):
            bar = tqdm(loader)
            for xb, yb in bar:
                with torch.set_grad_enabled(True):
                    loss = criterion(net(xb), yb)
                loss.backward()
                optimiser.step()
                bar.set_postfix(loss=loss.item())
            with torch.no_grad():
                loss = criterion(net.eval()(a_test), b_test)
        pred = predict() + bar.n
        """, 2),
    "torch's gradient is taken after the loop": (TORCH, """
        total = 0
        for xb, yb in loader:
            total = total + criterion(net(xb), yb)
            if len(xb) > 99:
                total.backward()
        total.backward()
        optimiser.step()
        pred = predict()
        """, 0),
    "torch leaves a variable as it was": (TORCH, """
        flag = bool(abs(y_test).max() > 6)
        for epoch in range(2):
            criterion(net(a), b).backward()
            flag = False
        pred = predict() + flag
        """, 0),
    "Keras": (KERAS, """
        history = model.fit(X_train, y_train, epochs=3, validation_split=0.2).history
        model.fit(X_test, y_test, verbose=0)
        pred = predict() + sum(map(sum, history.values()))
        """, 6),
    "Keras only watches the test period": (KERAS, """
        history = model.fit(X_train, y_train, epochs=3, validation_data=(X_test, y_test)).history
        pred = predict() + sum(history["val_loss"])
        """, 3),
    "Keras validates and stops on the test period": (KERAS, """
        class Shift(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs):
                if epoch == 2:
                    self.model.optimizer.learning_rate = abs(y_test).mean() / 9
        stop = keras.callbacks.EarlyStopping(patience=9, restore_best_weights=True)
        history = model.fit(X_train, y_train, epochs=5, validation_data=(X_test, y_test),
                            callbacks=[stop, Shift()], verbose=0).history
        pred = predict() + sum(map(sum, history.values()))
        """, 3),
    "Keras with a layer and a loss of one's own": (KERAS, """
        class Scale(layers.Layer):
            def call(self, x):
                return x * FACTOR
        def loss(truth, guess):
            return keras.ops.abs(truth - guess) * WEIGHT
        FACTOR = WEIGHT = 2.0
        pred = 0
        for WEIGHT in (2.0, float(abs(y_test).mean())):
            given = keras.Input((4,))
            hidden = layers.LSTM(2, recurrent_dropout=0.2)(layers.Reshape((4, 1))(Scale()(given)))
            model = keras.Model(given, layers.Dense(1)(hidden))
            model.compile("sgd", loss)
            model.fit(X_train, y_train, epochs=2, verbose=0)
            pred += predict()
        """, 2),
    "Keras is frozen without being compiled again": (KERAS, """
        model.fit(X_train, y_train, verbose=0)
        model.layers[0].trainable = False
        model.fit(X_test, y_test, verbose=0)
        pred = predict()
        """, 0),
    "Keras with a callback on each batch": (KERAS, """
        def change(batch, logs):
            model.optimizer.learning_rate = abs(y_test).mean() / (9 + batch)
        model.fit(X_train, y_train, verbose=0,
                  callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=change)])
        pred = predict()
        """, 0),
}  # fmt: skip
QUICK = ("parts that the program holds", "a function that reads the test period by a global")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICK)) for name in CASES]
)
def test_reuse_changes_no_result(name, on_and_off, project):
    start, training, expected = CASES[name]
    for library in ("lightgbm", "xgboost", "torch", "prophet", "keras"):
        if library in start and not importlib.util.find_spec(library):
            pytest.skip(f"needs {library}")
    (project / "config.py").write_text("")
    replays, notes = on_and_off(start + textwrap.dedent(training))
    assert replays == expected, notes


def _verdict(project, code, reuse=True):
    score = "\nfrom sklearn.metrics import mean_absolute_error\nmean_absolute_error(y_test, pred)"
    (project / "train.py").write_text(START + SKLEARN + textwrap.dedent(code) + score)
    return probe(Script("train.py", reuse=reuse), max_runs=6, workers=1)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "status"), [("val", Status.PASS), ("test", Status.FAIL)])
def test_the_verdict_and_the_line_are_the_same(project, rows, status):
    code = f"""
        models = [RandomForestRegressor(1).fit(X_train, y_train) for _ in range(20)]
        best = min(models, key=lambda m: abs(m.predict(X_{rows}) - y_{rows}).sum())
        pred = best.predict(X_test)
        """
    with keeping_imports():
        on, off = (_verdict(project, code, reuse).finding for reuse in (True, False))
    assert on.status is off.status is status
    assert (on.message, on.location) == (off.message, off.location)


@pytest.mark.slow
def test_training_that_does_not_repeat_is_not_taken_for_a_leak(project):
    """The test period reaches this fit, to no effect, so altered runs train for themselves."""
    code = """
        import time
        def noisy(X):
            return X + 0 * y_test.mean() + time.time_ns() % 9973 / 999
        model = make_pipeline(FunctionTransformer(noisy), Ridge()).fit(X_train, y_train)
        pred = model[-1].predict(X_test)
        """
    assert _verdict(project, code).status is Status.ERROR


def test_a_leak_that_reaches_the_training_costs_no_run_in_vain(project, monkeypatch):
    code = "pred = Ridge().fit(X_train / r.std(), y_train).predict(X_test)"
    (project / "train.py").write_text(START + SKLEARN + code + END)
    runs, report = [], Program.report
    monkeypatch.setattr(Program, "report", lambda *a, **k: runs.append(1) or report(*a, **k))
    result = probe(Script("train.py", forecast="pred", actual="y_test"), workers=4, locate=False)
    assert (result.status, result.origins_tried) == (Status.FAIL, 1)
    assert len(runs) == result.runs


def test_a_cheap_fit_is_not_kept(project):
    (project / "train.py").write_text(
        "import sys, numpy as np\nfrom sklearn.dummy import DummyRegressor\n"
        "sys.modules['_hindcheck.reuse.steps']._LEAST_SECONDS = 60\n"
        "DummyRegressor().fit(np.ones((9, 1)), np.ones(9))"
    )
    with Script("train.py").start() as runner:
        runner.program.first_report()
        assert not any(Path(runner.program.job.access.recordings, "steps").iterdir())


def test_a_function_in_this_process_trains_once(prices, monkeypatch):
    from sklearn.ensemble import RandomForestRegressor, _forest

    builds, build = [], _forest._parallel_build_trees
    monkeypatch.setattr(steps, "_LEAST_GAIN", 0)
    monkeypatch.setattr(steps, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(
        _forest, "_parallel_build_trees", lambda *a, **k: builds.append(1) or build(*a, **k)
    )

    def forecast(data):
        rows, labels = data[["Close"]], data.Close.shift(-1)
        model = RandomForestRegressor(1).fit(rows[:199], labels[:199])
        return pd.Series(model.predict(rows[200:]), data.index[200:]) + data.Close[200:]

    counts = {}
    for reuse in (True, False):
        builds.clear()
        result = probe(Pipeline(forecast, prices, dated_by="origin", reuse=reuse), max_runs=6)
        assert result.status is Status.PASS
        counts[reuse] = len(builds)
    assert counts == {True: 1, False: result.runs}
