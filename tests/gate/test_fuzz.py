"""Whatever a project's files hold, there is a result or a refusal, and never a traceback."""

import json
import re
import tomllib
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import fields
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hindcheck.cli import main
from hindcheck.readers.options import CheckOptions

EXAMPLE = Path(__file__).parents[2] / "examples" / "trend"
FORECASTS = "date,series,actual,a,b,a-lo-80,a-hi-80\n" + "".join(
    f"2024-01-{day:02},{name},{(x := day * day % 11)},{x % 7},{x % 5},0,8\n"
    for name in "XY"
    for day in range(1, 29)
)


def run(files, *arguments):
    """The exit code and the output of a command in a new project."""
    out, err = TextIOWrapper(BytesIO(), encoding="ascii"), StringIO()
    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(out), redirect_stderr(err):
        for name, content in ({"f.csv": FORECASTS} | files).items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main(arguments)
    assert not re.search("Traceback|could not finish", err.getvalue()), err.getvalue()
    assert code in (0, 1, 2)
    text = out.buffer.getvalue().decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text + err.getvalue())
    return code, text


@st.composite
def mutated(draw, *originals):
    """A good file with a few pieces cut out, repeated or put in."""
    data = draw(st.sampled_from(originals)).encode()
    marks = st.sampled_from([bytes([c]) for c in b"[]{}()\"'=.,:#%\\\n\r\0 -9e\xff"])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.integers(0, 12))
        data = data[:start] + draw(marks | st.sampled_from([b"", data[start:end] * 2])) + data[end:]
    return data


NUMBERS = [
    *("0", "1", "-1", "2", "5", "0.8", "-0.0", "1e-400", "1e400", "0e400", "9e999999999", "nan"),
    *("inf", "9" * 30, "9" * 5000, "1e" + "9" * 30, '"80%"', '"1e999999999%"', '"%"', '"sNaN"'),
]
WORDS = ["", " ", "a", "b", "X", "baseline", "mae", "mape", "r2", "direction", "skill", "f.csv"]
WORDS += ["*", "[", "\0", "\x1b[2J", "名" * 300, "2024-01-09", "1D", "origin", "a=b", "c.toml"]
OTHERS = ["true", "false", "[]", "{}", "{a = 1}", "[[1]]", "2024-01-09", "07:00:00"]
OTHERS += ["0001-01-01T00:00:00Z", "[" * 2000 + "]" * 2000, '["a", "b"]', '["a", 1]']
VALUES = st.one_of(
    st.sampled_from(NUMBERS), st.sampled_from(WORDS).map(json.dumps), st.sampled_from(OTHERS)
)


def table(header, keys, *starts):
    """A good table, with odd values for a few keys."""

    def text(start, odd):
        return header + "".join(f"\n{key} = {value}" for key, value in (start | odd).items()) + "\n"

    odd = st.dictionaries(st.sampled_from(keys), VALUES, max_size=2)
    return st.builds(text, st.sampled_from(starts or [{}]), odd)


def document(top, *tables):
    rest = st.lists(st.one_of(tables), min_size=1, max_size=2).map("".join)
    return st.builds(str.__add__, st.just("") | top, rest)


CLAIM = ["model", "series", "horizon", "text"]
A = {"model": '"a"'}
CLAIMS = document(
    table("", ["metrics", "methods", "version", "design", "claim"]),
    table("[design]", ["series", "splits", "seeds"]),
    table("[[claim]]", [*CLAIM, "metric", "beats"], A | {"beats": '"b"'}),
    table("[[claim]]", [*CLAIM, "metric"], {"does-not-beat": '"baseline"'}),
    table("[[claim]]", [*CLAIM, "metric", "among", "best"], A | {"best": "true"}),
    table("[[claim]]", [*CLAIM, "within", "calibrated"], A | {"calibrated": "0.8"}),
    table("[[claim]]", ["metric", "equals", "within"], A | {"metric": '"mae"', "equals": "1"}),
    table("[[claim]]", ["metric", "at_most", "at_least"], A | {"metric": '"mape"', "at_most": "1"}),
)


@given(st.binary(max_size=40) | mutated((EXAMPLE / "claims.toml").read_text()) | CLAIMS)
@example(f"[[claim]]\nmetric = {'9' * 5000}")
@example('[[claim]]\nmodel = "a"\nmetric = "mae"\nequals = 0e400')
@example('[[claim]]\ncalibrated = "1e999999999%"')
@example("metrics = " + "[" * 2000)
def test_claims(claims):
    run({"c.toml": claims}, "check", "f.csv", "--claims", "c.toml")


