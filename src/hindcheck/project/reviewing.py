"""Review a pipeline or a folder: every fault, what it is worth, and the honest score."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from hindcheck import stats
from hindcheck._util.errors import AuditError
from hindcheck._util.options import given, key, option
from hindcheck._util.wording import listing, suggestion
from hindcheck.core.findings import Finding, Status
from hindcheck.core.verdict import Verdict
from hindcheck.probe import Pipeline, ProbeResult, Script
from hindcheck.probe.engine import probing
from hindcheck.probe.lateness import RUNS_FOR_LEADS
from hindcheck.probe.options import ScriptOptions, SearchOptions
from hindcheck.project.auditing import audit_config, stated_in
from hindcheck.project.captured import audit_captured, late_forecasts
from hindcheck.project.config import SCORING, Check, Config, Probe, scoring_options
from hindcheck.project.replaying import Replays, cost_of
from hindcheck.report.digest import plain
from hindcheck.report.review import best_first
from hindcheck.rules import honest
from hindcheck.rules.auditing import Audit, audit
from hindcheck.rules.review import Review, Reviewed
from hindcheck.scoring.honest import HonestScore
from hindcheck.scoring.scores import Scored

SEARCH = ("start", "max_runs", "workers", "scheduler")
"""The options of the probe's search that a review leaves to the user."""


@dataclass(frozen=True, kw_only=True)
class ReviewOptions:
    """How much a review may run, and what it holds the forecasts to."""

    budget: int = option("N", "runs of each pipeline, in all (default 200)", 200)
    origins: int | None = option("N", "origins to replay (default: up to 60, or 120 of positions)")
    claims: str | None = option("FILE", "what the project asserts, to be judged on its forecasts")

    def __post_init__(self) -> None:
        if self.budget < (least := SearchOptions.max_runs):
            raise AuditError(
                f"A verdict may take {least} runs, so --budget cannot be {self.budget}."
            )
        if self.origins is not None and self.origins < (least := stats.MIN_INDEPENDENT_ORIGINS):
            raise AuditError(
                f"A test takes {least} origins, so --origins cannot be {self.origins}."
            )


OPTIONS = {*SEARCH, *SCORING, *map(key, (*fields(ReviewOptions), *fields(ScriptOptions)))}


def review(
    target: str | os.PathLike[str] | Script | Pipeline = "",
    *,
    progress: bool = False,
    **options: Any,
) -> Review:
    """Find every leak in a pipeline, score its forecasts, and measure what they are honestly worth.

    `target` is what `hindcheck probe` takes, a `Pipeline`, or a folder: by default, this one.
    The keywords are the options of `hindcheck review`. `progress` says on standard error what is
    run, and the time left.

    What stops a pipeline's review is an error among the findings. Raises `AuditError` for a bad
    option, or a folder with nothing to review.
    """
    for name in options.keys() - OPTIONS:
        raise TypeError(f"review() has no option {name}. {suggestion(name, sorted(OPTIONS))}")
    asked = ReviewOptions(**given(ReviewOptions, options))
    if not isinstance(target, Script | Pipeline):
        if not isinstance(target, str | os.PathLike):
            raise AuditError(
                f"review() takes a path, a Script or a Pipeline, not a {type(target).__name__}."
            )
        is_named = os.fspath(target) or not (options.get("module") or options.get("run"))
        if is_named and Path(target).is_dir():
            return _review_folder(Path(target), asked, options, progress)
        target = Script(target, **given(ScriptOptions, options))
    inputs = stated_in(asked.claims)
    if progress:
        _announce([f"run {target.subject}"], asked)
    return _review_pipeline(target, options, inputs, asked, progress)


def _announce(steps: Sequence[str], asked: ReviewOptions, *, runs_code: bool = True) -> None:
    words = plain(f"This review will {listing(steps, len(steps))}.")
    if runs_code:
        words += (
            f" A pipeline runs at most {asked.budget} times (--budget). That is the project's own "
            "code, and this is no security sandbox."
        )
    print(words, file=sys.stderr)


def _review_folder(
    folder: Path, asked: ReviewOptions, options: Mapping[str, Any], progress: bool
) -> Review:
    stated = {name: value for name, value in options.items() if value not in (None, False, [], ())}
    if mistaken := stated.keys() & {"module", "run", "arguments"}:
        raise AuditError(f"Name one thing to review: a folder takes no {min(mistaken)}.")
    config, left_out = _listed_in(folder)
    # The pipelines run in their folder, and these paths start from here.
    if data := ScriptOptions(**given(ScriptOptions, stated)).data:
        stated["data"] = [str(Path(each).absolute()) for each in data]
    if asked.claims:
        config = replace(config, claims=str(Path(asked.claims).absolute()))
    scoring = {name: stated[name] for name in SCORING if name in stated}
    config = replace(
        config,
        checks=[replace(c, options=replace(c.options, **scoring)) for c in config.checks],
        probes=[replace(p, options={**p.options, **stated}, score=True) for p in config.probes],
    )
    if progress:
        steps = [f"check {', '.join(check.files)}" for check in config.checks]
        steps += [f"run {probe.subject}" for probe in config.probes]
        _announce(steps, asked, runs_code=bool(config.probes))
    pipelines: list[Reviewed] = []

    def review_one(probe: Probe, inputs: dict[str, Any]) -> Audit:
        if progress:
            print(plain(f"Running {probe.subject}."), file=sys.stderr)
        script = Script(probe.pipeline, **given(ScriptOptions, probe.options))
        part = _review_pipeline(script, probe.options, inputs, asked, progress)
        pipelines.extend(part.pipelines)
        return part

    whole = audit_config(config, python=stated.get("python"), run_probe=review_one)
    if left_out:
        note = f"Not reviewed: {listing(left_out)}. To review a program, name it."
        whole = replace(whole, notes=[*whole.notes, note])
    return Review(**vars(whole), pipelines=pipelines)


