"""Signs that a table's rows are not the records that a reader sees, where none is sure enough to act on."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from scrapy_nary.alignment.field import Field
from scrapy_nary.alignment.table_rows import may_be_pairs, signs_of_pairs
from scrapy_nary.alignment.texts import has_words
from scrapy_nary.discovery.non_records import folder_of, leading_away, recurring
from scrapy_nary.discovery.tables import FoundTable
from scrapy_nary.excerpts import excerpt
from scrapy_nary.page.document import Element
from scrapy_nary.page.index import PageIndex
from scrapy_nary.page.kinds import WORDS, before_ellipsis, kind_of
from scrapy_nary.page.text import BLOCK_TAGS, collapse
from scrapy_nary.wording import counted

_SHOWN = 40  # Characters.
_NEARLY_ALL = 0.8
_BY_CHANCE = 4  # So many repeated values may all fall on even rows.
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
    if table.records.layout in ("list", "flat") and table.records.tree == "page":
        own = [it for it in table.copies if it.relation == "inside"]
        if not any(it.parts for it in table.records.records) and _are_pairs(table, own):
            yield f"the rows come in pairs, so two may be one record, such as {shown(*seeds[:2])}"
        if lines := _stray_lines(table):
            first = excerpt(lines[0], _SHOWN)
            yield f"the rows may lack {counted(len(lines), 'record')} in plain text, such as “{first}”"
        usual = [it for it in own if 2 * len(it.cells) > len(seeds)]
        for sign, odd in {
            "led to another site": leading_away(usual),
            "had another sort of link, and lacked a figure": _odd_records(usual, len(seeds)),
            "stood on every page": recurring(site, table.records),
        }.items():
            if odd:
                yield (
                    f"adverts may be among the rows: unlike the rest, {counted(len(odd), 'row')} "
                    f"{sign}, such as {shown(seeds[odd[0]])}"
                )
                break
    for cut in filter(None, map(_cut_short, columns)):
        yield f"the page itself cuts {counted(len(cut), 'value')} short, such as “{cut[0][-2 * _SHOWN :]}”"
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


def _cut_short(field: Field) -> list[str]:
    """The longest values, if they end in an ellipsis and most others do not, as a summary's would."""
    values = [it.value for it in field.cells.values() if not field.is_attribute]
    cut, whole = ([it for it in values if bool(before_ellipsis(it)) == is_cut] for is_cut in (True, False))
    is_by_width = 1 < len(cut) < len(whole) and min(map(len, cut)) > _NEARLY_ALL * max(map(len, whole))
    return cut if is_by_width else []


def _stray_lines(table: FoundTable) -> list[str]:
    """The plain lines among records that are mostly a line each, with no blank line between them."""
    breaks = [[it for it in record.parts if it.tag in ("br", "hr")] for record in table.records.records]
    if table.records.records[0].seed.tag in BLOCK_TAGS or 2 * sum(len(it) == 1 for it in breaks) <= len(
        breaks
    ):
        return []
    seeds = {it.seed for it in table.records.records}
    return [
        collapse(it.tail)
        for some in breaks
        for it in some
        if has_words(it.tail) and it.getnext() not in seeds
    ]


def _are_pairs(table: FoundTable, fields: Sequence[Field]) -> bool:
    """By their markup, by a first cell that every other one lacks, or by their values."""
    site, seeds = table.site, [it.seed for it in table.records.records]
    texts = [it for it in fields if not it.is_attribute]
    if not (texts and may_be_pairs(seeds)):
        return False
    are_named = [any(map(site.text_count, it.findall("td")[:1])) for it in seeds]
    if signs_of_pairs(site, seeds) or are_named == [True, False] * (len(seeds) // 2):
        return True
    unlike = 0
    for field in (it for it in texts if len(it.cells) == len(seeds)):
        values = [it.value for it in field.cells.values()]
        few, many = sorted(({*values[::2]}, {*values[1::2]}), key=len)
        if 1 < len(few) < len(many) - _BY_CHANCE and 2 * len(many) == len(values) and few.isdisjoint(many):
            return True  # A few values again and again, such as towns, between ever new ones.
        unlike += {*map(kind_of, few)}.isdisjoint(map(kind_of, many))
    return 2 * unlike >= len(texts)


def _odd_records(fields: Sequence[Field], count: int) -> list[int]:
    """Those whose first link leads to another folder than most, and that lack a figure which most have."""

    def odd(field: Field, sort_of: Callable[[str], object]) -> set[int]:
        sorts = [sort_of(it.value) if (it := field.cells.get(n)) else None for n in range(count)]
        usual, uses = Counter(sorts).most_common(1)[0]
        return {n for n, it in enumerate(sorts) if usual and it != usual and uses > _NEARLY_ALL * count}

    links = [it for it in fields if it.reading == "@href"][:1]
    texts = {n for it in fields if not it.is_attribute for n in odd(it, _is_figure)}
    return sorted(n for it in links for n in odd(it, folder_of) & texts & it.cells.keys())


def _is_figure(text: str) -> bool:
    return kind_of(text) != WORDS


def _hiding_classes(page: PageIndex) -> set[str]:
    sheets = (it.text or "" for it in page.view.document.root.iter("style") if not it.get("media"))
    return {name for it in sheets for name in _HIDING.findall(_SCOPED.sub(" ", it))}
