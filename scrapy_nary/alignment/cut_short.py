"""A text that the page cuts short, and has whole elsewhere in its record, as in a tool tip."""

import re
from collections.abc import Sequence
from dataclasses import replace

from scrapy_nary.alignment.field import Field

_CUT = re.compile(r"(.*?) ?[\[(]?(?:…|\.\.\.|\.\.>)[\])]? ?(.*)")


def completed(fields: Sequence[Field]) -> list[Field]:
    """Each such field takes the values of its longer copy, which is then no field of its own."""
    found: dict[Field, Field | None] = {}
    for field in (it for it in fields if not (it.is_attribute or it.first.parts)):
        if any(".." in it or "…" in it for it in field.values) and field not in found:
            copy = next((it for it in fields if not it.first.parts and _completes(it, field)), None)
            if copy and not found.get(copy):
                longer = {n: field.cells[n]._replace(value=it.value) for n, it in copy.cells.items()}
                found[field] = replace(field, cells=field.cells | longer, sources=(copy, field))
                found |= {copy: None} if copy.is_attribute else {}
    return [new for it in fields if (new := found.get(it, it))]


def _completes(copy: Field, field: Field) -> bool:
    """Whether each of its values is the field's, or the whole of it, and some are the whole."""
    if not copy.cells.keys() <= field.cells.keys():
        return False
    pairs = [(it.value, field.cells[n].value) for n, it in copy.cells.items()]
    longer = [pair for pair in pairs if pair[0] != pair[1]]
    return bool(longer) and all(_is_whole_of(*pair) for pair in longer)


def _is_whole_of(whole: str, text: str) -> bool:
    start, end = match.groups() if (match := _CUT.fullmatch(text)) else ("", "")
    is_longer = len(whole) > len(start + end) > 0 and text not in whole
    return is_longer and whole.startswith(start) and whole.endswith(end)