def _listed_in(folder: Path) -> tuple[Config, list[str]]:
    """What its configuration lists, or else what `hindcheck init` would, and what that doubts."""
    from hindcheck.project.config_file import config_in, load_config
    from hindcheck.project.drafting import draft

    if config_in(folder):
        return load_config(folder), []
    found = draft(folder)
    checks, probes = [], []
    for entry in (each for each in found.entries if not each.why_left_out):
        keys = dict(entry.keys)
        if entry.table == "check":
            checks.append(Check([keys["files"]], keys.get("actuals")))
        else:
            probes.append(Probe(keys.pop("pipeline", ""), keys))
    unsure = (entry for entry in found.entries if entry.why_left_out)
    doubts = [f"{next(iter(e.keys.values()))} ({e.why_left_out})" for e in unsure]
    if not checks and not probes:
        left_out = f" Left out: {listing(doubts)}." if doubts else ""
        raise AuditError(
            f"Found nothing to review in {folder.resolve()}.{left_out} Name a script or a "
            "notebook, or give -m MODULE or --run COMMAND."
        )
    is_clear = len(checks) == 1 or len(probes) == 1
    claims = found.claims if is_clear else None
    return Config(folder, checks, probes, claims=claims, code=True), doubts


def _review_pipeline(
    pipeline: Script | Pipeline,
    options: Mapping[str, Any],
    inputs: dict[str, Any],
    asked: ReviewOptions,
    progress: bool,
) -> Review:
    scoring = scoring_options({**options, "horizon": pipeline.horizon})
    search = {name: options[name] for name in SEARCH if options.get(name) is not None}
    # The other half of the budget is kept for the honest score.
    for_leaks = max(asked.budget // 2, SearchOptions.max_runs)
    search |= {"all_leaks": True, "budget": for_leaks}
    with probing(pipeline, progress=progress, **search) as (result, runner):
        whole, models = audit_captured(result, runner, scoring, **inputs)
        runs = result.runs + result.runs_to_locate
        of_forecasts = {model.forecasts: model for model in models}
        contenders = best_first([each for each in whole.scored if not each.whole.is_baseline])
        scores: list[HonestScore] = []
        findings = list(whole.findings)
        by_model = {of_forecasts[each.whole]: each for each in contenders}
        if runner and runs + RUNS_FOR_LEADS <= asked.budget:
            findings, spent = late_forecasts(runner, result, by_model, findings)
            runs += spent
        if result.leaks and runner and contenders:
            replays = Replays(
                runner,
                by_model,
                result,
                SearchOptions(**search),
                scoring,
                asked.budget - runs,
                asked.origins,
                progress,
            )
            scores = replays.scores()
            runs += replays.runs
            findings = [*_with_worths(findings, result, scores), *audit(replayed=scores).findings]
            findings += [
                Verdict(Status.NOT_CHECKED, why, _NO_HONEST_SCORE).about(
                    model.forecasts, honest.RULE
                )
                for model, why in replays.missing.items()
            ]
        elif result.status in (Status.PASS, Status.WARN):
            scores = [_as_reported(each, findings) for each in contenders]
    findings.sort(key=lambda finding: list(Status).index(finding.status))
    whole = replace(whole, findings=findings, runs=runs)
    return Review(**vars(whole), pipelines=[Reviewed(result, contenders, scores, cost_of(scoring))])


_NO_HONEST_SCORE = "Repair the leaks and review it again: the score is then the honest one."


def _as_reported(scored: Scored, findings: Sequence[Finding]) -> HonestScore:
    own = [finding for finding in findings if finding.subject == scored.model]
    wins = any(each.rule == "skill" and each.status is Status.PASS for each in own)
    return HonestScore(scored, scored, scored, own, wins)


def _with_worths(
    findings: Sequence[Finding], result: ProbeResult, scores: Sequence[HonestScore]
) -> Iterator[Finding]:
    """The leaks first, in order of what they are worth to the best model."""
    leaks = result.findings
    for worth in scores[0].worths if scores else ():
        sizes = {"worth": worth.effect.size, "worth_margin": worth.effect.margin}
        sizes |= {"worth_shared_by": len(worth.leaks)}
        found = [leaks[n] for n in worth.leaks if n < len(leaks)]
        yield from (replace(leak, effect={**leak.effect, **sizes}) for leak in found)
    yield from (each for each in findings if not (scores and any(each is one for one in leaks)))
