"""Measure how old the newest data is that a model's forecasts use."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from hindcheck._util.errors import AuditError
from hindcheck.probe.captured import CapturedModel
from hindcheck.probe.data.alter import Alteration, Style
from hindcheck.probe.runner import Run, Runner

_TRIALS: tuple[tuple[float, Style], ...] = ((0.1, "rise"), (0.3, "fall"))
"""Early, to leave room for a long lead. A tree may be slow to feel one jump, but not both alike."""
RUNS_FOR_LEADS = len(_TRIALS)


def measured_leads(
    runner: Runner, models: Sequence[CapturedModel]
) -> tuple[dict[CapturedModel, int], int]:
    """Steps from that data to each target, where two runs agree on it; and the runs that it took.

    Nothing may leak in this runner. A model that is seen to use the step before is left out.
    """
    leads: dict[CapturedModel, int] = {}
    origins, runs = np.sort(models[0].origins), 0
    for place, style in _TRIALS:
        cut, found, runs = int(origins[int(place * len(origins))]), {}, runs + 1
        with suppress(AuditError):
            run = runner.run(Alteration(cut, style))
            found = {model: _lead(model, run, cut) for model in models}
        leads = {m: n for m, n in found.items() if n > 1 and n == leads.get(m, n)}
        if not (models := list(leads)):
            break
    return leads, runs


def _lead(model: CapturedModel, run: Run, cut: int) -> int:
    """From the first altered step to the first target whose forecast changed. 0 if none did."""
    targets = []
    for part in model.parts:
        if new := run.outputs.get(part.output.name):
            targets += part.targets[part.output.changed_in(new)[part.rows, part.columns]].tolist()
    return min(targets, default=cut + 1) - cut - 1
