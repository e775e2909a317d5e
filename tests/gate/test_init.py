import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from hindcheck.cli import main
from hindcheck.project.config_file import load_config


@pytest.fixture
def unconfigured(example):
    Path("hindcheck.toml").unlink()


def test_it_lists_what_it_finds_and_runs_nothing(unconfigured):
    pd.read_csv("predictions.csv")[["date", "forecast"]].to_csv('é "x".csv', index=False)
    cell = {"cell_type": "code", "source": ["%matplotlib inline\n", "model.fit(x)"]}
    files = {
        "model.ipynb": json.dumps({"cells": [cell]}),
        "network.py": "def build(x):\n    return Model().fit(x)\n",
        "main.py": "from network import build\nopen('ran', 'w')\nbuild(1)\n",
        "plot.py": "import pandas\npredictions = pandas.read_csv('predictions.csv')\nprint(1)\n",
        "test_main.py": "model.fit(x)\n",
        "forecast_notes.csv": "a,b\nx,y\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    assert main(["init"]) == 0
    config = load_config()
    checks = {check.files[0]: check.actuals for check in config.checks}
    assert checks == {"predictions.csv": None, 'é "x".csv': "prices.csv"}
    pipelines = [probe.pipeline for probe in config.probes]
    assert pipelines == ["main.py", "model.ipynb", "train.py", "train_leaky.py"]
    assert '# files = "forecast_notes.csv"' in Path("hindcheck.toml").read_text(encoding="utf-8")
    assert not Path("ran").exists()


def test_it_never_overwrites(example, capsys):
    before = Path("hindcheck.toml").read_bytes()
    assert main(["init"]) == 2
    assert main(["init", "--print"]) == 0
    assert 'claims = "claims.toml"' in capsys.readouterr().out
    assert Path("hindcheck.toml").read_bytes() == before


def test_an_empty_draft_does_not_pass(tmp_path, audited):
    assert main(["init", str(tmp_path)]) == 0
    assert audited(tmp_path)[0] == 2


def test_it_does_not_choose_between_two_files_of_actuals(unconfigured):
    pd.read_csv("predictions.csv")[["date", "forecast"]].to_csv("predictions.csv", index=False)
    Path("other.csv").write_bytes(Path("prices.csv").read_bytes())
    assert main(["init"]) == 0
    assert not load_config().checks


MODEL = "def run():\n    return Model().fit(x)\n"
CLI = "from . import model\ndef main():\n    model.run()\n"
PACKAGE = {"shop/__init__.py": "", "shop/model.py": MODEL, "shop/cli.py": CLI}
MAIN = {"shop/__main__.py": "from .cli import main\nmain()\n"}
STAGES = {"prepare.py": "print(1)\n", "train.py": "model.fit(x)\n"}
MAKEFILE = """\
PY ?= python
RUN := $(PY) \\
  -u
.PHONY: all train release lint
all: train  ## everything
train: out/model.bin
out/model.bin: train.py out/features.csv
\t@$(RUN) $< --quick
out/features.csv:
\t$(RUN) prepare.py
release:
\t$(MAKE) all
\taws s3 cp out s3://bucket
lint:
\truff check .
"""


@pytest.mark.parametrize(
    ("files", "listed", "offered"),
    [
        (PACKAGE | MAIN, ["module shop"], {}),
        (
            {f"src/{name}": text for name, text in (PACKAGE | MAIN).items()},
            ["run PYTHONPATH=src python -m shop"],
            {},
        ),
        (
            {"src/model.py": MODEL, "src/go.py": "from src.model import run\nrun()\n"},
            ["module src.go"],
            {},
        ),
        (PACKAGE | {"pyproject.toml": "[project.scripts]\ngo = 'shop.cli:main'"}, ["run go"], {}),
        (
            PACKAGE | {"setup.py": "setup(entry_points={'console_scripts': ['go=shop.cli:main']})"},
            ["run go"],
            {},
        ),
        (
            PACKAGE | MAIN | {"shop/cli.py": CLI + "    parser.add_argument('stage')\n"},
            [],
            {"shop": "needs arguments"},
        ),
        (
            STAGES | {"Makefile": MAKEFILE},
            ["run make all"],
            {"make train": "`make all`", "make release": "aws", "train.py": "`make all` runs it"},
        ),
        (
            PACKAGE
            | {"shop/__main__.py": "from . import model\nparser.add_subparsers().x()\nmain()"}
            | {"Makefile": "backtest:\n\tpython -m shop a\nsample:\n\tpython -m shop b"}
            | {"app.py": "import streamlit\nmodel.fit(x)"},
            ["run make backtest"],
            {"make sample": "no forecasts", "shop": "`make backtest`", "app.py": "web app"},
        ),
        (
            {
                "sliced.py": "x = read_csv('a')\npredictions = (2 * x.shift(1)).iloc[9:]\n",
                "trade.py": "x = read_csv('a')\nprint((x.diff().shift(1) * x.diff()).sum())\n",
                "hello.py": "print(1)\n",
            },
            ["pipeline sliced.py"],
            {"trade.py": "no forecasts"},
        ),
        (STAGES | {"Makefile": "go:\n\tpython train.py\n"}, ["pipeline train.py"], {}),
        (
            STAGES
            | {"justfile": "go n:\n  python train.py {{n}}\n", "dvc.yaml": "cmd: train.py x"},
            ["pipeline train.py"],
            {"just go": "arguments", "dvc repro --force": "Check"},
        ),
        (
            {"fit.R": "forecast(m)", "run all.sh": "set -e\nRscript fit.R", "Makefile": "\0:\n\tx"},
            ["run bash 'run all.sh'"],
            {},
        ),
    ],
)
def test_modules_and_commands_are_found(tmp_path, capsys, files, listed, offered):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert main(["init", str(tmp_path)]) == 0
    probes = tomllib.loads((tmp_path / "hindcheck.toml").read_text()).get("probe", [])
    assert [f"{key} {value}" for each in probes for key, value in each.items()] == listed
    said = capsys.readouterr().out.partition("Left as comments:\n")[2].splitlines()[:-1]
    reasons = dict(line.removeprefix("  probe ").split(": ", 1) for line in said)
    assert reasons.keys() == offered.keys()
    assert all(words in reasons[name] for name, words in offered.items())
