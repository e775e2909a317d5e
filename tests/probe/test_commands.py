"""A module, or a command with stages in other processes and other languages."""

import json
import shlex
import subprocess
import sys

import pytest

from hindcheck import AuditError, Status, audit_project
from hindcheck.cli import main
from hindcheck.probe import Script, probe
from tests.probe.conftest import READ

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a child's reads")

FEATURES = """import pandas as pd
prices = pd.read_csv("prices.csv", index_col=0)
prices["smooth"] = prices.Close.rolling(5, center={}).mean()
prices[["Close", "smooth"]].to_csv("features.csv")
"""
BACKTEST = """import pandas as pd
def mae(y, p): return (y - p).abs().mean()
table = pd.read_csv("features.csv", index_col=0, parse_dates=True)
pred = table.smooth.shift(1)[-50:-5]
print(mae(table.Close[-50:-5], pred))
"""
# Each row's mean of its own close and of the one that stands {} rows away.
AWK = """NR > 1 {{ day[NR] = $1; price[NR] = $5 }}
END {{
    print "Date,Close,smooth"
    for (i = 3; i < NR; i++) print day[i] "," price[i] "," (price[i] + price[i + {}]) / 2
}}"""


@pytest.fixture
def package(project):
    """Two stages as modules of a package in src/. Given True, the first leaks."""

    def write(leaks):
        (folder := project / "src/shop").mkdir(parents=True, exist_ok=True)
        (folder / "__init__.py").touch()
        (folder / "features.py").write_text(FEATURES.format(leaks))
        (folder / "backtest.py").write_text(BACKTEST)
        (folder / "__main__.py").write_text("from . import features, backtest\n")

    return write


def probed(max_runs=4, **options):
    return probe(Script(**options), max_runs=max_runs, workers=1)


def test_a_module_runs_as_with_python_dash_m(project, package, capsys):
    package(True)
    (project / "src/shop").rename(project / "shop")
    assert main(["probe", "-m", "shop", "--max-runs=4", "--format=json"]) == 1
    finding = json.loads(capsys.readouterr().out)["findings"][0]
    assert finding["location"] == {"file": "shop/features.py", "line": 3, "cell": None}
    assert "--module shop" in finding["replay"]
    assert "-m shop.__main__" in probed(target="shop/__main__.py").finding.message
    assert "No module named shoop" in probed(module="shoop").finding.message


@pytest.mark.slow
@pytest.mark.parametrize("way", ["namespaces", "python"], indirect=True)
def test_make_remakes_what_looks_up_to_date(project, package, way, need):
    need("make")
    python = shlex.quote(sys.executable) if way == "namespaces" else "python"
    (project / "Makefile").write_text(
        f"score: features.csv\n\tPYTHONPATH=src {python} -m shop.backtest > score\n"
        f"features.csv:\n\tPYTHONPATH=src {python} -m shop.features\n"
    )
    package(False)
    subprocess.run(["make", "score"], check=True, env={"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"})
    assert subprocess.run(["make", "--question", "score"], check=False).returncode == 0
    options = {"run": "make score", "python": sys.executable}
    result = probed(3, **options)
    assert result.status is Status.PASS, result.finding.message
    package(True)
    result = probed(**options)
    assert str(result.finding.location) == "src/shop/features.py:3", result.finding.message


@pytest.mark.slow
@pytest.mark.parametrize("way", ["namespaces", "filters"], indirect=True)
def test_a_stage_in_another_language_that_skips_finished_work(project, way, need):
    need("awk")
    (project / "backtest.py").write_text(BACKTEST)
    (project / "features.csv").write_text(
        (project / "prices.csv").read_text().replace("Open", "smooth")
    )
    command = (
        f"[ -f features.csv ] || awk -F, -f features.awk {project}/prices.csv > features.csv; "
        f"{sys.executable} backtest.py"
    )
    (project / "features.awk").write_text(AWK.format(-1))
    result = probed(5, run=command)
    assert result.status is Status.PASS, result.finding.message
    (project / "features.awk").write_text(AWK.format(1))
    result = probed(6, run=command)
    assert result.status is Status.FAIL, result.finding.message
    assert "handed on as smooth in features.csv" in result.finding.message


