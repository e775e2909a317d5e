from pathlib import Path

import pandas as pd
import pytest

from hindcheck import AuditError
from hindcheck._util.options import given
from hindcheck.cli import main
from hindcheck.probe.options import ScriptOptions, SearchOptions
from hindcheck.project.config_file import load_config

CHECK = '[[check]]\nfiles = "predictions.csv"\n'
STRICT = f"code = false\nstrict = true\n{CHECK}"


def configure(text, name="hindcheck.toml"):
    Path(name).write_text(text, encoding="utf-8")


def of(findings, rule):
    return [finding for finding in findings if finding["rule"] == rule]


def test_the_example_passes_and_every_part_of_it_is_audited(example, audited):
    before = {file: file.read_bytes() for file in example.iterdir()}
    code, findings = audited()
    assert code == 0
    passed = {finding["rule"] for finding in findings if finding["status"] == "pass"}
    assert {"lookahead", "claim", "duplicates", "shuffled-split", "unpinned-versions"} <= passed
    assert {file: file.read_bytes() for file in example.iterdir()} == before


def test_pyproject_and_its_own_file_say_the_same(example, audited):
    configure(STRICT)
    own = audited()
    configure("[tool.hindcheck]\n" + STRICT.replace("[[", "[[tool.hindcheck."), "pyproject.toml")
    assert "Keep one" in audited()[1][0]["message"]
    Path("hindcheck.toml").unlink()
    assert audited() == own
    assert own[0] == 1


def test_paths_are_read_from_the_project_and_shown_from_here(example, audited, monkeypatch):
    configure(STRICT + '[[accept]]\nrule = "skill"\nfile = "./predictions.csv"\nreason = "Known"')
    (example / ".git").mkdir()
    (example / "docs").mkdir()
    for folder, arguments, shown in [("docs", [], ".."), ("..", ["project"], "project")]:
        monkeypatch.chdir(example / folder)
        code, findings = audited(*arguments)
        assert (code, of(findings, "skill")[0]["location"]["file"]) == (
            0,
            f"{shown}/predictions.csv",
        )


def test_an_accepted_finding_stays_visible(example, audited, capsys):
    configure(STRICT + '[[accept]]\nrule = "skill"\nreason = "A teaching example."')
    code, findings = audited()
    [skill] = of(findings, "skill")
    assert (code, skill["status"], skill["was"]) == (0, "warn", "fail")
    main(["audit"])
    assert "Accepted: A teaching example." in capsys.readouterr().out


@pytest.mark.parametrize("narrower", ['subject = "x"', 'file = "x.csv"', 'containing = "xyz"'])
def test_an_acceptance_that_does_not_match_excuses_nothing_and_is_reported(
    example, audited, narrower
):
    configure(f'{STRICT}[[accept]]\nrule = "skill"\nreason = "Known"\n{narrower}')
    code, findings = audited()
    [stale] = of(findings, "stale-acceptance")
    assert (code, stale["location"]["file"], stale["location"]["line"]) == (1, "hindcheck.toml", 5)


@pytest.mark.slow
def test_accepting_one_leak_does_not_accept_another(example, audited):
    accepted = '[[accept]]\nrule = "lookahead"\ncontaining = "center=True"\nreason = "On purpose"'
    configure(f'code = false\n[[probe]]\npipeline = "train_leaky.py"\n{accepted}')
    assert audited()[0] == 0
    configure(Path("train.py").read_text().replace("- 1).shift(1)", "- 1)"), "train_leaky.py")
    assert audited()[0] == 1


def test_a_broken_part_is_an_error_that_cannot_be_accepted_and_the_rest_goes_on(example, audited):
    missing = '[[check]]\nfiles = "gone/*.csv"\n[[probe]]\npipeline = "gone.py"\n'
    configure(f'{missing}{CHECK}[[accept]]\nrule = "lookahead"\nreason = "Known"')
    code, findings = audited()
    errors = [finding["subject"] for finding in findings if finding["status"] == "error"]
    assert (code, errors) == (2, ["gone/*.csv", "gone.py"])
    assert of(findings, "skill")
    assert not of(findings, "stale-acceptance")


def test_what_is_skipped_is_not_checked(example, audited):
    _, findings = audited("--skip", "probe")
    assert {finding["status"] for finding in of(findings, "lookahead")} == {"not_checked"}
    assert audited("--skip", "probe", "--skip", "check", "--skip", "code")[0] == 2


def test_an_audit_that_checks_nothing_does_not_pass(tmp_path, audited):
    configure("code = true", tmp_path / "hindcheck.toml")
    code, findings = audited(tmp_path)
    assert (code, findings[0]["message"]) == (2, "Nothing could be checked.")


