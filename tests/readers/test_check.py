"""`hindcheck check` and `hindcheck.check`, from the outside."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hindcheck
from hindcheck import AuditError
from hindcheck.cli import main


def test_the_command_and_the_function_agree(walk, saved, capsys):
    path = saved(walk().to_csv())
    code = main(["check", str(path), "--horizon", "2", "--test", "hln", "--format", "json"])
    audit = hindcheck.check(walk(), horizon=2, test="hln")
    report = json.loads(capsys.readouterr().out)
    assert code == audit.exit_code
    assert report["scores"][0]["p_value"] == pytest.approx(audit.scored[0].pooled.p_value)
    assert any("actual: Actual; forecast: Predicted" in note for note in report["notes"])


def test_series_go_by_the_names_of_a_dict(walk):
    table = walk().set_index("Date")
    audit = hindcheck.check({"a": table["Predicted"], "b": table["Predicted"] + 1}, table["Actual"])
    assert list(audit.scores["model"]) == ["a", "b"]


def test_options_reach_the_rules(walk):
    assert hindcheck.check(walk()).exit_code == 0
    assert hindcheck.check(walk(), strict=True).exit_code == 1
    assert hindcheck.check(walk(), train_end="2024-03-01").of("in-sample")[0].status == "fail"
    assert hindcheck.check(walk(), metrics="r2").of("misleading-metric")


def test_a_baseline_alone_is_judged_like_a_model(walk):
    audit = hindcheck.check(walk().rename(columns={"Predicted": "naive"}))
    assert audit.of("skill")


def test_a_refusal_exits_2_with_one_line(saved, capsys):
    assert main(["check", str(path := saved(""))]) == 2
    assert capsys.readouterr().err == f"hindcheck: {path}: it is empty.\n"


@pytest.mark.parametrize(
    "options",
    [
        {"horizon": 0},
        {"horizon": 500},
        {"dated_by": "today"},
        {"origin_every": "fortnight"},
        {"origin_every": "0D"},
        {"train_end": "01/02/2024"},
        {"interval": 0.8},
        {"where": "ticker"},
        {"encoding": "klingon"},
        {"cost": -1},
        {"baseline": "niave"},
    ],
)
def test_a_bad_option_is_refused_by_its_name(options, walk):
    with pytest.raises(AuditError, match="--" + next(iter(options)).replace("_", "-")):
        hindcheck.check(walk(), **options)


def test_a_misspelt_keyword_suggests_the_right_one(walk):
    with pytest.raises(TypeError, match="Did you mean horizon"):
        hindcheck.check(walk(), horizn=5)


NAMES = (
    "date ds cutoff horizon year month hour actual y close pred LSTM naive lower upper q10 q90 0.5 "
    "model ticker unique_id split actual_A pred_A actual_B pred_B pred_h1 pred_h2 pred_return "
    "quantile value type last"
)
COLUMNS = st.sampled_from(
    [
        [f"2024-01-{day:02}" for day in range(1, 13)],
        [f"2024-01-{day // 3 + 1:02}" for day in range(12)],
        [f"2024-01-01 {hour}:00" for hour in range(12)],
        [str(n) for n in range(12)],
        [str(n % 3) for n in range(12)],
        [f"{(n * 37 % 11 - 5) / 7:.2f}" for n in range(12)],
        [f"{100 + n * 37 % 11}.5" for n in range(12)],
        ["a", "b"] * 6,
        ["train", "actual", "test"] * 4,
        ["2024"] * 12,
        [""] * 12,
    ]
)
ODD_CELLS = ["", "nan", "inf", "-1", "1e200", "x", '"', "1,5", "9999-01-01", "2024-13-45", "\n"]


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES.split()), min_size=1, max_size=5, unique=True))
    rows = [list(row) for row in zip(*(draw(COLUMNS) for _ in names), strict=True)]
    for cell in draw(st.lists(st.sampled_from(ODD_CELLS), max_size=2)):
        rows[draw(st.integers(0, 11))][draw(st.integers(0, len(names) - 1))] = cell
    if draw(st.booleans()):
        names += ["date", "actual", "forecast"]
        rows = [[*row, f"2024-01-{n + 1:02}", f"{n * 7 % 5}.5", "2"] for n, row in enumerate(rows)]
    return "\n".join(map(",".join, [names, *rows[: draw(st.sampled_from([12, 12, 2]))]]))


OPTIONS = st.sampled_from(
    [{}, {"horizon": 2}, {"dated_by": "origin"}, {"origin_every": "once"}, {"start": "2024-01-03"}]
)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(tables(), st.none() | tables(), OPTIONS)
def test_any_table_gives_scores_or_a_refusal(saved, forecasts, actuals, options):
    with suppress(AuditError):
        audit = hindcheck.check(saved(forecasts), actuals and saved(actuals, "a.csv"), **options)
        assert audit.scored or audit.exit_code
