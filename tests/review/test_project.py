"""`hindcheck review` on a folder, and a gate that scores what its probe captured."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hindcheck import review
from hindcheck.cli import main
from tests.gate.conftest import ROOT
from tests.probe.sample_data import make_frames

BEATS = '[[claim]]\nbeats = "random walk"\n'
FIGURE = '[[claim]]\nmetric = "mape"\nat_most = "2%"\n'
QUICK = "max-runs = 4\n"


@pytest.fixture
def run(capsys):
    def run(*words):
        code = main([*words, "--format", "json"])
        output = capsys.readouterr()
        return code, json.loads(output.out), output.err

    return run


def statuses(report, rule):
    return [each["status"] for each in report["findings"] if each["rule"] == rule]


def test_a_gate_scores_what_the_pipeline_forecasts_now_and_no_stale_file(example, run):
    Path("predictions.csv").write_text("date,actual,forecast\n2023-01-02,1,1000\n")
    Path("claims.toml").write_text(FIGURE)
    probe = f'[[probe]]\npipeline = "train.py"\n{QUICK}'
    Path("hindcheck.toml").write_text(f'code = false\nclaims = "claims.toml"\n{probe}')
    _, report, _ = run("audit")
    assert [score["n"] for score in report["scores"]] == [250]
    assert statuses(report, "claim") == statuses(report, "lookahead") == ["pass"]


def test_an_option_for_scoring_needs_scoring(example, run):
    Path("hindcheck.toml").write_text('[[probe]]\npipeline = "train.py"\nloss = "squared"')
    assert "score = true" in run("audit")[1]["findings"][0]["message"]


def test_a_claim_on_a_file_is_not_confirmed_beside_a_leak(example, run):
    Path("claims.toml").write_text(FIGURE)
    text = Path("hindcheck.toml").read_text()
    leaky = f'"train_leaky.py"\n{QUICK}no-locate = true'
    Path("hindcheck.toml").write_text(text.replace('"train.py"', leaky))
    code, report, _ = run("audit")
    assert (code, statuses(report, "claim")) == (1, ["warn"])


@pytest.mark.slow
def test_a_folder_is_reviewed_as_init_would_list_it(example, run):
    for name in ("hindcheck.toml", "train.py", "predictions.csv"):
        Path(name).unlink()
    Path("claims.toml").write_text(BEATS)
    before = sorted(example.iterdir())
    code, report, said = run("review", ".", "--max-runs", "4", "--origins", "30")
    assert said.startswith("This review will run train_leaky.py.")
    assert (code, sorted(example.iterdir())) == (1, before)
    assert statuses(report, "claim") == statuses(report, "honest-score") == ["fail"]
    assert statuses(report, "unpinned-versions") == ["pass"]
    reported, honest = report["scores"]
    assert (reported["basis"], honest["basis"], honest["n"]) == ("reported", "honest", 30)
    assert honest["relative_loss_low"] < honest["relative_mae"] < honest["relative_loss_high"]
    assert honest["reported_mae"] < honest["mae"]


def test_a_program_that_is_left_out_of_a_folder_is_named(example, run):
    for name in ("hindcheck.toml", "train.py", "train_leaky.py"):
        Path(name).unlink()
    Path("trade.py").write_text("import pandas\nprint(pandas.read_csv('prices.csv').close.sum())")
    _, report, said = run("review", ".")
    assert said == "This review will check predictions.csv.\n"
    assert "Not reviewed: trade.py" in str(report["notes"])


def test_an_empty_folder_says_what_to_do(tmp_path, run):
    code, _, said = run("review", str(tmp_path))
    assert code == 2
    assert "Name a script or a notebook" in said


@pytest.mark.slow
def test_a_strategy_that_earns_its_own_bar_is_replayed_on_origins_in_a_row(script):
    code = """
        import numpy as np, pandas as pd
        bars = pd.read_csv("prices.csv", index_col=0, parse_dates=True)
        gain = bars.Close.pct_change()
        earned = np.sign(gain) * gain
        print("Sharpe", earned.mean() / earned.std() * 252**0.5)
    """
    result = review(script(code), origins=40, max_runs=5)
    [score] = result.honest
    gain = make_frames()["prices"].Close.pct_change()
    before = score.reported.measures["sharpe_before_costs"].value
    assert before == pytest.approx(gain.abs().mean() / gain.abs().std() * 252**0.5, rel=0.03)
    assert list(score.honest.sample.target) == list(gain.index[-40:].to_numpy())
    assert score.conclusion == "not-real"
    assert "standard error" in result.of("honest-score")[0].message


@pytest.mark.slow
def test_a_loop_does_not_keep_its_leaky_positions_in_the_replay(script):
    code = """
        import pandas as pd
        close, capital = pd.read_csv("prices.csv", index_col=0, parse_dates=True).Close.values, 1.0
        for i in range(1, len(close)):
            if close[i] > close[i - 1]:
                capital *= close[i] / close[i - 1]
        print(capital)
    """
    [score] = review(script(code), origins=30, max_runs=5).honest
    assert (score.honest.forecasts.point != score.same_rows.forecasts.point).mean() > 0.2


@pytest.mark.slow
def test_orders_are_replayed_with_their_daily_sum_held(script):
    code = """
        import pandas as pd
        orders = pd.read_csv("orders.csv", parse_dates=["date"])
        daily = orders.groupby("date").amount.sum()
        guess = 0.9 * daily + 0.1 * daily.shift(1)
        print((daily - guess)[-60:].abs().mean())
    """
    rng = np.random.default_rng(0)
    days = pd.date_range("2022-01-01", periods=200).repeat(rng.integers(2, 9, 200))
    orders = pd.DataFrame({"date": days, "amount": rng.uniform(5, 500, len(days))})
    name = script(code)
    orders.to_csv("orders.csv", index=False)
    [score] = review(name, origins=12, max_runs=5).honest
    honest = score.honest.forecasts
    assert honest.point == pytest.approx(honest.sample.last, rel=1e-3)
    assert score.conclusion == "not-real"


@pytest.mark.slow
def test_the_best_of_a_search_is_set_beside_the_middle_one_and_not_replayed(script):
    code = """
        import pandas as pd
        close = pd.read_csv("prices.csv", index_col=0, parse_dates=True).Close
        errors = []
        for pull in (-0.6, -0.3, -0.1, 0.1, 0.3, 0.6):
            guess = (close + pull * close.diff(3)).shift(1)
            errors.append((close - guess)[-60:].abs().mean())
        print(min(errors))
    """
    result = review(script(code), max_runs=6)
    [leak] = result.pipelines[0].probe.leaks
    assert (leak.cause, leak.location.line, result.honest) == ("choice", 7, [])
    assert "and the middle one" in result.of("honest-score")[0].message


@pytest.mark.slow
def test_the_leak_that_makes_the_win_is_ranked_first(monkeypatch):
    monkeypatch.chdir(ROOT / "examples" / "inherited")
    result = review("train.py", max_runs=6, origins=30)
    first, *others = (each for each in result.of("lookahead") if each.status == "fail")
    assert (first.location.line, {each.location.line for each in others}) == (8, {13, 16})
    assert all(each.effect["worth"] < first.effect["worth"] / 2 for each in others)
    assert result.honest[0].conclusion == "not-real"
