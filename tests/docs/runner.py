"""Running the examples of a page of the docs, in the working directory.

- A block under a line like `` `a.csv`: `` is written to that file.
- A block whose first line is a comment with a file's name is added to that file.
- Any other Python block is run.
- Each command of a console block must end with status 0, or 1 if a comment says so, and print the lines
  that follow it, in which "..." stands for anything.
"""

import re
import subprocess
from pathlib import Path

from tests.support import ROOT

USUAL_SITE = "http://127.0.0.1:8765"
FLOWS = ROOT / "sample_project/shop/flows"
# A flow, perhaps its commands, and its rows.
EXAMPLE = re.compile(r"```xml\n(.*?)```\n\n(?:```console\n(.*?)```\n\n)?```csv\n(.*?)```", re.DOTALL)

_BLOCK = re.compile(r"^(?:`([\w./-]+)`:\n\n)?```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_FILE_COMMENT = re.compile(r"(?:#|<!--) ([\w/]+\.\w+)( -->)?\n")


def read(name):
    return (ROOT / ("README.md" if name == "README" else f"docs/{name}.md")).read_text("utf-8")


REFERENCE = "".join(read(path.stem) for path in sorted(ROOT.glob("docs/flow*.md")))


def run_page(text, site, *, shows_whole_output=True):
    """Gives the number of commands that were run. `site` is the demo site's address."""
    for path in [*Path().glob("shop/**/*.xml"), *Path().glob("shop/**/*.py")]:
        path.write_bytes(path.read_bytes().replace(USUAL_SITE.encode(), site.encode()))
    count = 0
    for name, kind, block in _BLOCK.findall(text.replace(USUAL_SITE, site)):
        if name:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(block, encoding="utf-8")
        elif comment := _FILE_COMMENT.match(block):
            with open(comment[1], "a", encoding="utf-8") as file:
                file.write(block)
        elif kind == "python":
            exec(block, {})
        elif kind == "console":
            for command, shown in commands_in(block):
                _assert_prints(shown, run_command(command), is_whole=shows_whole_output)
                count += 1
    return count


def commands_in(block):
    """Each command, with the lines that follow it."""
    examples = map(str.splitlines, re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])
    return [(command, shown) for command, *shown in examples]


def run_command(command):
    """Gives what it prints."""
    command = re.sub("nary (crawl|discover)", r"\g<0> -s AUTOTHROTTLE_ENABLED=0", command)
    done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8", timeout=120)
    printed = done.stdout + done.stderr
    assert done.returncode == ("# status 1" in command) and "Traceback" not in done.stderr, printed
    return printed


def _assert_prints(shown, printed, *, is_whole):
    if not is_whole:
        assert set(shown) - {"..."} <= set(printed.splitlines()), printed
    elif shown:
        pattern = ".*".join(map(re.escape, "".join("".join(shown).split()).split("...")))
        assert re.fullmatch(pattern, "".join(printed.split())), printed
