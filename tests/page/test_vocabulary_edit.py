"""A new currency or advert word is one edit in the data file."""

import json
import re
import shutil
import subprocess
import sys

from tests.support import ROOT

PROGRAM = """
import json
import scrapy_nary
from scrapy_nary.flow.types.number_affixes import vocabulary
from scrapy_nary.repair import RepairError, repair

WOODS = "Alder Birch Cedar Elm Fir Hazel Larch Maple Oak Pine".split()

def rows(page):
    return [{"name": f"{it} lamp {'abcd'[page]}", "cost": f"{page}{n}.50 qz"} for n, it in enumerate(WOODS)]

def page(number, card="<li><h2>{name}</h2><p>{cost}</p></li>", more=""):
    cards = [card.format(**it) for it in rows(number)]
    return f"<h1>Lamps</h1><ul>{''.join(cards[:5])}{more}{''.join(cards[5:])}</ul>"

advert = "<li><h2>Cheap loans {}</h2><i>Zorp</i></li>"
found = scrapy_nary.discover([page(n, more=advert.format("ab"[n])) for n in (0, 1)])[0]
trained = scrapy_nary.train([(page(n), rows(n)) for n in (0, 1)])
sale = page(2, "<li><h2>{name}</h2><p><s>99.50 qz</s> {cost}</p></li>")
try:
    repair(trained, [page(n, "<li><h3>{name}</h3><del>{cost}</del></li>") for n in (2, 3)], known=rows(2))
    refuses = False
except RepairError:
    refuses = True
print(json.dumps({
    "discover names the price": "price" in found.columns,
    "discover leaves out the advert": len(found.extract(page(2, more=advert.format("c")), warn=False)) == 10,
    "train passes over a former price": trained.extract(sale, warn=False) == rows(2),
    "repair refuses a former price": refuses,
    "a flow knows the currency": "qz" in vocabulary(None).currencies,
}))
"""


def answers(folder):
    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_one_edit_reaches_discovery_training_repair_and_flows(tmp_path):
    shutil.copytree(ROOT / "scrapy_nary", tmp_path / "scrapy_nary")
    before = answers(tmp_path)
    path = tmp_path / "scrapy_nary/page/vocabulary.toml"
    words = (
        path.read_text("utf-8").replace('"zł",', '"zł", "qz",').replace("'anzeige',", "'anzeige', 'zorp',")
    )
    path.write_text(words, "utf-8")
    assert before == dict.fromkeys(before, False)
    assert answers(tmp_path) == dict.fromkeys(before, True)


def test_no_source_file_has_a_list_of_its_own():
    own_list = re.compile(r"£¥|zł|gesponsert|line-through|sr-only|insgesamt")
    # What a spreadsheet reads as a number is the spreadsheet's list, and not ours.
    sources = (it for it in (ROOT / "scrapy_nary").rglob("*.py") if it.parts[-2:] != ("tables", "cells.py"))
    assert [it.name for it in sources if own_list.search(it.read_text("utf-8"))] == []
