"""Is the result still there when the future is not?"""

from collections.abc import Iterator, Sequence

import numpy as np

from hindcheck._util import wording
from hindcheck.core.findings import Finding, Status
from hindcheck.core.verdict import Verdict
from hindcheck.rules.registry import rule
from hindcheck.scoring.honest import Conclusion, HonestScore
from hindcheck.scoring.kinds import Measure
from hindcheck.scoring.kinds.positions import Positions, trades_of
from hindcheck.scoring.scores import Scored

RULE = "honest-score"

_STATUS: dict[Conclusion, Status] = {"not-real": Status.FAIL, "survives": Status.PASS}
_SKILL = {
    "worse": "loses to",
    "better": "beats",
    "untested": "cannot be tested against",
    "identical": "equals",
    "tie": "does not clearly beat",
}


@rule(RULE)
def honest_score(replayed: Sequence[HonestScore]) -> Iterator[Finding]:
    """A reported win must still be there when the future is not.

    Where `hindcheck review` has proved a leak, it runs the pipeline again for each of a sample of
    origins, with every input held at its last known value from there on, and keeps that origin's
    forecast. Those are scored beside the reported forecasts and the baseline, on the same rows.

    This fails when the reported loss is below the baseline's, the honest one is significantly
    higher than the reported, and at most a quarter of the win is left. It passes when the honest
    forecasts win too, or when the leaks are shown to be too small to explain the win.
    Otherwise it warns. The leak itself fails in any case, as a `lookahead` finding.

    Fix: repair the leaks, and report the score that is left.
    """
    for each in replayed:
        if not each.is_replayed:
            continue
        score, gap = each.honest.pooled, each.gap
        doubt = each.doubt if each.conclusion == "undecided" else ""
        yield Verdict(
            _STATUS.get(each.conclusion, Status.WARN),
            " ".join(filter(None, [conclusion(each), figures(each), uncertainty(each), doubt])),
            "Repair the leaks, and report the score that is left.",
            origins=each.origins,
            relative_mae=score.relative_mae,
            excess_loss=score.excess_loss,
            excess_loss_margin=score.excess_loss_margin,
            gap=gap.size,
            gap_margin=gap.margin,
        ).about(each.reported.whole, RULE)


def conclusion(score: HonestScore) -> str:
    """What the replay of a leaking model showed, in a sentence."""
    baseline = score.reported.task.baseline.short_title
    match score.conclusion:
        case "not-real":
            return "The reported win is not real."
        case "inflated":
            return "Leaks inflate the reported win, and what is left of it may be chance."
        case "survives" if score.gap.is_clear and score.gap.size > 0:
            return f"Leaks flatter the score, but the model still beats {baseline}."
        case "survives":
            return f"The future leaks in, but that does not explain the win over {baseline}."
        case "undecided":
            return "The future leaks in, and the replay cannot tell whether that made the win."
    skill = _SKILL[score.reported.pooled.outcome]
    even = "" if score.reported.pooled.outcome == "untested" else "even so "
    return f"The future leaks in, and {even}the model {skill} {baseline}."


def main_measure(scored: Scored) -> Measure:
    """The figure that an author would quote."""
    if scored.quantity.is_amount:
        return Measure("RMSE", scored.pooled.rmse, scored.pooled.baseline_rmse)
    return next(iter(scored.measures.values()))


def as_reported(scored: Scored) -> str:
    """The reported figure and the baseline's, where there is no honest one."""
    measure, title = main_measure(scored), scored.task.baseline.short_title
    return f"{_reported(scored)}; {title} {figure(measure, measure.baseline)}."


def _reported(scored: Scored) -> str:
    measure = main_measure(scored)
    words = f"Reported {measure.title} {figure(measure, measure.value)}"
    before = scored.measures.get("sharpe_before_costs")
    return f"{words} ({before.text(before.value)} before them)" if before else words


def figures(score: HonestScore) -> str:
    """The reported figure, the honest one and the baseline's."""
    same, honest = map(main_measure, (score.same_rows, score.honest))
    baseline, opening = score.honest.task.baseline.short_title, _reported(score.reported)
    if not score.is_replayed:
        return (
            f"{opening}, which is the honest score; {baseline} {figure(honest, honest.baseline)}."
        )
    return (
        f"{opening}. On {wording.count(score.origins, 'replayed origin')}: reported "
        f"{figure(same, same.value)}; honestly {figure(honest, honest.value)}"
        f"{_standard_error(score.honest)}; {baseline} {figure(honest, honest.baseline)}."
    )


def figure(measure: Measure, value: float) -> str:
    return wording.number(value) if measure.title == "RMSE" else measure.text(value)


def _standard_error(scored: Scored) -> str:
    if not isinstance(scored.quantity, Positions):
        return ""
    trades = trades_of(scored.forecasts, scored.task, cost=0)
    error = trades.sharpe(trades.gross).standard_error
    return f" (standard error {error:.2f})" if np.isfinite(error) else ""


def relative_loss(scored: Scored) -> tuple[float, float, float]:
    """Its loss over the baseline's, and the ends of the 95% interval. NaN with no valid test."""
    middle, margin = 1 + scored.pooled.excess_loss, scored.pooled.excess_loss_margin
    if scored.pooled.identical:
        return 1, 1, 1
    return middle, float(np.maximum(middle - margin, 0)), middle + margin


def uncertainty(score: HonestScore) -> str:
    """The honest result against the baseline, with its interval."""
    scored = score.honest
    middle, low, high = relative_loss(scored)
    if isinstance(scored.quantity, Positions):
        return ""  # Its figure has its standard error.
    interval = f"95% interval {low:.2f} to {high:.2f}" if np.isfinite(high) else "no valid test"
    loss = f"{scored.loss} error" if scored.quantity.is_amount else "loss"
    return f"The honest {loss} is {middle:.2f} times the baseline's ({interval})."
