import importlib
import sys
from dataclasses import dataclass, replace

import pytest

from models.fingerprint import fingerprint, imports, versions
from models.lstm import LevelLSTM, Network
from models.random_walk import Drift

FILES = {
    "__init__": "",
    "model": """
from dataclasses import dataclass
from typing import cast
from models.interface import Model
from toy import constants
from .helpers import smooth

@dataclass(frozen=True)
class Toy(Model):
    '''A toy.'''
    window: int = 3

    def fit(self, past, horizons):
        from toy.late import clip
        return clip(smooth(past, self.window) * constants.GAIN)

def unrelated():
    return 1
""",
    "helpers": """
from numpy import mean as average
WEIGHTS = {"last": 0.5}
WEIGHTS["first"] = 0.25

def smooth(values, window):
    return average(values) * WEIGHTS["last"] + window

def unused():
    return 2
""",
    "constants": "GAIN = 1.5\n",
    "late": "def clip(value):\n    return min(value, 9)\n",
}


@pytest.fixture
def changes_it(tmp_path, monkeypatch):
    """Whether one edit to a model's package changes its fingerprint."""
    (tmp_path / "toy").mkdir()
    for module, text in FILES.items():
        (tmp_path / "toy" / f"{module}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    model = importlib.import_module("toy.model").Toy()

    def edit(module, old, new):
        before = fingerprint(model)
        assert old in FILES[module]
        (tmp_path / "toy" / f"{module}.py").write_text(FILES[module].replace(old, new))
        return fingerprint(model) != before

    yield edit
    for module in [module for module in sys.modules if module.split(".")[0] == "toy"]:
        del sys.modules[module]


@pytest.mark.parametrize(
    "edit",
    [
        ("model", "* constants", "/ constants"),
        ("model", "    window: int = 3", "    window: int = 3\n    per_series = True"),
        ("helpers", "+ window", "- window"),
        ("helpers", "0.5", "0.6"),
        ("helpers", "0.25", "0.3"),
        ("helpers", "import mean", "import median"),
        ("constants", "1.5", "2.5"),
        ("late", "9", "8"),
    ],
    ids=str,
)
def test_a_real_change_is_noticed(changes_it, edit):
    assert changes_it(*edit)


@pytest.mark.parametrize(
    "edit",
    [
        ("model", "A toy.", "Better words."),
        ("model", "horizons):", "horizons: tuple[int, ...]) -> object:  # why"),
        ("model", "(past, self.window)", "(\n    past,\n    self.window,\n)"),
        ("model", "constants.GAIN", "cast(float, constants.GAIN)"),
        ("model", "return 1", "return 3"),
        ("helpers", "return 2", "return 3"),
        ("helpers", "WEIGHTS = ", "WEIGHTS: dict[str, float] = "),
        ("helpers", "from numpy", "import json\nfrom numpy"),
    ],
    ids=str,
)
def test_tidying_is_not(changes_it, edit):
    assert not changes_it(*edit)


def test_nested_settings_count():
    model = LevelLSTM()
    assert fingerprint(model) != fingerprint(replace(model, network=Network(seed=1)))


def test_the_versions_of_libraries_count(monkeypatch):
    before = fingerprint(LevelLSTM())
    assert {"keras", "numpy"} <= versions(LevelLSTM()).keys()
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    assert fingerprint(LevelLSTM()) != before


@dataclass(frozen=True)
class Ensemble:
    members: tuple


def test_the_models_in_a_tuple_count():
    drift, lstm = Drift(), LevelLSTM()
    assert imports(Ensemble((drift, lstm))) >= {"keras", "pandas"}
    assert fingerprint(Ensemble((drift, lstm))) != fingerprint(Ensemble((lstm, drift)))
