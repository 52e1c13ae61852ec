import shutil
from contextlib import suppress
from random import Random

import pytest

from scrapy_nary.errors import NaryError
from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.session import LabelSession
from scrapy_nary.labeller.work import KINDS
from scrapy_nary.page.text import text_of
from tests.support import ROOT

ACTIONS = [
    "pick"
] * 8 + "type confirm reject restore change remove one_record paging undo redo offer apply doubt".split()


def any_fields(chance, page, view):
    inside = [it for it in page.elements if it.xpath("ancestor::main")]
    element = chance.choice(chance.choice([inside, inside, page.elements]))
    word = chance.choice(text_of(element).split() or [""])
    return {
        "version": view["version"],
        "node": page.index.number[element],
        "text": chance.choice([None, None, word]),
        "column": chance.choice([None, *(it["name"] for it in view["columns"])]),
        "row": chance.choice([None, None, 0, chance.randrange(4)]),
        "name": chance.choice(["", "a", "b"]),
        "kind": chance.choice(["text"] * 4 + list(KINDS)),
        "value": chance.choice(["", word]),
        "type": chance.choice([None, None, "number", "date"]),
        "on": chance.random() < 0.3,
    }


@pytest.mark.parametrize("seed", range(6))
def test_any_clicks_are_taken_or_refused_and_can_be_undone(seed, tmp_path):
    chance = Random(seed)
    shutil.copy(chance.choice(sorted(ROOT.glob("sample_project/examples/*/a.html"))), tmp_path)
    folder = Folder(tmp_path)
    session = LabelSession(folder, Fetcher(False, {}), lambda saved: None, propose=seed % 2)
    first = folder.work
    view = session.act("view", Message({}))
    for action in [*chance.choices(ACTIONS, k=14), "save"]:
        with suppress(NaryError):
            view = session.act(action, Message(any_fields(chance, folder.pages[0], view)))
    assert Folder(tmp_path).work == folder.work
    while view["canUndo"]:
        view = session.act("undo", Message({}))
    assert folder.work == first
