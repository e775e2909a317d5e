"""Run every rule that the inputs at hand allow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hindcheck.findings import Finding, Status, exit_code
from hindcheck.forecasts import Forecasts
from hindcheck.rules import RULES
from hindcheck.scores import Scored, score, score_table
from hindcheck.stats.accuracy import Loss
from hindcheck.stats.comparison import Test

if TYPE_CHECKING:
    from hindcheck.probe import ProbeResult


@dataclass(frozen=True)
class Audit:
    """Findings, the most urgent first, and what they rest on."""

    findings: Sequence[Finding]
    scored: Sequence[Scored] = ()
    notes: Sequence[str] = ()
    """How the input was read, and what was assumed."""
    runs: int = 0
    """How often a pipeline was run."""
    probes: Sequence["ProbeResult"] = ()

    @property
    def scores(self) -> pd.DataFrame:
        return score_table(self.scored)

    @property
    def exit_code(self) -> int:
        return exit_code(self.findings)

    def of(self, rule: str, subject: str | None = None) -> list[Finding]:
        """One rule's findings, on one subject or on all."""
        return [f for f in self.findings if f.rule == rule and subject in (None, f.subject)]


def audit(
    forecasts: Sequence[Forecasts] = (),
    *,
    test: Test = "ewc",
    loss: Loss = "absolute",
    notes: Iterable[str] = (),
    rules: Iterable[str] = RULES,
    **inputs: Any,
) -> Audit:
    """Score the forecasts and run the named rules. Other keywords go to those that ask for them."""
    if unknown := set(inputs).difference(*(rule.inputs for rule in RULES.values())):
        raise TypeError(f"No rule takes {', '.join(sorted(unknown))}.")
    scored = score(forecasts, test=test, loss=loss)
    if forecasts:
        inputs |= {"forecasts": forecasts, "scores": scored}
    findings: list[Finding] = []
    for rule in sorted((RULES[name] for name in rules), key=lambda rule: rule.builds_on_others):
        findings += rule(**inputs, findings=tuple(findings))
    findings.sort(key=lambda finding: list(Status).index(finding.status))
    probes = [inputs["probe"]] if "probe" in inputs else []
    runs = sum(probe.runs for probe in probes)
    return Audit(findings, scored, [*notes, *_rows_scored(scored)], runs, probes)


def _rows_scored(scores: Sequence[Scored]) -> list[str]:
    """One note for the models that share a sample."""
    models: dict[str, list[str]] = {}
    for scored in scores:
        benchmark = scored.benchmark
        dropped = "".join(f"; {n:,} dropped that {why}" for why, n in benchmark.dropped.items())
        note = f"{len(benchmark.sample):,} rows scored against {benchmark.title}{dropped}."
        models.setdefault(note, []).append(scored.model)
    if len(models) == 1:
        return list(models)
    return [f"{', '.join(names)}: {note}" for note, names in models.items()]
