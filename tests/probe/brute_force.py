"""Confirm the corpus's labels without the probe: `python -m tests.probe.brute_force [NAME...]`.

Each program states its forecasts and their origins. At every origin, the data is made again with
another future, and the program is run again here. A leaky one must change a forecast that
had been made by then, and its twin must never.
"""

import contextlib
import io
import os
import random
import re
import sys
import tempfile
import types
import warnings
from pathlib import Path
from unittest.mock import MagicMock, patch

import numpy as np
import pandas as pd

from tests.probe.cases import CASES, cells
from tests.probe.sample_data import make_frames, write_data

LEVELS = (1.6, 0.6, 1.0)


def other_future(frames, cut, level):
    rng = np.random.default_rng(1)
    altered = {}
    for name, frame in frames.items():
        factor = level * np.exp(rng.normal(0, 0.05, frame.shape).cumsum(axis=0))
        factor[frame.index <= cut] = 1
        factor[:, frame.columns == "promo"] = 1  # known in advance
        altered[name] = (frame * factor).round(3).astype(frame.dtypes)
    return altered


def forecasts(case, leaky, frames):
    """By origin, and by place among the forecasts of that origin."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        case.write(Path(folder), leaky, run=False)
        write_data(Path(folder), frames, case.source)
        path = Path(folder, case.name)
        scope = {"__name__": "__main__", "__file__": str(path), "display": print}
        prices = pd.concat({"ACME": frames["prices"]}, axis=1).swaplevel(axis=1)
        yahoo = types.SimpleNamespace(download=lambda *args, **kwargs: prices)
        sys.modules.update({"yfinance": yahoo, "google.colab": MagicMock()})
        sys.modules.pop("features", None)
        arguments = case.options[case.options.index("--") :] if "--" in case.options else [""]
        with (
            patch.object(sys, "argv", arguments),
            patch.object(sys, "path", [str(path.parent), *sys.path]),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            seed(case)
            for _, text in cells(path):
                exec(plain_python(text), scope)
            seed(case)
            ending = {"ending": lambda back, name="prices": (name, back), "frame": frames}
            values, origins = eval(case.says("truth"), scope | ending | {"np": np, "pd": pd})
    values = np.asarray(values, dtype=float)
    if isinstance(origins, tuple):
        name, back = origins
        origins = frames[name].index[:-back][-len(values) :]
    table = pd.DataFrame(values.reshape(len(values), -1), pd.DatetimeIndex(origins))
    return table[table.index.notna()].sort_index(kind="stable")


def seed(case):
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    if case.says("needs") == "torch":
        __import__("torch").manual_seed(0)
    if case.says("needs") == "tensorflow":
        __import__("keras").utils.set_random_seed(0)


def plain_python(cell):
    if cell.startswith("%%bash"):
        return ""
    cell = re.sub(r"(?m)^%time |/content/(?=\w+\.csv)", "", cell)
    return re.sub(r"(?m)^([%!].*|.*\?|\w+ = !.*)$", "", cell)


def leaks(case, leaky):
    frames = make_frames()
    control = forecasts(case, leaky, frames)
    for number, cut in enumerate(control.index.unique()):
        # Every future at the first origins, and after those one each in turn.
        for level in (*LEVELS, 4) if number < 3 else [LEVELS[number % 3]]:
            old, new = control[:cut], forecasts(case, leaky, other_future(frames, cut, level))[:cut]
            if old.shape != new.shape or not np.allclose(old, new, 1e-7, 1e-12, equal_nan=True):
                return True
    return False


def main(names):
    os.environ["MPLBACKEND"] = "Agg"
    warnings.simplefilter("ignore")
    wrong = 0
    for case in CASES:
        if not names or case.name in names:
            found = (leaks(case, leaky=True), leaks(case, leaky=False))
            wrong += found != (True, False)
            verdict = "confirmed" if found == (True, False) else f"WRONG {found}"
            print(f"{case.name}: {verdict}", flush=True)
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
