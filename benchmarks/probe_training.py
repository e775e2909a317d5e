"""What the probe costs on a script whose cost is its training, in plain runs of that script.

    python -m benchmarks.probe_training [JOB...] [--library NAME] [--through cli|api|plugin]

The jobs are:

    clear        a clean script; and then the same gate again, with nothing changed
    leak         a scaler that is fitted on all rows, and so reaches the training, with its line
    late-leak    forecasts that are smoothed with later ones, with its line
    all-origins  the clean script, at each of 250 origins
    review       the script with the late leak

Each figure is CPU time, of all processes, on one thread. `--scale` multiplies the training.
"""

import argparse
import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import PYTEST

DAYS, ORIGINS = 3000, 250
SCRIPT = """\
import numpy as np, pandas as pd
{imports}
df = pd.read_csv("load.csv", parse_dates=["date"])
split, lags = len(df) - {origins}, 14
values = df.load.values
mean, spread = {scaler}
scaled = (values - mean) / spread
X = np.array([scaled[day - lags:day] for day in range(lags, len(df))])
y = scaled[lags:]
X_train, y_train, X_test = X[:split - lags], y[:split - lags], X[split - lags:]
{training}
pred = np.ravel(pred) * spread + mean
{smoothing}
actual = values[split:]
print("MAE", np.mean(np.abs(actual - pred)))
"""
SCALERS = {
    False: "values[:split].mean(), values[:split].std()",
    True: "values.mean(), values.std()",
}
SMOOTHING = "pred = pd.Series(pred).rolling(3, center=True, min_periods=1).mean().values"
# The imports, and the training, in which {n} is that number times the scale.
LIBRARIES = {
    "scikit-learn": (
        "from sklearn.ensemble import GradientBoostingRegressor",
        "model = GradientBoostingRegressor(n_estimators={n}, max_depth=5, subsample=0.8)\n"
        "pred = model.fit(X_train, y_train).predict(X_test)",
        400,
    ),
    "LightGBM": (
        "import lightgbm as lgb",
        "model = lgb.LGBMRegressor(n_estimators={n}, boosting_type='dart', n_jobs=1, verbose=-1)\n"
        "pred = model.fit(X_train, y_train).predict(X_test)",
        1000,
    ),
    "Keras": (
        "import keras",
        "model = keras.Sequential([keras.Input((lags, 1)), keras.layers.LSTM(128), "
        "keras.layers.Dense(1)])\n"
        "model.compile('adam', 'mse')\n"
        "model.fit(X_train[..., None], y_train, epochs={n}, verbose=0)\n"
        "pred = model.predict(X_test[..., None], verbose=0)",
        12,
    ),
    "torch": (
        "import torch\nfrom torch import nn\n"
        "from torch.utils.data import DataLoader, TensorDataset",
        """\
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.head = nn.GRU(1, 64, batch_first=True), nn.Linear(64, 1)

    def forward(self, x):
        return self.head(self.gru(x[..., None])[0][:, -1])[:, 0]

net, criterion = Net(), nn.MSELoss()
optimiser = torch.optim.Adam(net.parameters())
rows = TensorDataset(torch.tensor(X_train).float(), torch.tensor(y_train).float())
loader = DataLoader(rows, batch_size=32, shuffle=True)
for epoch in range({n}):
    for inputs, labels in loader:
        optimiser.zero_grad()
        loss = criterion(net(inputs), labels)
        loss.backward()
        optimiser.step()
pred = net(torch.tensor(X_test).float()).detach().numpy()""",
        20,
    ),
    "Prophet": (
        "from prophet import Prophet",
        "days = pd.DataFrame(dict(ds=df.date[lags:].values, y=y, lag=X[:, -1]))\n"
        "model = Prophet(mcmc_samples={n}, n_changepoints=5, uncertainty_samples=0)\n"
        "model.add_regressor('lag').fit(days[:split - lags], chains=1, show_progress=False)\n"
        "pred = model.predict(days[split - lags:].drop(columns='y')).yhat",
        1000,
    ),
}
# Each job's leak, what its hindcheck.toml adds, and the exit code that it must give.
JOBS = {
    "clear": ("", "", 0),
    "leak": ("scaler", "", 1),
    "late-leak": ("smoothing", "", 1),
    "all-origins": ("", "all-origins = true\n", 0),
    "review": ("smoothing", "", 1),
}
API = """
import sys, hindcheck
from hindcheck.report.as_json import to_json
audit = hindcheck.{call}
open("out.json", "w").writelines(to_json(audit))
sys.exit(audit.exit_code)
"""


def write(library: str, leak: str, scale: float) -> None:
    random, days = np.random.default_rng(0), np.arange(DAYS)
    noise = pd.Series(random.normal(0, 30, DAYS)).ewm(alpha=0.2).mean()
    load = 500 + 40 * np.sin(days * 2 * np.pi / 7) + noise
    dates = pd.date_range("2015", periods=DAYS)
    pd.DataFrame({"date": dates, "load": load.round(2)}).to_csv("load.csv", index=False)
    imports, training, size = LIBRARIES[library]
    script = SCRIPT.format(
        imports=imports,
        origins=ORIGINS,
        scaler=SCALERS[leak == "scaler"],
        training=training.format(n=round(size * scale)),
        smoothing=SMOOTHING * (leak == "smoothing"),
    )
    Path("train.py").write_text(script)


def cpu_seconds(*arguments: str, expected: int = 0) -> float:
    """Of Python with these arguments, and of all that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != expected:
        sys.exit(f"Exit code {done.returncode}:\n{done.stdout}{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commands(job: str) -> dict[str, tuple[str, ...]]:
    command, call = ("review", "review('.')") if job == "review" else ("audit", "audit_project()")
    found = {
        "cli": ("-m", "hindcheck", command, ".", "--report", "out.json"),
        "api": ("-c", API.format(call=call)),
    }
    plugin = (*PYTEST, "--audit-report", "out.json", "--audit", ".")
    return found if job == "review" else {**found, "plugin": plugin}


def measure(library: str, jobs: list[str], through: list[str], scale: float) -> None:
    write(library, "", scale)
    plain = min(cpu_seconds("train.py") for _ in range(2))  # The first may fill caches.
    print(f"{library}: a plain run takes {plain:.1f} s", flush=True)
    for job in jobs:
        leak, options, expected = JOBS[job]
        write(library, leak, scale)
        Path("hindcheck.toml").write_text(f'[[probe]]\npipeline = "train.py"\n{options}')
        for name, command in commands(job).items():
            if name in through:
                with tempfile.TemporaryDirectory() as os.environ["HINDCHECK_CACHE"]:
                    for label in (job, "again") if job == "clear" else (job,):
                        seconds = cpu_seconds(*command, expected=expected)
                        cost = f"{seconds / plain:.2f} plain runs ({seconds:.1f} s)"
                        print(f"  {label}, {name}: {cost}", *guilty_lines(), flush=True)


def guilty_lines() -> list[str]:
    findings = json.loads(Path("out.json").read_text())["findings"]
    places = [each["location"] for each in findings if each["rule"] == "lookahead"]
    return [Path("train.py").read_text().split("\n")[at["line"] - 1] for at in places if at]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--library", action="append", choices=LIBRARIES)
    parser.add_argument("--through", action="append", choices=["cli", "api", "plugin"])
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Installed packages come compiled.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
    for library in options.library or LIBRARIES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            measure(
                library, options.jobs, options.through or ["cli", "api", "plugin"], options.scale
            )


if __name__ == "__main__":
    main()
