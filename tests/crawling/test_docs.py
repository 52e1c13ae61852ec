"""The examples in docs/scrapy.md and docs/scale.md, run in a copy of the sample project.

A block whose first line is a comment with a file's name is added to that file. Each command in a console
block must end as its text says, and print the lines that follow it.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.crawling.running import redis_server
from tests.support import ROOT, needs

BLOCK = re.compile(r"^```(python|xml|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|<!--) ([\w/]+\.\w+)( -->)?\n")


@pytest.mark.parametrize(
    "name", ["scrapy.md", pytest.param("scale.md", marks=[needs("redis-server"), needs("chromium")])]
)
def test_the_examples_do_what_they_say(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "sample_project")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    from demo_site.server import serving

    text = (ROOT / "docs" / name).read_text()
    shutil.copytree(ROOT / "sample_project", tmp_path, dirs_exist_ok=True)
    with serving() as site, ExitStack() as stack:
        for path in [*tmp_path.glob("shop/**/*.xml"), *tmp_path.glob("shop/**/*.py")]:
            path.write_text(path.read_text().replace("http://127.0.0.1:8765", site))
        text = text.replace("http://127.0.0.1:8765", site)
        if "redis://" in text:
            text = text.replace("redis://127.0.0.1:6379", stack.enter_context(redis_server()))
        commands = sum(run_block(kind, block, tmp_path) for kind, block in BLOCK.findall(text))
    assert commands >= 5


def run_block(kind, block, folder):
    if kind != "console":
        if named := FILE_NAME.match(block):
            with (folder / named[1]).open("a") as file:
                file.write(block)
        return 0
    examples = re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
    for command, *shown in map(str.splitlines, examples):
        done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, timeout=120)
        assert done.returncode == ("# status 1" in command), done.stderr
        printed = (done.stdout + done.stderr).splitlines()
        assert set(shown) - {"..."} <= set(printed), printed
    return len(examples)
