"""An audit as one JSON object."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from hindcheck.auditing import Audit
from hindcheck.findings import Finding
from hindcheck.scores import Scored


def to_json(audit: Audit) -> str:
    """Undefined and infinite numbers become null, as JSON has neither."""
    findings = [finding_as_json(finding) for finding in audit.findings]
    scores = [row for scored in audit.scored for row in _score_rows(scored)]
    report = {
        "findings": findings,
        "scores": scores,
        "notes": list(audit.notes),
        "runs": audit.runs,
    }
    # A CI runner would take "##[" in a name for the start of a command.
    return json.dumps(report, allow_nan=False).replace("##[", "#\\u0023[")


def finding_as_json(finding: Finding) -> dict[str, Any]:
    return asdict(finding) | {"effect": {k: _plain(float(v)) for k, v in finding.effect.items()}}


def _score_rows(scored: Scored) -> Iterator[dict[str, Any]]:
    """The pooled row first. Its file tells apart two models of one name."""
    about = {"file": scored.forecasts.file}
    yield {name: _plain(value) for name, value in scored.pooled._asdict().items()} | about
    for table in (scored.by_series, scored.by_horizon):
        columns = {name: map(_plain, table[name].tolist()) for name in table if len(table)}
        for row in zip(*columns.values(), strict=True):
            yield dict(zip(map(str, columns), row, strict=True)) | about


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
