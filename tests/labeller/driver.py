"""The labeller's actions, as its page would send them, with no server or browser."""

from scrapy_nary.labeller.fetcher import Fetcher
from scrapy_nary.labeller.folder import Folder
from scrapy_nary.labeller.message import Message
from scrapy_nary.labeller.session import LabelSession


class Driver:
    def __init__(self, path, propose=False, reviewed=(), wanted=(), **settings):
        self.path = path
        self.session = LabelSession(
            Folder(path),
            Fetcher(False, settings),
            lambda saved: None,
            propose=propose,
            reviewed=list(map(Folder, reviewed)),
            wanted=wanted,
        )
        self.view = {}
        self.act("view")

    def act(self, action, **fields):
        seen = {"page": self.view.get("page"), "version": self.view.get("version")}
        answer = self.session.act(action, Message(seen | fields))
        self.view = answer if "rows" in answer else self.view
        return answer

    def pick(self, name, xpath, **fields):
        """Click the first element that the XPath finds, for a new column of that name if there is one."""
        _, page = self.session.tables.find(self.view["page"])
        return self.act(
            "pick", name=name, node=page.index.number[page.document.root.xpath(xpath)[0]], **fields
        )

    def change(self, column, **fields):
        [old] = [it for it in self.view["columns"] if it["name"] == column]
        return self.act("change", column=column, **old | fields)

    def rows(self, part="value"):
        return [[cell[part] for cell in row["cells"]] for row in self.view["rows"]]

    def reopened(self):
        return Driver(self.path)
