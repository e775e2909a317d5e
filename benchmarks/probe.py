"""How well and how fast the probe finds leaks.

    python -m benchmarks.probe zoo [FILE] [--seeds 3]                       accuracy
    python -m benchmarks.probe corpus [--python PATH] [--seed N] [NAME...]  accuracy
    python -m benchmarks.probe nullcheck [FILE]    verdicts, against nullcheck (pip install it)
    python -m benchmarks.probe sizes               against as many plain runs, up to a million rows
    python -m benchmarks.probe stages              a command of one stage, and of ten

A zoo is a module with `make_data(seed)` and functions named `leak_*` and `clean_*`, whose guilty
lines end in `# LEAK`. It is probed with its comments stripped and its functions renamed.
The default is benchmarks/zoo.py.

Each time is CPU time, of all processes. The runs are long, so each is timed once.
"""

import argparse
import contextlib
import importlib
import io
import json
import os
import re
import runpy
import shutil
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import PYTEST, Cost, process
from hindcheck.cli import main as command
from hindcheck.core.findings import Status
from hindcheck.probe import Pipeline, probe

CLI = ("-c", "from hindcheck.cli import main; exit(main())")
PLUGIN = (*PYTEST, "--audit-report", "out.json", "--audit", ".")

# Each of these is a whole program, which leaves its number of runs in out.json.
SCRIPT_API = """
import json, sys
from hindcheck.probe import Script, probe
result = probe(Script(sys.argv[1]))
findings = [{"rule": "lookahead", "status": result.status}]
runs = result.runs + result.runs_to_locate
json.dump({"runs": runs, "findings": findings}, open("out.json", "w"))
"""
ZOO_API = """
import json, sys, zoo
from hindcheck.probe import Pipeline, probe
data = zoo.make_data(0)
pipelines = [Pipeline(getattr(zoo, name), data, dated_by="origin") for name in sys.argv[1:]]
results = [probe(pipeline, locate=False) for pipeline in pipelines]
findings = [{"rule": "lookahead", "status": result.status} for result in results]
json.dump({"runs": sum(r.runs for r in results), "findings": findings}, open("out.json", "w"))
"""
# It wants one row in and one row out for each time, so the panel is made wide for it.
ZOO_NULLCHECK = """
import json, sys, nullcheck, zoo
data = zoo.make_data(0)
wide = data.set_index(["ds", "unique_id"]).unstack()
columns, runs = wide.columns, 0
wide.columns = [" ".join(column) for column in columns]

def forecast(raw):
    global runs
    runs += 1
    long = raw.set_axis(columns, axis=1).stack(future_stack=True).reset_index()
    table = getattr(zoo, name)(long).set_index(["ds", "unique_id"]).yhat.unstack()
    return table.reindex(index=raw.index, columns=data.unique_id.unique())

for name in sys.argv[1:]:
    nullcheck.check(forecast, wide)
json.dump({"runs": runs, "findings": []}, open("out.json", "w"))
"""
REGRESSION = """
import numpy as np, pandas as pd
df = pd.read_csv("bars.csv", parse_dates=["time"])
df["move"] = df.groupby("ticker").close.pct_change()
df["trend"] = df.groupby("ticker").move.transform(lambda moves: moves.rolling(20).mean())
df["target"] = df.groupby("ticker").move.shift(-1)
df = df.dropna()
start = df.time.iloc[0] + 0.8 * (df.time.iloc[-1] - df.time.iloc[0])
train, test = df[df.time < start], df[df.time >= start]
weights = np.linalg.lstsq(train[["move", "trend"]], train.target, rcond=None)[0]
pred = test[["move", "trend"]] @ weights
print("MAE", (test.target - pred).abs().mean())
"""
# It reads one file and writes the next, each stage with one more column of past moves.
STAGE = """
import sys, pandas as pd
stage = int(sys.argv[1])
df = pd.read_csv(f"bars{stage - 1}.csv")
df[f"move{stage}"] = df.close.diff(stage).fillna(0)
df.to_csv(f"bars{stage}.csv", index=False)
"""


