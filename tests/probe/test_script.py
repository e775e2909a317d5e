import ast
import json
import shlex
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from hindcheck.cli import main
from hindcheck.core.findings import Status
from hindcheck.probe import Script, probe
from hindcheck.probe.blame.advice import advice_for
from hindcheck.probe.blame.causes import Cause
from hindcheck.probe.inside.statements import calls_of

CLEAN = "pred = close[-41:-1] * 1.001\ny_test = close[-40:]\n"
LEAKY = "top = close.max()\npred = close[-41:-1] / top\ny_test = close[-40:]\n"


def assert_no_verdict(result, *words):
    assert result.status is Status.ERROR, result.finding.message
    assert all(word in result.finding.message for word in words), result.finding.message


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (CLEAN + "pred = pred * {}['Adj Close']", ["KeyError", "train.py:5", "Adj Close"]),
        ("import tensorflou", ["tensorflou", "--python"]),
        ("print 'hello'", ["SyntaxError"]),
        ("raise SystemExit(3)\n" + CLEAN, ["exited", "3"]),
        ("import os; os.write(1, bytes(10**7) + b'\\nbye'); os._exit(0)", ["ended early", "bye"]),
        ("import ctypes; ctypes.string_at(0)", ["signal 11", "Segmentation fault"]),
        ("import os; os.kill(os.getpid(), 9)", ["signal 9"]),
        ("input('Ticker? ')", ["input()"]),
        ("print(close.mean())", ["Found no forecasts", "--forecast"]),
        (
            "a, b, c = close[-9:-1] * 2, close[-10:-2] / close.sum(), close[-8:]",
            ["b depends on later data", "--forecast"],
        ),
        ("forecast = close[-1] * np.arange(30.)", ["forecast (has neither dates nor actuals)"]),
        (CLEAN + "import time; pred = pred + time.time_ns() % 9973", ["same data differ"]),
        ("pred = np.linspace(1, 2, 40); y_test = close[-40:]", ["nothing was tested"]),
    ],
)
def test_what_stops_a_verdict_is_named(probe_code, code, words):
    assert_no_verdict(probe_code(code), *words)


def test_a_script_without_data_gets_no_verdict(probe_code):
    result = probe_code("close = np.arange(99.) ** 1.1\n" + CLEAN, start="import numpy as np\n")
    assert_no_verdict(result, "no table of data", "--data")


def test_a_missing_interpreter_or_script_is_named(probe_code):
    assert_no_verdict(probe_code(CLEAN, python="no/python"), "no/python")
    assert_no_verdict(probe(Script("nothing.py")), "nothing.py")


def test_a_scored_model_that_cannot_be_placed_in_time_bars_a_pass(probe_code):
    code = """
        from sklearn.metrics import mean_absolute_error as mae
        mae(close[-40:], close[-41:-1] / 2 + close[-42:-2] / 2)
        rose = np.diff(close)[-75:] > 0
        pred_b = (close[-76:-1] / close.max())[rose]
        mae(np.sin(close[-75:])[rose], pred_b)
    """
    assert_no_verdict(probe_code(code, max_runs=8), "also scores pred_b", "--forecast")


TWO_MODELS = """
import concurrent.futures as cf, multiprocessing as mp, sys, threading, time
def mae(y, p): return np.abs(y - p).mean()
def second(values):
    values /= values.max()
    return mae(close[-40:], values[-41:-1])
mae(close[-40:], close[-41:-1] * 1.001)
"""


@pytest.mark.parametrize(
    "call",
    [
        "with mp.get_context('spawn').Pool(2) as pool: pool.map(second, [close])",
        "cf.ProcessPoolExecutor(2).submit(second, close).result()",
        "list(cf.ThreadPoolExecutor(2).map(second, [close.copy()]))",
    ],
)
def test_a_model_that_is_scored_in_a_pool_is_probed(probe_code, call):
    result = probe_code(f"{TWO_MODELS}{call}\nassert close.max() > 1, 'workers get copies'")
    assert result.leak.source == "values /= values.max()"
    assert "training rows only" in result.finding.fix


def test_a_thread_that_outlasts_the_script_is_waited_for(probe_code):
    call = "threading.Timer(0.2, second, [close.copy()]).start()"
    assert probe_code(TWO_MODELS + call).status is Status.FAIL


def test_a_process_that_cannot_be_watched_bars_a_pass(probe_code):
    call = "mp.Process(target=second, args=[close]).start()"
    assert_no_verdict(probe_code(TWO_MODELS + call), "train.py:9", "--forecast")


