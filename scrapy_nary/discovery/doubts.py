"""Signs that a table's rows are not the records that a reader sees, where none is sure enough to act on."""

import re
from collections.abc import Collection, Iterator, Sequence

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.table_rows import signs_of_pairs
from scrapy_nary.discovery.non_records import leading_away
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.excerpts import excerpt
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.wording import counted

_SHOWN = 40  # Characters.
_SCOPED = re.compile(r"@(?:[^{}@;]*)\{(?:[^{}]*\{[^{}]*\})*\s*\}")  # Such as a rule for small screens.
_HIDING = re.compile(r"(?<![^\s,}])\.([\w-]+)\s*\{[^{}]*display\s*:\s*none")


def row_doubts(table: FoundTable, columns: Sequence[Field], read: Collection[Element]) -> Iterator[str]:
    """`read` are the seeds that the wrapper takes."""
    site, seeds = table.site, [it.seed for it in table.records.records]

    def shown(*elements: Element) -> str:
        return " and ".join(f"“{excerpt(' '.join(site.texts(it)), _SHOWN)}”" for it in elements)

    for reason in dict.fromkeys(table.non_records.values()):
        if taken := [it for it in read if table.non_records.get(it) == reason]:
            yield f"no rule keeps {counted(len(taken), reason)} out of the rows, such as {shown(taken[0])}"
    if table.records.layout == "list" and table.records.tree == "page":
        if not any(it.parts for it in table.records.records) and signs_of_pairs(site, seeds):
            yield f"the rows come in pairs, so two may be one record, such as {shown(*seeds[:2])}"
        usual = [it for it in table.copies if it.relation == "inside" and 2 * len(it.cells) > len(seeds)]
        if away := leading_away(usual):
            yield (
                f"adverts may be among the rows: unlike the rest, {counted(len(away), 'row')} "
                f"led to another site, such as {shown(seeds[away[0]])}"
            )
    classes = {page: _hiding_classes(page) for page in site.pages}
    cells = (it for field in columns if not field.is_attribute for it in field.cells.values())
    parts = [
        (it.page, part)
        for it in cells
        if classes[it.page]
        for part in it.element.iterdescendants("*")
        if site.text(part) in it.value
    ]
    rows = [(it.page, it.seed) for it in table.records.records]
    for some in parts, rows:
        hidden = [
            it for page, it in some if site.text_count(it) and classes[page] & {*it.get("class", "").split()}
        ]
        if hidden and (some is parts or len(hidden) < len(rows)):
            yield f"the rows have text that the page's style sheet hides, such as {shown(hidden[0])}"
            break


def _hiding_classes(page: PageIndex) -> set[str]:
    sheets = (it.text or "" for it in page.view.document.root.iter("style") if not it.get("media"))
    return {name for it in sheets for name in _HIDING.findall(_SCOPED.sub(" ", it))}