class Outcome(NamedTuple):
    cost: Cost
    runs: int
    statuses: list[str]


def measured(*arguments: str) -> Outcome:
    shutil.rmtree(os.environ["HINDCHECK_CACHE"], ignore_errors=True)  # No verdict is reused.
    cost = process(*arguments, allowed=(0, 1))()
    report = json.loads(Path("out.json").read_text())
    Path("out.json").unlink()
    statuses = [each["status"] for each in report["findings"] if each["rule"] == "lookahead"]
    return Outcome(cost, report["runs"], statuses)


def write_zoo(path: Path) -> tuple[list[str], list[str], set[int]]:
    """With no hints. Returns the names of its leaky and clean functions, and the guilty lines."""
    source = path.read_text()
    guilty = {n for n, line in enumerate(source.split("\n"), 1) if line.endswith("# LEAK")}
    source = re.sub(r"(?m)(^| +)# .*", "", source)
    names = re.findall(r"(?m)^def (leak_\w+|clean_\w+|_\w+)", source)
    for number, name in enumerate(names):
        source = re.sub(rf"\b{name}\b", f"f{number}", source)
    Path("zoo.py").write_text(source)
    leaky, clean = (
        [f"f{number}" for number, name in enumerate(names) if name.startswith(kind)]
        for kind in ("leak_", "clean_")
    )
    return leaky, clean, guilty


