"""The rules. Each module here adds its own to `RULES`, so a new rule is one new file."""

import importlib
import pkgutil

from hindcheck.rules.registry import RULES, Rule, rule

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["RULES", "Rule", "rule"]