def test_a_model_that_an_altered_run_never_reaches_is_not_cleared(probe_code, prices):
    first, last = prices.Close.iloc[[5, -1]]
    call = f"if close[5] == {first} and close[-1] != {last}: sys.exit(0)\nsecond(close.copy())"
    assert_no_verdict(probe_code(TWO_MODELS + call, max_runs=6), "did not make p at train.py:7")


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("close[-42:-2] / close.max()", "training rows only"),
        ("pd.Series(close).rolling(3, center=True).mean().values[-42:-2]", "only looks back"),
    ],
)
def test_a_leak_in_the_forecasts_own_formula_has_its_line_and_advice(probe_code, formula, words):
    result = probe_code(f"pred = {formula}\ny_test = close[-41:-1]")
    assert result.finding.location.line == 3
    assert words in result.finding.fix


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("z_score = (x - x.mean()) / x.std()", "statistic"),
        ("fiscal_best = x.diff() - x.median()", "statistic"),
        ("y = x.rolling(9, min_periods=1).mean() / x.max()", "statistic"),
        ("y = x.rolling(9, center=True).mean()", "only looks back"),
        ("y = panel.ret.expanding().mean()", "Sort them by date"),
        ("y = x.shift(periods=-1)", "Only a label"),
    ],
)
def test_advice_goes_by_what_is_computed(source, words):
    assert words in advice_for(Cause.LATER_ROWS, calls_of(ast.parse(source))).fix


def test_a_timeout_must_be_above_zero(capsys):
    assert main(["probe", "train.py", "--timeout", "0"]) == 2
    assert "above 0" in "".join(capsys.readouterr())


@pytest.mark.parametrize(("lag", "status"), [(1, Status.PASS), (0, Status.FAIL)])
def test_undated_rows_that_skip_days_are_not_placed_too_early(probe_code, lag, status):
    code = f"""
        df = pd.read_csv("prices.csv", parse_dates=["Date"])
        df["span"] = df.High - df.Low
        kept = df.assign(before=df.span.shift({lag}))[df.Date.dt.dayofweek < 4]
        pred, y_test = kept.before.values[-64:] * 0.9, kept.span.values[-64:]
        """
    result = probe_code(code, max_runs=12)
    assert result.status is status, result.finding.message
    assert result.leak is None or result.leak.reach == 1


@pytest.mark.slow
def test_dated_folds_are_placed_together(probe_code):
    code = """
        df = pd.read_csv("prices.csv", index_col=0, parse_dates=True)
        span = df.High - df.Low
        def mae(y, p): return np.abs(y - p).mean()
        for start in (100, 150, 200, 250):
            mae(span[start:][:50], span.shift()[start:][:50] * 0.9)
        """
    assert probe_code(code, max_runs=6).status is Status.PASS


def test_a_leak_in_a_polars_table_has_its_line(probe_code):
    pytest.importorskip("polars")
    code = """
        import polars as pl
        d = pl.read_csv("prices.csv").with_columns(before=pl.col("Close").shift())
        d = d.with_columns(x=pl.col("before") / pl.col("Close").mean())
        pred, y_test = d["x"].tail(40).to_numpy() ** 2, d["Close"].tail(40).to_numpy()
        """
    assert probe_code(code).finding.location.line == 5


def test_clearing_a_baseline_does_not_clear_the_model(probe_code):
    result = probe_code(LEAKY + "naive_mae = np.abs(y_test - close[-41:-1]).mean()")
    assert result.finding.location.line == 3


def test_models_that_are_listed_by_score_do_not_leak(probe_code):
    result = probe_code(
        """
        def mae(y, p): return np.abs(y - p).mean()
        models = [close[-41:-1] * k for k in (0.99, 1.01)]
        for model in sorted(models, key=lambda p: np.abs(close[-40:] - p).mean()):
            print(mae(close[-40:], model))
        """,
        max_runs=8,
    )
    assert result.status is Status.PASS


def test_a_forecast_for_each_step_of_a_window_is_no_leak(probe_code):
    code = """
        windows = np.lib.stride_tricks.sliding_window_view(close, 6)[-40:]
        pred, y_test = windows[:, :-1] * 1.001, windows[:, 1:]
        """
    assert probe_code(code).status is Status.PASS
    assert probe_code(code, horizon=5).status is Status.FAIL


def test_one_path_may_be_given_its_length_as_the_horizon(probe_code):
    code = "pred = close[-21] * np.linspace(1, 1.1, 20); y_test = close[-20:]"
    assert probe_code(code, horizon=20).status is Status.PASS