def zoo(path: Path, seeds: int) -> None:
    leaky, clean, guilty = write_zoo(path)
    module = runpy.run_path(str(Path("zoo.py").resolve()))
    for seed in range(seeds):
        data = module["make_data"](seed)
        proofs, clears = (
            [probe(Pipeline(module[name], data, dated_by="origin")) for name in names]
            for names in (leaky, clean)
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


def against_nullcheck(path: Path) -> None:
    leaky, clean, _ = write_zoo(path)
    names = [*leaky, *clean]
    runpy.run_path("zoo.py")["make_data"](0).to_csv("zoo.csv", index=False)
    options = 'data = "zoo.csv"\ndated-by = "origin"\nno-locate = true\n'
    probes = "".join(f'[[probe]]\npipeline = "zoo.py:{name}"\n{options}' for name in names)
    Path("hindcheck.toml").write_text(f"code = false\n{probes}")

    def show(label: str, ours: Sequence[Outcome], seconds: float, runs: int) -> None:
        took, ran = sum(each.cost.cpu for each in ours), sum(each.runs for each in ours)
        statuses = [status for each in ours for status in each.statuses]
        print(
            f"{label}: {took:.1f} s and {ran} runs ({statuses.count('fail')} fail, "
            f"{statuses.count('pass')} pass) against {seconds:.1f} s and {runs:,}. "
            f"{seconds / took:.1f}x as fast, in 1/{runs / ran:.0f} of the runs."
        )

    peer = measured("-c", ZOO_NULLCHECK, *names)
    for label, arguments in {
        "API": ("-c", ZOO_API, *names),
        "hindcheck audit": (*CLI, "audit", "--report", "out.json"),
        "pytest --audit": PLUGIN,
    }.items():
        show(label, [measured(*arguments)], peer.cost.cpu, peer.runs)

    # With a process for each function, both sides mostly import. A sample shows that.
    words = ("--data", "zoo.csv", "--dated-by", "origin", "--no-locate", "--report", "out.json")
    peers = [measured("-c", ZOO_NULLCHECK, name) for name in names[::5]]
    show(
        f"hindcheck probe, a process for each of {len(peers)} functions",
        [measured(*CLI, "probe", f"zoo.py:{name}", *words) for name in names[::5]],
        sum(each.cost.cpu for each in peers),
        sum(each.runs for each in peers),
    )


def against_plain_runs(label: str, script: str) -> None:
    """Plain runs are all the same work, so the fastest of three is multiplied."""
    plain = min((process(script)() for _ in range(3)), key=lambda cost: cost.cpu)
    Path("hindcheck.toml").write_text(f'code = false\n[[probe]]\npipeline = "{script}"\n')
    outcomes = {
        "API": measured("-c", SCRIPT_API, script),
        "hindcheck probe": measured(*CLI, "probe", script, "--report", "out.json"),
        "pytest --audit": measured(*PLUGIN),
    }
    runs = outcomes["API"].runs  # a report leaves out those that find the line
    for interface, (cost, _, statuses) in outcomes.items():
        print(
            f"{label}, {interface}: {statuses[0]} in {runs} runs. {cost.cpu:.1f} s against "
            f"{runs * plain.cpu:.1f}: {runs * plain.cpu / cost.cpu:.1f}x as fast. "
            f"Largest process {cost.megabytes:.0f} MB, against {plain.megabytes:.0f}."
        )


def sizes() -> None:
    """An honest script, which takes the most runs, with so little work that the probe's shows."""
    Path("train.py").write_text(REGRESSION)
    for tickers, steps in [(1, 500), (1, 100_000), (1, 1_000_000), (500, 2000)]:
        pd.concat(bars(tickers, steps)).to_csv("bars.csv", index=False)
        against_plain_runs(f"{tickers} x {steps:,} rows", "train.py")


def stages() -> None:
    """The same script, with the stages that come before it."""
    pd.concat(bars(1, 500)).to_csv("bars0.csv", index=False)
    Path("stage.py").write_text(STAGE)
    for count in (1, 10):
        Path("train.py").write_text(REGRESSION.replace("bars.csv", f"bars{count - 1}.csv"))
        scripts = [*(f"stage.py {stage}" for stage in range(1, count)), "train.py"]
        line = " && ".join(f"python {script}" for script in scripts)
        words = ("--run", line, "--python", sys.executable, "--report", "out.json")
        cost, runs, statuses = measured(*CLI, "probe", *words)
        spent = f"{cost.cpu:.1f} s, {cost.megabytes:.0f} MB"
        print(f"Stages: {count}. {statuses[0]} in {runs} runs, {spent}")


def bars(tickers: int, steps: int) -> Iterator[pd.DataFrame]:
    rng, times = np.random.default_rng(0), pd.date_range("2020", periods=steps, freq="min")
    for ticker in range(tickers):
        close = 100 * np.exp(rng.normal(0, 0.001, steps).cumsum())
        prices = {"open": close + rng.normal(0, 0.05, steps), "close": close}
        volume = rng.integers(100, 10**6, steps)
        yield pd.DataFrame(
            {"time": times, "ticker": f"T{ticker}", **prices, "volume": volume}
        ).round(4)


def cases(names: Sequence[str]) -> list[Any]:
    every = importlib.import_module("tests.probe.cases").CASES
    return [case for case in every if not names or case.name in names]


def corpus(names: list[str], python: str, seed: int) -> None:
    chosen = cases(names)
    caught = located = cleared = 0
    for number, case in enumerate(chosen):
        for leaky in (True, False):
            (place := Path(f"{number}-{leaky}").resolve()).mkdir()
            case.write(place, leaky, seed)
            words = ["probe", case.name, "--python", python, "--format", "json"]
            words += case.options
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
    print(f"Of {len(chosen)}: caught {caught}, line right for {located}, twins cleared {cleared}.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["zoo", "corpus", "nullcheck", "sizes", "stages"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_intermixed_args()
    path = Path(options.names[0]).resolve() if options.names else Path(__file__).with_name("zoo.py")
    jobs: dict[str, Callable[[], None]] = {
        "zoo": lambda: zoo(path, options.seeds),
        "corpus": lambda: corpus(options.names, options.python, options.seed),
        "nullcheck": lambda: against_nullcheck(path),
        "sizes": sizes,
        "stages": stages,
    }
    warnings.simplefilter("ignore")  # the pipelines' own
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["HINDCHECK_CACHE"] = f"{folder}/.cache"
        jobs[options.job]()


if __name__ == "__main__":
    main()
