import re
from pathlib import Path

import pytest

from hindcheck.cli import COMMANDS, main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("reports/*.md")])


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_its_file_and_heading():
    dead = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {link}")
    assert not dead


def test_the_readme_links_to_every_page():
    readme = read(ROOT / "README.md")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"\[(--[\w-]+)", capsys.readouterr().out))
    manual = " ".join(read(page) for page in ROOT.glob("docs/*.md"))
    # The backtest's table spells its options as Python's keywords.
    keywords = (
        re.findall(r"`(\w+)`", read(ROOT / "docs/backtest.md")) if command == "backtest" else []
    )
    described = {*re.findall(r"--[\w-]+", manual), *(f"--{k.replace('_', '-')}" for k in keywords)}
    assert options
    assert not options - described