def test_the_shift_of_the_label_gives_the_horizon(probe_code):
    result = probe_code(
        """
        s = pd.Series(close)
        target = s.shift(-5)
        smooth = s.rolling(5, center=True).mean()
        pred, y_test = smooth.values[-45:-5], target.values[-45:-5]
        """
    )
    assert result.finding.location.line == 5


def test_the_folds_of_cross_val_score_are_forecasts(probe_code):
    code = """
        from sklearn.linear_model import Ridge
        from sklearn.model_selection import TimeSeriesSplit, cross_val_score
        cross_val_score(Ridge(), close[:-1, None], close[1:], cv={})
        """
    assert probe_code(code.format("4")).finding.location.line == 5
    assert probe_code(code.format("TimeSeriesSplit(4)")).status is Status.PASS


@pytest.mark.slow
@pytest.mark.parametrize("period", ["D", "MS"])
def test_actuals_that_are_smoothed_over_later_data_are_not_taken_for_labels(probe_code, period):
    code = f"""
        prices = pd.read_csv("prices.csv", index_col=0, parse_dates=True)
        turnover = (prices.Close * prices.Volume ** 0.5).resample("{period}").mean().dropna()
        smooth = turnover.rolling(3, center=True, min_periods=1).mean()
        def mae(y, p): return (y - p).abs().mean()
        print(mae(smooth[-9:], 1.01 * smooth.shift(1)[-9:]))
        """
    result = probe_code(code, max_runs=7)
    assert result.status is Status.FAIL or "--dated-by" in result.finding.message
    assert probe_code(code, dated_by="target").status is Status.FAIL


def test_a_written_table_needs_no_telling_names(probe_code):
    code = """
        top = close.max()
        pd.DataFrame({"Close": close[-40:], "mine": close[-41:-1] / top}).to_excel("out.xlsx")
        """
    assert probe_code(code).finding.location.line == 3


def test_rows_outside_a_training_mask_are_held_out(probe_code):
    code = """
        def mae(y, p): return np.abs(y - p).mean()
        train = np.arange(299) < 250
        print(mae(close[1:][~train], close[:-1][~train] * 1.001))
        """
    assert probe_code(code).status is Status.PASS


def test_data_that_repeats_itself_raises_no_false_alarm(probe_code, prices):
    prices.assign(Close=np.cumsum([2, 2, 3] * 100)).to_csv("prices.csv")
    code = "pred = close[:-12].mean() + np.arange(12.); y_test = close[-12:]"
    assert probe_code(code, max_runs=6).status is Status.PASS


def test_forecast_may_be_an_expression_of_a_functions_locals(probe_code):
    code = """
        def main():
            top = close.max()
            table = {"a": close[-41:-1] / top, "b": close[-40:]}
            total = table["b"].sum()
        main()
        """
    assert_no_verdict(probe_code(code, forecast="table['a']"), "--actual", "--dated-by")
    assert_no_verdict(probe_code(code, forecast="tabel"), "tabel", "NameError")
    for how in ({"actual": "table['b']"}, {"dated_by": "target"}):
        assert probe_code(code, forecast="table['a']", **how).finding.location.line == 4


def test_a_function_in_a_file_is_given_the_data(project):
    code = """
        def forecast(df, window=5):
            smooth = df.set_index("Date").Close.rolling(window, center=True).mean()
            return smooth[-50:-5]

        if __name__ == "__main__":
            raise SystemExit("not run")
        """
    (project / "model.py").write_text(textwrap.dedent(code))
    assert_no_verdict(probe(Script("model.py:forecast")), "--data")
    result = probe(Script("model.py:forecast", data="prices.csv", dated_by="origin"), workers=1)
    assert str(result.finding.location) == "model.py:3"


@pytest.mark.parametrize(
    ("save", "read"),
    [
        (lambda p: p.to_pickle("p.pkl"), "pd.read_pickle('p.pkl').Close.values"),
        (lambda p: p.to_json("p.json"), "pd.read_json('p.json').Close.values"),
        (lambda p: p.to_csv("p.csv.gz"), "pd.read_csv('p.csv.gz').Close.values"),
        (
            lambda p: p.to_excel("p.xlsx", startrow=3),
            "pd.read_excel('p.xlsx').iloc[3:, 4].astype(float).values",
        ),
        (lambda p: p.to_csv("p.dat", sep=" ", header=False), "np.loadtxt('p.dat', usecols=4)"),
        (
            lambda p: p[::-1].to_csv("p.csv", encoding="utf-16", sep="\t"),
            "pd.read_table('p.csv', encoding='utf-16').Close.values[::-1]",
        ),
        (lambda p: np.save("p.npy", p.to_numpy()), "np.load('p.npy')[:, 3]"),
        (lambda p: p.to_parquet("p.pq"), "pq.read_table('p.pq')['Close'].to_numpy()"),
    ],
    ids=["pickle", "json", "gzip", "titled-excel", "spaces", "utf-16", "npy", "arrow"],
)
def test_each_kind_of_data_is_altered(probe_code, prices, save, read):
    save(prices)
    start = f"import numpy as np, pandas as pd, pyarrow.parquet as pq\nclose = {read}\n"
    assert probe_code("pred = close[-40:] * 2; y_test = close[-40:]", start).status is Status.FAIL
    assert probe_code(CLEAN, start).status is Status.PASS


