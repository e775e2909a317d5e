"""An audit for a person at a terminal: the verdict, what to fix, then the figures."""

from rich.console import Console
from rich.text import Text

from hindcheck.auditing import Audit


def show(audit: Audit) -> None:
    console = Console(highlight=False)
    for finding in audit.findings:
        where = f" {finding.location}" if finding.location else ""
        head = f"{finding.status.upper()} {finding.rule} {finding.subject}{where}"
        console.print(Text(f"{head}: {finding.message} {finding.fix}"))
    for note in audit.notes:
        console.print(Text(note))
    if audit.scored:
        console.print(Text(audit.scores.head(40).to_string(index=False)))
