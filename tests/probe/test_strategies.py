"""What is taken for a strategy, and what is asked. The corpus has the leaks and their twins."""

import ast
import builtins
import re
import textwrap
import types

import numpy as np
import pandas as pd
import pytest

from hindcheck.probe import Script
from hindcheck.probe.data.history import InputHistory
from hindcheck.probe.data.tables import read_table
from hindcheck.probe.engine import probing
from hindcheck.probe.inside.trade_sites import HOOK, watched
from hindcheck.probe.inside.trades import Trades
from hindcheck.probe.strategies.market import Market
from hindcheck.probe.strategies.selection import find_strategies

READ = """import numpy as np, pandas as pd
df = pd.read_csv("prices.csv", index_col=0, parse_dates=True)
c, r = df.Close, df.Close.pct_change()
"""
MODEL = """
from sklearn.metrics import mean_absolute_error
table = pd.DataFrame({"r": r, "feature": FEATURE, "y": r.shift(-1)}).dropna()
train, test = table[:200], table[200:]
weights = np.linalg.lstsq(train[["r", "feature"]], train.y, rcond=None)[0]
pred = test[["r", "feature"]].values @ weights
print(mean_absolute_error(test.y, pred))
"""


@pytest.fixture
def found(project):
    """The result of a short probe, and the strategies that it tested."""

    def run(code, max_runs=6, **options):
        (project / "train.py").write_text(READ + textwrap.dedent(code))
        settings = {"max_runs": max_runs, "workers": 1, "locate": False}
        with probing(Script("train.py", **options), **settings) as (result, runner):
            return result.finding, runner.strategies.found if runner else []

    return run


def test_features_and_statistics_of_returns_are_no_strategy(found):
    finding, strategies = found(
        """
        volume = df.Volume / df.Volume.rolling(10).mean()
        unused = [
            (r * df.Volume).cumsum(),
            (r * volume).cumsum(),
            (c.diff() * df.Volume).mean(),
            (np.sign(c.diff()) * df.Volume).cumsum(),
            c.diff().where(c.diff() > 0, 0).rolling(14).mean(),
            np.where(r < 0, r, 0).mean(),
            r.where(r.abs() < 0.03, 0).cumsum(),
            np.where(r.isna(), 0, r).cumsum(),
            (r * r.shift(-1)).mean(),
            ((r - r.mean()) * np.sign(r.shift(-3))).mean(),
            (r * (0.9 - (r < 0))).mean(),
            r.abs().cumsum(),
            (c * df.Volume).cumsum(),
        ]
        ema, peak, up, falls = c.iloc[0], 0, 0.0, []
        for i in range(1, len(c)):
            ema = 0.1 * c.iloc[i] + (1 - 0.1) * ema
            peak = max(peak, c.iloc[i])
            falls.append(c.iloc[i] / peak - 1)
            if r.iloc[i] > 0:
                up += c.iloc[i] - c.iloc[i - 1]
                is_big = c.iloc[i] > c.iloc[i - 1] * 1.02
                traded = c.iloc[i] * df.Volume.iloc[i]
        """
        + textwrap.indent(MODEL.replace("FEATURE", "r * volume"), " " * 8)
    )
    assert [each.name for each in strategies] == []
    assert finding.status == "pass", finding.message


def test_what_a_model_is_given_is_no_strategy_though_it_looks_like_one(found):
    feature = "(r * np.sign(c - c.rolling(9).mean())).cumsum()"
    finding, strategies = found(MODEL.replace("FEATURE", feature))
    assert (finding.status, strategies) == ("pass", [])


def test_the_same_product_is_a_strategy_if_nothing_uses_it(found):
    earned = "print((r * np.sign(c - c.rolling(9).mean())).cumsum())"
    finding, _ = found(MODEL.replace("FEATURE", "r.shift()") + earned)
    assert finding.status == "fail"


