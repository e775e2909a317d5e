"""The plugins behind `pytest audits/`: its options, its ledger, and one for each study."""

pytest_plugins = [
    "fixtures.chain",
    "fixtures.ledger_plugin",
    "fixtures.thesis.plugin",
    "fixtures.study.plugin",
    "fixtures.revisit.plugin",
]
