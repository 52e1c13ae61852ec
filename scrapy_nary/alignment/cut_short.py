"""A text that the page cuts short, and has whole elsewhere in its record, as in a tool tip or a link."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from scrapy_nary.alignment.field import Field
from scrapy_nary.page.kinds import ELLIPSIS
from scrapy_nary.page.readings import file_name, reader

_LONGEST = 400  # Characters of a cut text.


def completed(fields: Sequence[Field]) -> list[Field]:
    """Each such field takes the values of its longer copy. An attribute is then no field of its own."""
    found: dict[Field, Field | None] = {}
    plain = [it for it in fields if not it.first.parts]
    for field in (it for it in plain if not it.is_attribute):
        cut = (it for it in field.values if len(it) <= _LONGEST and (".." in it or "…" in it))
        ends = {it: [end.strip() for end in ELLIPSIS.split(it, 1)] for it in cut}
        copy = next((it for it in plain if _completes(it, field, ends)), None) if ends else None
        if copy:
            longer = {n: field.cells[n]._replace(value=it.value) for n, it in copy.cells.items()}
            found[field] = replace(field, cells=field.cells | longer, sources=(copy, field))
            found |= {copy: None} if copy.is_attribute else {}
        elif ends and _names_files(field, ends):
            cells = {n: it._replace(value=reader("uncut")(it.element)) for n, it in field.cells.items()}
            found[field] = replace(field, cells=cells)
    return [new for it in fields if (new := found.get(it, it))]


def _names_files(field: Field, cut: Collection[str]) -> bool:
    """Whether it is the text of links, and most of those that are not cut are the end of their address."""
    whole = [it for it in field.cells.values() if it.value not in cut]
    is_linked = field.reading == "text" and field.first.element.tag == "a" and not field.regexp
    return is_linked and 2 * sum(it.value == file_name(it.element) for it in whole) >= len(whole)


def _completes(copy: Field, field: Field, ends: Mapping[str, Sequence[str]]) -> bool:
    """Whether each of its values is the field's, or has the `ends` of that and more between them."""
    is_longer = False
    for number, (_, _, _, whole, _) in copy.cells.items():
        if (text := cell.value if (cell := field.cells.get(number)) else "") != whole:
            start, end = some if len(some := ends.get(text, ())) == 2 else ("", "")
            is_longer = len(whole) > len(start + end) > 0 and text not in whole
            if not (is_longer and whole.startswith(start) and whole.endswith(end)):
                return False
    return is_longer