def test_a_lost_path_or_an_address_is_served_from_the_named_file(probe_code):
    for path in (r"C:\Users\someone\AAPL.csv", "https://example.invalid/AAPL.csv"):
        start = f"import pandas as pd\nclose = pd.read_csv(r'{path}').Close.values\n"
        assert probe_code(LEAKY, start, data="prices.csv").status is Status.FAIL


def test_a_download_is_made_once_and_replayed(probe_code, project):
    # It stands in for the library, and gives other prices at each call.
    start = "import yfinance as yf\nclose = yf.download('{}').Close.values\n"
    (project / "yfinance.py").write_text(
        "import os, numpy as np, pandas as pd\n"
        "class Ticker: pass\n"
        "def download(tickers, start=None):\n"
        "    close = 99 + np.random.default_rng(os.getpid()).normal(size=200).cumsum()\n"
        "    table = pd.DataFrame({'Close': close}, pd.bdate_range('2020', periods=200))\n"
        "    return table[:0] if tickers == 'GONE' else table\n"
    )
    assert probe_code(CLEAN, start.format("ACME")).status is Status.PASS
    assert probe_code(LEAKY, start.format("ACME")).status is Status.FAIL
    assert_no_verdict(probe_code(CLEAN, start.format("GONE")), "no data", "--data")


def test_each_ticker_of_a_download_needs_its_own_file(probe_code, prices):
    start = "import yfinance as yf\n"
    start += "close = yf.download(['AA', '^BB'], '2020-01-01').Close['^BB'].values\n"
    assert_no_verdict(probe_code(LEAKY, start, data="prices.csv"), "No file holds")
    prices.to_csv("aa.csv")
    (prices[::-1] ** 1.1).to_csv("BB.csv")
    assert probe_code(LEAKY, start, data=["aa.csv", "BB.csv"]).finding.location.line == 3


def test_a_saved_model_does_not_hide_what_it_was_trained_on(probe_code, project):
    code = """
        import os
        if not os.path.exists("scale.txt"):
            open("scale.txt", "w").write(str(close.max()))
        pred = close[-41:-1] / float(open("scale.txt").read())
        y_test = close[-40:]
        """
    (project / "scale.txt").write_text("120")
    result = probe_code(code, max_runs=6)
    assert result.status is Status.FAIL
    assert "Ignoring the cache scale.txt" in result.inferred


def test_a_script_may_be_probed_from_outside_its_folder(probe_code, project, monkeypatch):
    probe_code(LEAKY)
    monkeypatch.chdir(project.parent)
    assert str(probe(Script("project/train.py")).finding.location) == "project/train.py:3"


def test_the_replay_command_gives_the_same_proof(probe_code, capsys):
    result = probe_code(
        "import sys; assert sys.argv[1:] == ['-n', 'a b']\n" + LEAKY, arguments=["-n", "a b"]
    )
    words = shlex.split(result.leak.replay)
    assert main([*words[1:3], "--format", "json", *words[3:]]) == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["message"] == result.finding.message


def test_the_command_exits_2_without_a_verdict_and_says_it_is_no_sandbox(project):
    (project / "train.py").write_text("raise ValueError('no good')")
    command = [sys.executable, "-c", "from hindcheck.cli import main; exit(main())", "probe"]
    done = subprocess.run([*command, "train.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "no good" in done.stdout
    assert "no security sandbox" in done.stderr


def test_a_dask_cluster_gives_the_same_verdict(probe_code):
    distributed = pytest.importorskip("distributed")
    local = probe_code(LEAKY)
    with distributed.LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, host="127.0.0.1", protocol="tcp"
    ) as cluster:
        result = probe(Script("train.py"), scheduler=cluster.scheduler_address, max_runs=4)
    assert result.finding == local.finding