def test_with_no_kernel_to_see_its_reads_another_language_bars_a_pass(project, monkeypatch):
    monkeypatch.setenv("HINDCHECK_WITHOUT", "namespaces,seccomp")
    (project / "train.py").write_text(
        f"{READ}import os\nos.system('awk -F, -f a.awk prices.csv > features.csv')\n{BACKTEST}"
    )
    (project / "a.awk").write_text(AWK.format(-1))
    result = probed(target="train.py")
    assert result.status is Status.ERROR
    assert "features.csv came from a program that is not Python" in result.finding.message


@pytest.mark.slow
def test_a_scripts_python_child_is_probed_to_its_line(project):
    (project / "features.py").write_text(FEATURES.format(True))
    start = "import subprocess, sys; subprocess.run([sys.executable, 'features.py'], check=True)\n"
    (project / "train.py").write_text(start + BACKTEST)
    assert str(probed(target="train.py").finding.location) == "features.py:3"


@pytest.mark.slow
@pytest.mark.parametrize(("lag", "status"), [(1, Status.PASS), (0, Status.FAIL)])
def test_actuals_that_only_a_stages_table_holds_are_dated_by_it(probe_code, lag, status):
    code = f"""
        prices = pd.read_csv("prices.csv", index_col=0)
        daily = (prices.Close * prices.Volume ** 0.5).to_frame("turnover")
        daily.assign(usual=daily.turnover.shift({lag}).rolling(3).mean()).to_csv("daily.csv")
        test = pd.read_csv("daily.csv").groupby(lambda row: row < 240).get_group(False)
        def mae(y, p): return np.abs(y - p).mean()
        print(mae(test.turnover.values, test.usual.values * 1.01))
        """
    result = probe_code(code, max_runs=6)
    assert result.status is status, result.finding.message
    assert "dated by target" in str(result.inferred)


@pytest.mark.slow
def test_python_on_standard_input_is_seeded_too(project):
    noisy = FEATURES.format(False).replace(".mean()", ".mean() + __import__('random').random()")
    (project / "backtest.py").write_text(BACKTEST)
    command = f"python - <<'END'\n{noisy}END\npython backtest.py"
    result = probed(3, run=command, python=sys.executable)
    assert result.status is Status.PASS, result.finding.message


def test_a_stage_that_fails_is_explained(project):
    (project / "train.py").write_text(f"{READ}raise ValueError('no good')\n")
    assert "ValueError at train.py:3" in probed(run=f"{sys.executable} train.py").finding.message
    assert "status 3: sorry" in probed(run="echo sorry >&2; exit 3").finding.message


@pytest.mark.slow
def test_a_configuration_names_a_module_or_a_command(project, package):
    package(True)
    run = json.dumps(f"PYTHONPATH=src {sys.executable} -m shop")
    config = project / "hindcheck.toml"
    config.write_text(f"version = 1\ncode = false\n[[probe]]\nrun = {run}\nno_locate = true\n")
    assert audit_project(project).exit_code == 1
    config.write_text("version = 1\n[[probe]]\nmodule = 'shop'\npipeline = 'a.py'\n")
    with pytest.raises(AuditError, match="exactly one of"):
        audit_project(project)


def test_a_table_that_a_library_reads_on_import_is_altered(
    probe_code, tmp_path, monkeypatch, prices
):
    (folder := tmp_path / "site-packages").mkdir()
    prices.to_csv(folder / "sample.csv")
    (folder / "samples.py").write_text(
        f"import pandas\nDATA = pandas.read_csv('{folder}/sample.csv')"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder))
    start = "from samples import DATA\nclose = DATA.Close.values\n"
    result = probe_code("pred = close[-41:-1] / close.max(); y_test = close[-40:]", start)
    assert result.status is Status.FAIL, result.finding.message
