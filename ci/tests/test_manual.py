# SPDX-License-Identifier: GPL-2.0-only
"""The tutorial's commands print what it says, and the manual's links lead somewhere."""

import re

import pytest

from machine import TOP

MANUAL = TOP / "Documentation"
PAGES = sorted(MANUAL.glob("*.md"))
README = TOP / "README.md"
STEP = re.compile(r"```sh\n([^`]*)```\n(?:```text\n([^`]*)```)?")


def as_pattern(shown):
    """`...` stands for anything, and the widths of columns do not count."""
    return ".*".join(re.escape(part) for part in " ".join(shown.split()).split("..."))


def links_of(page):
    """Gives the file and the heading of each that stays in the tree."""
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.qemu
def test_the_tutorial_prints_what_it_shows(machine):
    tutorial = (MANUAL / "getting-started.md").read_text()
    steps = STEP.findall(tutorial)
    assert len(steps) == tutorial.count("```sh") > 0
    folder = machine.check("mktemp -d").strip()
    for commands, shown in steps:
        printed = machine.check(f"cd {folder}\n{commands}")
        assert re.fullmatch(as_pattern(shown), " ".join(printed.split())), commands + printed
    assert [cell["name"] for cell in machine.json("cell list")] == ["root"]
    machine.check(f"rm -r {folder}")


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [(page.name, path.name, anchor)
              for page in [README, *PAGES] for path, anchor in links_of(page)
              if not path.exists() or anchor and anchor not in anchors_of(path)]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert not set(PAGES) - {path for path, _ in links_of(README)}
