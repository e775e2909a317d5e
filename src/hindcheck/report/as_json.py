"""An audit as one JSON object."""

import json
import math
from dataclasses import asdict
from typing import Any

from hindcheck.auditing import Audit
from hindcheck.findings import Finding


def to_json(audit: Audit) -> str:
    """Undefined and infinite numbers become null, as JSON has neither."""
    findings = [finding_as_json(finding) for finding in audit.findings]
    scores = [{k: _plain(v) for k, v in row.items()} for row in audit.scores.to_dict("records")]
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


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
