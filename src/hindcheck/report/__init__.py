"""One audit, several formats."""
