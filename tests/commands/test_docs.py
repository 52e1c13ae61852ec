"""The examples in the docs, run against the demo shop.

A block under a line like `` `a.csv`: `` is written to that file. Each command in a console block must succeed
and print the lines that follow it, in which "..." stands for anything. Python blocks are run.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from demo_site.server import serving

from tests.support import ROOT

BLOCK = re.compile(r"^(?:`([\w./]+)`:\n\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DEMO_SITE = "http://127.0.0.1:8765"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("docs/tutorial", None),
        ("docs/labels", None),
        ("docs/method", None),
        ("docs/commands", "sample_project"),
        ("README", "sample_project"),
    ],
)
def test_the_examples_do_what_they_say(name, start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    if start:
        shutil.copytree(ROOT / start, tmp_path, dirs_exist_ok=True)
    commands = 0
    with serving() as site:
        for flow in tmp_path.glob("shop/flows/*.xml"):
            flow.write_bytes(flow.read_bytes().replace(DEMO_SITE.encode(), site.encode()))
        text = (ROOT / f"{name}.md").read_text(encoding="utf-8").replace(DEMO_SITE, site)
        for file, kind, block in BLOCK.findall(text):
            if file:
                (tmp_path / file).parent.mkdir(exist_ok=True)
                (tmp_path / file).write_text(block, encoding="utf-8")
            elif kind == "python":
                exec(block, {})
            elif kind == "console":
                for command, *shown in map(str.splitlines, re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]):
                    check(command.replace("nary crawl", "nary crawl -s AUTOTHROTTLE_ENABLED=0"), shown)
                    commands += 1
    assert commands >= 2


def check(command, shown):
    done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    pattern = ".*".join(map(re.escape, "".join("".join(shown).split()).split("...")))
    assert not shown or re.fullmatch(pattern, "".join((done.stdout + done.stderr).split())), done.stdout
