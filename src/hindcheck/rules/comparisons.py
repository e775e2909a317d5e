"""Are the models compared on equal terms?"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from hindcheck import wording
from hindcheck.findings import Finding, Status
from hindcheck.forecasts import Sample
from hindcheck.rules.registry import rule
from hindcheck.scores import Scored

SUBJECT = "all models"


def _by_sample(scores: Sequence[Scored]) -> dict[Sample, list[Scored]]:
    """The models, grouped by the rows that they share. Empty if there is no comparison."""
    models = [scored for scored in scores if not scored.whole.is_baseline]
    groups: dict[Sample, list[Scored]] = {}
    for scored in models if len(models) > 1 else ():
        groups.setdefault(scored.sample, []).append(scored)
    return groups


def _names(models: Sequence[Scored]) -> str:
    return wording.listing([scored.model for scored in models])


@rule("unequal-horizons")
def unequal_horizons(scores: Sequence[Scored]) -> Iterator[Finding]:
    """Models set side by side must forecast equally far ahead.

    A model given yesterday's price beats one that forecasts years ahead, whatever their merits.
    This warns when the models' horizons differ, and shows how much harder that alone makes the
    task: the ratio of the baseline's errors.

    Fix: give every model the same origins and horizons.
    """
    groups: dict[tuple[int, int], list[Scored]] = {}
    for sample, models in _by_sample(scores).items():
        groups.setdefault((sample.horizon.min(), sample.horizon.max()), []).extend(models)
    if len(groups) == 1:
        yield Finding("unequal-horizons", Status.PASS, SUBJECT, "The models share their horizons.")
    elif groups:
        spans = [
            f"{near if near == far else f'{near} to {far}'} for {_names(models)}"
            for (near, far), models in sorted(groups.items())
        ]
        hardness = [models[0].pooled.baseline_mae for models in groups.values()]
        factor = max(hardness) / min(hardness) if min(hardness) else np.inf
        yield Finding(
            "unequal-horizons",
            Status.WARN,
            SUBJECT,
            f"The models' errors cannot be compared, as their horizons differ: {'; '.join(spans)}. "
            f"Even the baseline's error differs by a factor of {factor:.1f} between them.",
            "Give every model the same origins and horizons.",
            effect={"longest_horizon": float(max(far for _, far in groups)), "difficulty": factor},
        )


@rule("unequal-samples")
def unequal_samples(scores: Sequence[Scored]) -> Iterator[Finding]:
    """Models set side by side must be scored on the same days.

    Some stretches are much harder than others, so a model that skips one can win by that alone.
    This warns when the models' targets differ, and shows the largest change in MAE when all are
    scored on the targets they share.

    Fix: score every model on the shared targets only.
    """
    groups = _by_sample(scores)
    if not groups:
        return
    targets = {
        sample: pd.MultiIndex.from_arrays([np.array(sample.names)[sample.series], sample.target])
        for sample in (groups if len(groups) > 1 else ())
    }
    distinct = [index.unique() for index in targets.values()]
    shared = reduce(lambda a, b: a.intersection(b), distinct) if distinct else pd.Index([])
    most = max(map(len, distinct), default=0)
    if len(shared) == most:
        yield Finding("unequal-samples", Status.PASS, SUBJECT, "The models share their targets.")
        return
    sizes: dict[int, list[Scored]] = {}
    for index, models in zip(distinct, groups.values(), strict=True):
        sizes.setdefault(len(index), []).extend(models)
    counts = [f"{size:,} for {_names(models)}" for size, models in sorted(sizes.items())]
    message = (
        f"The models are scored on different targets ({wording.listing(counts)}), and share "
        f"{len(shared):,}."
    )
    effect = {"shared": float(len(shared)), "missing": float(most - len(shared))}
    if len(shared):
        changes = {
            scored.model: scored.error[rows].mean() / scored.pooled.mae - 1
            for sample, models in groups.items()
            for rows in [shared.get_indexer(targets[sample]) >= 0]
            for scored in models
            if scored.pooled.mae
        }
        if changes:
            name = max(changes, key=lambda model: abs(changes[model]))
            message += f" On those alone, the MAE of {name} changes by {changes[name]:+.1%}."
            effect["mae_change"] = float(changes[name])
    fix = "Compare the models on their shared targets only."
    yield Finding("unequal-samples", Status.WARN, SUBJECT, message, fix, effect=effect)
