"""Every page can be reached, and every link and anchor holds."""

import re

from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "sample_project/README.md"]


def anchors_of(path):
    prose = re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall("^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def test_the_links():
    linked = set()
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            linked.add(target := (page.parent / name).resolve() if name else page)
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page, name, anchor)
    assert {it.resolve() for it in ROOT.glob("docs/*.md")} <= linked
