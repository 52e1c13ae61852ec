"""The signs of a change, and how each is told to the user."""

import json
from dataclasses import dataclass

from scrapy_nary.excerpts import excerpt

ROWS_MISSING = "rows_missing"
COLUMN_EMPTY = "column_empty"
KIND_CHANGED = "kind_changed"
COLUMN_MOVED = "column_moved"


@dataclass(frozen=True, slots=True)
class Drift:
    """`cause` is the last part of a stats key, and `page` is one that shows it."""

    cause: str
    column: str
    page: str
    detail: str

    @property
    def message(self) -> str:
        return (
            f"{self.page}: {self.detail}. The site may have changed: "
            "save a few of its pages, and run `scrapy nary repair`"
        )


def quoted(value: str) -> str:
    return json.dumps(excerpt(value, 40), ensure_ascii=False)


def kind_changed(column: str, page: str, found: str, usual: str) -> Drift:
    detail = f"column {column!r} has values like {quoted(found)}, where training had {quoted(usual)}"
    return Drift(KIND_CHANGED, column, page, detail)