def test_probes_that_share_an_interpreter_get_their_own_verdicts(example, audited):
    probes = "".join(
        f'[[probe]]\npipeline = "model.py:{name}"\ndata = "prices.csv"\n' for name in "ab"
    )
    configure(f"code = false\n{probes}")
    shifted = "def {}(x): return x.set_index('date').shift({})\n".format
    configure(shifted("a", 1) + shifted("b", -1), "model.py")
    statuses = {f["subject"]: f["status"] for f in of(audited()[1], "lookahead")}
    assert statuses == {"model.py:a": "pass", "model.py:b": "fail"}


def test_a_pattern_takes_every_file_but_the_actuals(example, audited):
    Path("out").mkdir()
    forecasts = pd.read_csv("predictions.csv")[["date", "forecast"]]
    for name in ("a", "b"):
        forecasts.to_csv(f"out/{name}.csv", index=False)
    Path("prices.csv").rename("out/prices.csv")
    configure('code = false\n[[check]]\nfiles = "out/*.csv"\nactuals = "out/prices.csv"')
    assert [finding["subject"] for finding in of(audited()[1], "skill")] == ["a", "b"]


def test_a_false_claim_and_an_absent_method_fail(example, audited):
    configure(f'claims = "claims.toml"\n{CHECK}')
    configure('methods = ["t-test"]\n[[claim]]\nbeats = "random walk"', "claims.toml")
    code, findings = audited()
    failed = {finding["rule"] for finding in findings if finding["status"] == "fail"}
    assert (code, failed) == (1, {"claim", "missing-method"})
    configure(f'claims = "claims.toml"\n{CHECK}{CHECK}')
    assert "not clear which forecasts" in audited()[1][0]["message"]


def test_options_are_spelled_as_on_the_command_line(example):
    configure(
        f'{CHECK}dated-by = "origin"\nstart = 2024-01-02\n'
        'origin_every = 24\nforecast = "a"\ncost = 0.001'
    )
    options = load_config().checks[0].options
    assert (options.dated_by, options.start, options.origin_every) == ("origin", "2024-01-02", "24")
    assert (list(options.forecast), options.cost) == (["a"], 0.001)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "lists nothing to audit"),
        ('[[checks]]\nfiles = "a"', 'Did you mean "check"?'),
        ('[check]\nfiles = "a"', "double brackets"),
        (f"\n{CHECK}horizn = 5", 'hindcheck.toml:2: unknown key "horizn". Did you mean "horizon"?'),
        (f'{CHECK}horizon = "five"', '"horizon" should be a valid integer'),
        (f"{CHECK}horizon = 0", "hindcheck.toml:1: --horizon"),
        (f'{CHECK}test = "dm"', "'ewc' or 'hln'"),
        ("[[check]]\nfiles = []", '"files"'),
        ("[[probe]]\nhorizon = 1", "exactly one of pipeline, module and run"),
        (f'{CHECK}[[accept]]\nrule = "skill"', 'the key "reason" is missing'),
        (f'{CHECK}[[accept]]\nrule = "skill"\nreason = " "', "should say why"),
        (f'{CHECK}[[accept]]\nrule = "skil"\nreason = "x"', 'Did you mean "skill"?'),
        ('[[probe]]\npipeline = "a.py"\nmax-runs = 2', "hindcheck.toml:1: A probe takes"),
        ('[[probe]]\npipeline = "a.py"\ncut = 5', 'unknown key "cut"'),
        ("tool = 1", 'unknown key "tool"'),
        ("version = 9", "Upgrade hindcheck"),
    ],
)
def test_mistakes_in_the_configuration(example, text, words):
    configure(text)
    with pytest.raises(AuditError) as error:
        load_config()
    assert words in str(error.value)


def test_with_no_configuration_it_points_to_init(example, audited):
    Path("hindcheck.toml").unlink()
    code, [finding] = audited()
    assert (code, "hindcheck init" in finding["message"]) == (2, True)


def test_a_probe_takes_the_options_of_its_command(example):
    configure('[[probe]]\npipeline = "a.py"\nno-locate = true\ndata = "a.csv"\ntimeout = 5')
    options = load_config().probes[0].options
    assert given(SearchOptions, options) == {"locate": False}
    assert given(ScriptOptions, options) == {"data": ["a.csv"], "timeout": 5}


def test_which_python_runs_a_pipeline(example, audited):
    def errors(*arguments):
        return [f["message"] for f in audited(*arguments)[1] if f["status"] == "error"]

    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/python").write_text("not a program")
    Path(".venv/bin/python").chmod(0o755)
    configure('code = false\n[[probe]]\npipeline = "train.py"')
    assert ".venv/bin/python" in errors("--find-python")[0]
    configure('code = false\n[[probe]]\npipeline = "train.py"\npython = "named/python"')
    assert "named/python" in errors("--find-python")[0]
    assert "given/python" in errors("--python", "given/python")[0]