@pytest.mark.parametrize(("lag", "status"), [(1, "pass"), (-1, "error")])
def test_a_formula_beside_a_strategy_is_tested_unless_it_is_of_the_earnings(found, lag, status):
    finding, _ = found(
        f"""
        equity = (1 + np.sign(r.shift(2)) * r).cumprod()
        print(((equity - equity.cummax()) ** 2).mean())
        turnover = np.sqrt(df.Volume * c * df.High)
        print(abs(turnover - turnover.rolling(3).mean().shift({lag}))[-60:-2].mean())
        """,
        max_runs=20,
    )
    assert finding.status == status, finding.message
    assert ("turnover" in finding.message) == (status == "error")


EXIT_BY_THE_LOW = """
held = (c > c.rolling(9).mean()).shift(fill_value=False) & (df.{} > c.shift() * 0.98)
print((held * r).sum())
"""


@pytest.mark.parametrize(
    ("price", "stops", "status"),
    [("Low", False, "error"), ("Low", True, "pass"), ("Close", True, "fail")],
)
def test_an_exit_by_the_bars_range_is_a_question_and_by_its_close_a_leak(
    found, price, stops, status
):
    finding, _ = found(EXIT_BY_THE_LOW.format(price), stops=stops)
    assert finding.status == status, finding.message
    assert ("--stops" in finding.message) == (status == "error")


@pytest.mark.parametrize(
    ("earned", "status"),
    [("c / df.Open - 1", "pass"), ("r", "fail"), ("df.Open.pct_change()", "fail")],
)
def test_the_open_may_be_used_only_by_what_is_filled_at_it(found, earned, status):
    finding, _ = found(f"print((np.sign(c.shift() - df.Open) * ({earned})).sum())")
    assert finding.status == status, finding.message


def test_a_breakout_by_the_high_that_earns_its_whole_bar_is_no_stop(found):
    finding, _ = found("print(((df.High > df.High.shift().rolling(5).max()) * r).sum())")
    assert finding.status == "fail", finding.message


def test_a_slow_average_that_earns_its_own_bar_is_caught(found):
    finding, _ = found("print((np.sign(c.rolling(40).mean() - c.rolling(90).mean()) * r).sum())")
    assert finding.status == "fail"


@pytest.mark.parametrize(
    "pick",
    [
        "rows.sort(key=lambda row: -row[1])",
        "table = pd.DataFrame(rows); table.sort_values(1, inplace=True, ignore_index=True)",
        "print(np.argsort([score for _, score in rows])[::-1])",
        "for row in rows:\n if best is None or row[1] > best[1]: best = row",
    ],
)
def test_the_best_of_a_grid_fails_however_it_is_picked(found, pick):
    scores = "[(n, (np.sign(c.pct_change(n)).shift() * r).sum()) for n in range(2, 30, 3)]"
    finding, _ = found(f"best, rows = None, {scores}\n{pick}")
    assert finding.status == "fail", finding.message


def test_variants_are_counted_only_on_the_reported_period(found):
    search = """
        def result(window, rows):
            return (np.sign(c.pct_change(window)).shift() * r)[rows].sum()
        scores = [result(window, slice({})) for window in range(2, 42)]
        print(result(7, slice(200, None)))
    """
    for rows, variants in (("45, 200", 1), ("200, None", 40)):
        _, strategies = found(search.format(rows))
        assert max(each.variants for each in strategies) == variants


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "status"),
    [
        ("up, ~up", "pass"),
        ("up, ~up, price=df.Open, slippage=0.001", "fail"),
        ("was_up, ~was_up, price=df.Open, sl_stop=0.02", "pass"),
    ],
)
def test_vectorbt_is_held_to_the_price_of_its_fills(found, how, status):
    pytest.importorskip("vectorbt")
    finding, _ = found(
        f"""
        import vectorbt as vbt
        up = c > c.rolling(10).mean()
        was_up = up.shift(fill_value=False)
        print(len(vbt.Portfolio.from_signals(c, {how}).order_records))
        """
    )
    assert finding.status == status, finding.message


