"""How well and how fast the probe finds leaks.

    python -m benchmarks.probe zoo ZOO.py [--seeds 3]    against nullcheck too, if it is installed
    python -m benchmarks.probe corpus [--python PATH] [--seed N] [NAME...]
    python -m benchmarks.probe keras                     against as many plain runs

A zoo is a module with `make_data(seed)` and two dicts of functions, `LEAKY` and `CLEAN`, whose
guilty lines end in `# LEAK`. It is probed with its comments stripped and its functions renamed.
"""

import argparse
import contextlib
import importlib
import importlib.util
import io
import json
import os
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from hindcheck.cli import main as command
from hindcheck.findings import Status
from hindcheck.probe import Pipeline, Script, probe

PLAIN_RUNS = 2  # each is the same work, so the time of these is scaled up


@contextlib.contextmanager
def timed(seconds: list[float]) -> Iterator[None]:
    """CPU time, with that of child processes."""
    before = sum(os.times()[:4])
    yield
    seconds.append(sum(os.times()[:4]) - before)


def zoo(path: Path, seeds: int, folder: Path) -> None:
    source = path.read_text()
    guilty = {n for n, line in enumerate(source.split("\n"), 1) if line.endswith("# LEAK")}
    source = re.sub(r"(?m)(^| +)# .*", "", source)
    names = re.findall(r"(?m)^def (leak_\w+|clean_\w+|_\w+)", source)
    for number, name in enumerate(names):
        source = re.sub(rf"\b{name}\b", f"f{number}", source)
    (folder / "zoo.py").write_text(source)
    module = runpy.run_path(str(folder / "zoo.py"))
    leaky, clean = (
        [module[f"f{number}"] for number, name in enumerate(names) if name.startswith(kind)]
        for kind in ("leak_", "clean_")
    )
    for seed in range(seeds):
        data = module["make_data"](seed)
        proofs, clears = (
            [probe(Pipeline(function, data, dated_by="origin")) for function in functions]
            for functions in (leaky, clean)
        )
        lines = [getattr(each.finding.location, "line", None) for each in proofs]
        print(
            f"Seed {seed}: caught {sum(each.status is Status.FAIL for each in proofs)} of "
            f"{len(leaky)}, line right for {sum(line in guilty for line in lines)}, cleared "
            f"{sum(each.status is Status.PASS for each in clears)} of {len(clean)}. Runs: median "
            f"{statistics.median(each.runs for each in proofs)} to prove and "
            f"{statistics.median(each.runs_to_locate for each in proofs)} more to locate, at most "
            f"{max(each.runs for each in clears)} to clear."
        )
    if importlib.util.find_spec("nullcheck"):
        against_nullcheck([*leaky, *clean], module["make_data"](0))


def against_nullcheck(functions: list[Callable[[Any], Any]], data: pd.DataFrame) -> None:
    """It wants one row in and one row out for each time, so the panel is made wide for it."""
    nullcheck = importlib.import_module("nullcheck")
    wide: Any = data.set_index(["ds", "unique_id"]).unstack()
    columns, calls = wide.columns, list[None]()
    wide.columns = pd.Index([" ".join(column) for column in columns])

    def widened(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def forecast(raw: Any) -> Any:
            calls.append(None)
            long = raw.set_axis(columns, axis=1).stack(future_stack=True).reset_index()
            table = function(long).set_index(["ds", "unique_id"]).yhat.unstack()
            return table.reindex(index=raw.index, columns=data.unique_id.unique())

        return forecast

    seconds: list[float] = []
    with timed(seconds):
        pipelines = (Pipeline(function, data, dated_by="origin") for function in functions)
        runs = sum(probe(pipeline, locate=False).runs for pipeline in pipelines)
    with timed(seconds):
        for function in functions:
            nullcheck.check(widened(function), wide)
    print(
        f"Verdicts only: {seconds[0]:.1f} CPU s and {runs} runs. nullcheck: {seconds[1]:.1f} s and "
        f"{len(calls)} runs. Ratios: {seconds[1] / seconds[0]:.1f} and {len(calls) / runs:.1f}."
    )


def corpus(names: list[str], python: str, seed: int, folder: Path) -> None:
    cases = importlib.import_module("tests.probe.cases").CASES
    cases = [case for case in cases if not names or case.name in names]
    caught = located = cleared = 0
    for number, case in enumerate(cases):
        for leaky in (True, False):
            (place := folder / f"{number}-{leaky}").mkdir()
            case.write(place, leaky, seed)
            words = ["probe", case.name, "--python", python, "--format", "json"]
            words += ["--workers", "1", *case.options]
            with contextlib.chdir(place), contextlib.redirect_stdout(io.StringIO()) as output:
                code = command(words)
            finding = json.loads(output.getvalue())["findings"][0]
            at = finding["location"] or {}
            on_line = (at.get("file"), at.get("cell"), at.get("line")) in case.guilty
            caught += leaky and code == 1
            located += leaky and on_line
            cleared += not leaky and code == 0
            if not (on_line if leaky else code == 0):
                print(f"{case.name}, {'leaky' if leaky else 'clean'}: {finding['message']}")
    print(f"Of {len(cases)}: caught {caught}, line right for {located}, twins cleared {cleared}.")


def keras(folder: Path) -> None:
    cases = importlib.import_module("tests.probe.cases").CASES
    case = next(case for case in cases if case.name == "keras_early_stopping.py")
    for leaky in (True, False):
        case.write(folder, leaky)
        cpu: list[float] = []
        started = time.monotonic()
        with timed(cpu):
            result = probe(Script(case.name, cwd=folder))
        probed, runs = time.monotonic(), result.runs + result.runs_to_locate
        with timed(cpu):
            for _ in range(PLAIN_RUNS):
                subprocess.run(
                    [sys.executable, case.name], cwd=folder, check=True, capture_output=True
                )
        cpu[1] *= runs / PLAIN_RUNS
        wall = (time.monotonic() - probed) * runs / PLAIN_RUNS / (probed - started)
        print(
            f"{result.status} in {runs} runs: {cpu[0]:.1f} CPU s against {cpu[1]:.1f} for plain "
            f"runs. Ratios: {cpu[1] / cpu[0]:.1f} in CPU time, {wall:.1f} by the clock."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["zoo", "corpus", "keras"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")  # the pipelines' own
    with tempfile.TemporaryDirectory() as folder:
        if options.job == "zoo":
            zoo(Path(options.names[0]), options.seeds, Path(folder))
        elif options.job == "corpus":
            corpus(options.names, options.python, options.seed, Path(folder))
        else:
            keras(Path(folder))


if __name__ == "__main__":
    main()
