"""The scores as rows of text, for every format that people read."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hindcheck.scores import Score, Scored, rows_of

HEADINGS = ("Model", "Rows", "MAE", "RMSE", "Relative MAE", "p (Holm)", "Result")
MODELS = 12
"""Of more models, the best and the worst are shown."""
DETAIL_ROWS = 24
"""How many rows the results by horizon may take, and how many those by series."""


class Row(NamedTuple):
    cells: Sequence[str]
    outcome: str = ""
    is_detail: bool = False


class ScoreTable(NamedTuple):
    rows: Sequence[Row]
    remarks: Sequence[str]
    """What the rows leave out, in sentences."""


def ranked(scores: Sequence[Scored]) -> list[Scored]:
    return sorted(scores, key=lambda scored: np.nan_to_num(scored.pooled.relative_mae, nan=np.inf))


def labels(scores: Sequence[Scored]) -> dict[Scored, str]:
    """Each model's name, with its file where two share one."""
    uses = Counter(scored.model for scored in scores)
    return {
        scored: scored.model
        + (f" ({scored.whole.file})" if uses[scored.model] > 1 and scored.whole.file else "")
        + (" (supplied baseline)" if scored.whole.is_baseline else "")
        for scored in scores
    }


def score_rows(scores: Sequence[Scored], unfold: bool = False) -> ScoreTable:
    everyone, names = ranked(scores), labels(scores)
    shown = (
        everyone if unfold or len(everyone) <= MODELS else everyone[: MODELS - 2] + everyone[-2:]
    )
    remarks = []
    if len(shown) < len(everyone):
        remarks.append(f"These are the best {MODELS - 2} and the worst 2 of {len(everyone):,}.")
    splits = []
    for split in ("horizon", "series"):
        if unfold or sum(len(_by(scored, split)) for scored in shown) <= DETAIL_ROWS:
            splits.append(split)
        else:
            spreads = [_spread(names[s], _by(s, split), split) for s in shown if len(_by(s, split))]
            remarks += spreads[:3]
    rows = [row for scored in shown for row in _rows(scored, names[scored], splits)]
    return ScoreTable(rows, remarks)


def _by(scored: Scored, split: str) -> pd.DataFrame:
    return scored.by_horizon if split == "horizon" else scored.by_series


def _rows(scored: Scored, name: str, splits: Sequence[str]) -> Iterator[Row]:
    yield Row(_cells(name, scored.pooled), scored.pooled.outcome)
    for split in splits:
        for score in rows_of(_by(scored, split)):
            label = score.series if score.series is not None else f"horizon {score.horizon}"
            yield Row(_cells(label, score), score.outcome, is_detail=True)


def _cells(label: str, score: Score) -> list[str]:
    p = score.p_holm
    return [
        label,
        f"{score.n:,}",
        _error(score.mae),
        _error(score.rmse),
        relative(score.relative_mae),
        "-" if math.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}",
        score.outcome,
    ]


def _error(value: float) -> str:
    """With its trailing zeros, as a column needs."""
    return f"{value:,.0f}" if 1000 <= value < 1e15 else f"{value:#.4g}".removesuffix(".")


def relative(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}" if value < 1e6 else f"{value:.3g}"


def _spread(name: str, table: pd.DataFrame, split: str) -> str:
    values = np.nan_to_num(table["relative_mae"].to_numpy(), nan=1, posinf=np.inf)
    at = "at horizon" if split == "horizon" else "on"
    best, worst = (
        f"{relative(values[row])} {at} {table[split].iloc[row]}"
        for row in (values.argmin(), values.argmax())
    )
    return (
        f"By {split}, {name} has relative MAE below 1 in {np.sum(values < 1):,} of "
        f"{len(values):,}: from {best} to {worst}."
    )