@pytest.mark.slow
@pytest.mark.parametrize(("ahead", "status"), [(0, "pass"), (-1, "fail")])
def test_backtrader_is_held_to_the_bar_of_its_orders(found, ahead, status):
    pytest.importorskip("backtrader")
    finding, _ = found(
        f"""
        import backtrader as bt
        up = (c > c.rolling(9).mean()).shift({ahead}, fill_value=False).values
        class Cross(bt.Strategy):
            def next(self):
                self.order_target_size(target=int(up[len(self) - 1]))
        cerebro = bt.Cerebro()
        cerebro.adddata(bt.feeds.PandasData(dataname=df))
        cerebro.addstrategy(Cross)
        cerebro.run()
        """
    )
    assert finding.status == status, finding.message


@pytest.mark.parametrize(("lag", "words"), [(1, "One altered bar"), (4, "until 4 steps after")])
def test_a_pass_says_how_soon_a_position_moved(found, lag, words):
    finding, _ = found(f"print((np.sign(c - c.rolling(9).mean()).shift({lag}) * r).sum())")
    assert words in finding.message


@pytest.mark.slow
def test_compounded_returns_that_no_position_earns_bar_a_pass(found):
    model = MODEL.replace("FEATURE", "r.shift()")
    finding, _ = found(model + "print((1 + r).cumprod(), (1 + pred).cumprod())")
    assert finding.status == "pass", finding.message
    finding, _ = found(model + "print((1 + df.eval('@r * @r.shift() * 50')).cumprod())")
    assert "no positions were found" in finding.message


@pytest.mark.parametrize(
    ("lag", "fee", "status"), [(1, 0, "pass"), (0, 0, "fail"), (0, 0.001, "error")]
)
def test_an_equity_curve_from_compiled_code_is_not_passed_untested(found, lag, fee, status):
    code = f"""
def jit(function): return function
@jit
def backtest(held, gains):
    return np.cumprod(1 + held * gains - {fee} * (np.arange(300) % 30 == 0))
@jit
def average(prices):
    return np.convolve(prices, np.ones(5) / 5)
held = (c > c.rolling(9).mean()).shift({lag}, fill_value=False)
print(backtest(held.values, r.fillna(0).values)[-1], average(c.values)[-1])
"""
    finding, _ = found(MODEL.replace("FEATURE", "r.shift()") + code, max_runs=8)
    assert finding.status == status, finding.message


def test_a_library_that_is_not_looked_into_bars_a_pass(found, project):
    (library := project / "site-packages").mkdir()
    (library / "bt.py").write_text("def run(): pass")
    code = "import sys\nsys.path.append('site-packages')\nimport bt\nbt.run()"
    finding, _ = found(MODEL.replace("FEATURE", "r.shift()") + code)
    assert "also trades bt.run" in finding.message


def market_of(prices):
    return Market(InputHistory.of([read_table("prices.csv", prices.reset_index())]))


def test_the_parts_of_a_bar_are_known_by_their_values(prices):
    adjusted = prices.Close * np.linspace(0.97, 1, len(prices))
    misnamed = prices.assign(x=adjusted).set_axis(
        ["Close", "Volume", "Open", "Low", "a", "High"], axis=1
    )
    roles = {price.column: price.role for price in market_of(misnamed).prices}
    assert list(roles.values()) == ["open", "high", "low", "close", "close", "close"]


def test_a_column_of_next_closes_makes_no_open_of_the_close(prices):
    for columns in (["Close"], ["High", "Low", "Close"]):
        assert not market_of(prices[columns].assign(y=prices.Close.shift(-1))).inputs("open")