CHECK = ["files", "actuals", "claims", *(option.name for option in fields(CheckOptions))]
PROBE = ["pipeline", "arguments", "forecast", "data", "horizon", "start", "timeout", "max-runs"]
ACCEPT = ["rule", "reason", "subject", "file", "containing"]
CONFIGS = document(
    table("", ["claims", "code", "strict", "version", "check", "tool"]),
    table("[[check]]", CHECK, {"files": '"f.csv"'}),
    table("[[probe]]", PROBE, {"pipeline": '"gone.py"'}),
    table('[[check]]\nfiles = "f.csv"\n[[accept]]', ACCEPT, {"rule": '"skill"', "reason": '"a"'}),
)


@given(st.binary(max_size=40) | mutated((EXAMPLE / "hindcheck.toml").read_text()) | CONFIGS)
@example('[[check]]\nfiles = "f.csv"\nhorizon = 9e999999999')
@example('[[check]]\nfiles = "f.csv"\nactuals = "\\u0000"')
@example(f'[[check]]\nfiles = "{"a" * 300}"')
def test_configurations(config):
    run({"hindcheck.toml": config, "c.toml": 'metrics = ["r2"]'}, "audit")


SCRIPT = """\
import numpy as np, sklearn.model_selection as ms
from sklearn.model_selection import KFold as K, cross_val_score
def windows(x, *rest, n=5):
    return [x[i - n : i] for i in range(n, len(x))]
a, b.c[0] = windows(prices.shift(1), n=3), f"{x!r:>{w}}"
if ok:
    import torch
for train, test in K(5).split(a, **options):
    forecast: float = model.fit(*a).predict(b)
cross_val_score(model, a, cv=folds)
"""
NOTEBOOK = json.dumps(
    {
        "metadata": {"kernelspec": {"language": "python"}},
        "cells": [{"cell_type": "code", "source": ["%time x = 1\n!pip install ta==1\n", SCRIPT]}],
    }
)
GOOD_FILES = {
    "train.py": SCRIPT,
    "run.py": '# /// script\n# dependencies = ["arch==7"]\n# ///\nimport arch\n',
    "setup.py": 'setup(install_requires=["arch>=7", 1])',
    "a.ipynb": NOTEBOOK,
    "requirements.txt": "a[b]==1; os_name=='nt'\n-e git+file:///b.git@v1#egg=c\nd=1.0=py\n",
    "environment.yml": "dependencies:\n  - conda-forge::a=1\n  - pip:\n    - b==2\n",
    "Pipfile": '[packages]\na = {version = "==1"}\n',
    "setup.cfg": "[options]\ninstall_requires =\n  a\n[options.extras_require]\nb = c\n",
    "Dockerfile": "RUN pip install -r x.txt \\\n  a==1\n",
    "pyproject.toml": '[project]\ndependencies = ["a"]\n[tool.poetry.dependencies]\nb = "1"',
    "forecast.csv": "date,forecast\n2024-01-09,1\n2024-01-10,2\n",
}
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "python", "import a", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["cells", "cell_type", "source", "metadata"]), inner)
    ),
    max_leaves=6,
)
PROJECTS = st.one_of(
    *(
        st.fixed_dictionaries({name: mutated(text) | st.binary(max_size=20)})
        for name, text in GOOD_FILES.items()
    ),
    st.fixed_dictionaries({"a.ipynb": JSON.map(json.dumps)}),
)
AWKWARD_PROJECTS = {
    "long sum": {"a.py": f"forecast = train_test_split({'+'.join('x' * 600)})"},
    "long elif": {"a.py": "if a: pass\n" + "elif a: pass\n" * 900},
    "nested else": {"a.py": "if __name__: pass\n" + "elif __name__: pass\n" * 900},
    "too complex": {"a.py": "x = " + "-" * 20000 + "1"},
    "huge number": {"a.py": f"if 0x{'f' * 5000}: import a"},
    "deep notebook": {"a.ipynb": "[" * 100_000},
    "deep table": {"Pipfile": "a = " + "[" * 2000 + "]" * 2000},
    "deep marker": {"requirements.txt": "a; " + "(" * 2000},
    "odd inline metadata": {"a.py": "# /// script\n# dependencies = 1\n# ///\n"},
    "name with a delete": {"forecast\x7f.csv": FORECASTS, "\x7f.py": SCRIPT},
    "name that is not UTF-8": {"forecast\udce9.csv": FORECASTS, "\udce9.py": SCRIPT},
    "name that is a pattern": {"forecast[\n.csv": FORECASTS},
}
CODE_ONLY = {"hindcheck.toml": 'claims = "c.toml"', "c.toml": 'methods = ["t-test", "k-fold"]'}


def read_and_draft(files):
    run(files | CODE_ONLY, "audit")
    code, draft = run(files, "init", "--print")
    assert code == 0
    tomllib.loads(draft)


@given(PROJECTS)
def test_projects(files):
    read_and_draft(files)


@pytest.mark.parametrize("name", AWKWARD_PROJECTS)
def test_awkward_projects(name):
    read_and_draft(AWKWARD_PROJECTS[name])
