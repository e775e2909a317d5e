import json

import pytest

from hindcheck.cli import main
from tests.probe.cases import CASES


def param(case):
    heavy = case.says("needs") in ("torch", "statsforecast")
    return pytest.param(case, id=case.name, marks=[pytest.mark.models] * heavy)


def run(case, leaky, folder, monkeypatch, capsys, *options):
    case.write(folder, leaky)
    monkeypatch.chdir(folder)
    code = main(["probe", case.name, "--format", "json", "--workers", "1", *options, *case.options])
    return code, json.loads(capsys.readouterr().out)["findings"][0]


@pytest.mark.parametrize("case", [param(case) for case in CASES])
def test_the_leak_is_caught_on_its_line(case, tmp_path, monkeypatch, capsys):
    code, finding = run(case, True, tmp_path, monkeypatch, capsys)
    assert code == 1, finding["message"]
    place = finding["location"]
    assert (place["file"], place["cell"], place["line"]) in case.guilty


@pytest.mark.parametrize("case", [param(case) for case in CASES])
def test_its_twin_is_cleared(case, tmp_path, monkeypatch, capsys):
    # The benchmark tries the full number of origins.
    code, finding = run(case, False, tmp_path, monkeypatch, capsys, "--max-runs", "5")
    assert (code, finding["status"]) == (0, "pass"), finding["message"]