@pytest.mark.parametrize(
    ("made", "start", "end"),
    [
        (lambda p: p.Close.pct_change() * 100, -1, 0),
        (lambda p: np.log(p.Close).diff().shift(-1), 0, 1),
        (lambda p: p.Close.shift(-5) / p.Close, 0, 5),
        (lambda p: p.Close - p.Open, 0, 0),
        (lambda p: p.Open.shift(-1) / p.Close - 1, 0, 1),
        (lambda p: (p.Close.pct_change() - 0.0001).astype("float32"), -1, 0),
    ],
)
@pytest.mark.parametrize("is_dated", [True, False])
def test_a_return_is_placed_between_its_two_prices(prices, made, start, end, is_dated):
    values, rows = made(prices)[50:250], np.arange(50, 250)
    dates = pd.DatetimeIndex(values.index).as_unit("ns").asi8 if is_dated else None
    placing = market_of(prices).place(values.to_numpy(float), dates)
    assert (placing.starts.tolist(), placing.ends.tolist()) == ([*rows + start], [*rows + end])


def test_watching_changes_no_result_and_no_line(project, probe_code):
    code = """
        import math
        class Odd:
            def __mul__(self, other): return "times"
            def __rsub__(self, other): return "less"
            def sum(self): return "sum"
        def factorial(n): return n * factorial(n - 1) if n else 1
        def halves(x):
            while x > 1:
                x = x / math.e
                if x > 50: continue
                yield x
        n, table = 3, {"a": [1]}
        table["a"] *= n
        while n:
            n -= 1
        else:
            n = 7
        assert (Odd() * n, n - Odd(), Odd().sum(), factorial(5)) == ("times", "less", "sum", 120)
        assert table == {"a": [1, 1, 1]} and len(list(halves(400))) == 4 and f"{n * n}" == "49"
        assert sorted({3, 1, 2, 5, 4})[0] == min(iter(range(1, 9))) == 1
        gains = close[1:] / close[:-1] - 1
        print((np.sign(gains[:-1]) * gains[1:]).sum())
    """
    result = probe_code(code)
    assert result.finding.status == "pass", result.finding.message
    assert not any(re.search("raised", note) for note in result.inferred)

    source = textwrap.dedent(code)
    before, after = ast.parse(source), watched(ast.parse(source), source)
    lines = [{n.lineno for n in ast.walk(t) if isinstance(n, ast.stmt)} for t in (before, after)]
    assert lines[0] == lines[1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_odd_arithmetic_never_stops_the_search_for_strategies(prices, seed, monkeypatch):
    monkeypatch.setattr(builtins, HOOK, None, raising=False)  # so that it is taken away again
    rng, close = np.random.default_rng(seed), prices.Close
    gain = close.pct_change()
    series = [
        *(close, gain, gain.shift(-1), np.sign(gain), gain > 0, prices.Volume, gain + 1),
        *(
            gain * 0,
            gain * np.nan,
            1 / np.sign(gain).clip(0),
            gain.where(gain > 0.03),
            gain * 1e300,
        ),
    ]
    forms = [
        lambda s: s,
        lambda s: s.to_numpy(),
        lambda s: s[::-1],
        lambda s: s[::7],
        lambda s: s[:21].set_axis(pd.date_range("1990", periods=21)),
        lambda s: pd.concat([s, s]),
        lambda s: pd.concat([s, s.shift(), s * 0], axis=1),
    ]
    source = """
(a * b).sum(), np.cumsum(np.where(a > 0, b, 0)), np.argmax(np.ravel(a))
for x, y in zip(np.ravel(a * 1.0), np.ravel(b * 1.0)):
    if x > y / 100 or x != x:
        x *= x - y
"""
    code, history = (
        compile(watched(ast.parse(source), source), __file__, "exec"),
        market_of(prices).history,
    )
    for _ in range(40):
        trades = Trades(types.SimpleNamespace(wanted=None, passed=set()))
        form = forms[rng.integers(len(forms))]
        a, b = (form(series[number]) for number in rng.integers(len(series), size=2))
        with np.errstate(all="ignore"):
            exec(code, {"a": a, "b": b, "np": np})
        captures = trades.finish()
        assert {"product", "total"} <= {point.kind for point, _ in captures}
        for each in find_strategies(captures, history, lambda *_, c=captures: c).found:
            assert len(each.timing.origins) == len(each.output.values)
            assert not each.output.changed_in(each.read(captures)).any()
