"""Links that may lead on from what seems the last page of a list, whatever they say.

Such a link stands by the list, and its address names a place in it. Only its page can show that it does.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from posixpath import splitext
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_nary.discovery.paging import controls
from scrapy_nary.discovery.paging.controls import NextEvidence, caption_of, place_of
from scrapy_nary.discovery.paging.more_pages import whole_records
from scrapy_nary.discovery.paging.next_link import address_of, next_controls
from scrapy_nary.discovery.paging.numbered import is_numeral, is_step
from scrapy_nary.discovery.paging.surroundings import Surroundings
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import text_around, text_of

PLAIN = (NextEvidence.REL, NextEvidence.WORDS)

_TOKEN = re.compile(r"(?=.*\d)[\w=.:,+-]{6,}|[\w=+-]{16,}")
_ARROW = re.compile(r"[>›»→]\s*$")
_FEW_WORDS = 8  # Fewer than a sentence or two have.
_ACTS = {"onclick", "data-method", "data-turbo-method", "data-confirm", "download"}

Parts = dict[str | int, str]


@dataclass(frozen=True, slots=True)
class Lead:
    """A link to look behind. `is_pager` if its markup or words say so, and `is_within` the list's address.

    One that `may_skip` pages can show that there are more, but is not to be followed.
    """

    control: Element
    url: str
    is_pager: bool
    is_within: bool
    may_skip: bool = False


def first_leads(document: Document, around: Surroundings) -> Iterator[Lead]:
    """On a page that no pager has led to. The likeliest come first."""
    marked = [it for it in next_controls(document) if controls.evidence_for(it) in PLAIN]
    after = {it.get("href") for it in around.after}
    steps = [it for it in around.after if it.tag == "a" and is_step(caption_of(it), around.count)]
    for control, url in _links(document, [*marked, *steps, *around.after, *around.before]):
        here, there, caption = _parts(document.url or ""), _parts(url), caption_of(control)
        new = [value for key, value in there.items() if here.get(key) != value]
        is_within = all(there.get(key) == value for key, value in here.items() if isinstance(key, int))
        is_marked = control in marked or control in steps
        is_pager = is_marked or place_of(control) == "pager" or bool(controls.evidence_for(control))
        is_letter = _is_second_letter(control) and not any(len(it) == 1 for it in here.values())
        number = int(re.findall(r"\d{1,9}", caption)[0]) if is_numeral(caption) and not is_marked else None
        # Tabs and filters stand before a list. A pager there has numbers, or a twin after the list.
        is_placed = is_pager or is_letter or number or control.get("href") in after
        if not (new and is_placed) or number not in (None, 2, around.count + 1):
            continue
        if is_within:
            is_likely = (
                is_pager or _ARROW.search(caption) or any(_names_place(it, caption, around) for it in new)
            )
        else:  # As from page1.html to page2.html.
            is_likely = here.keys() == there.keys() and any(_is_second(it, around) for it in new)
        if is_likely or is_letter or is_marked:
            is_within &= there.keys() - here.keys() != {len(here)}  # One folder down are a book's chapters.
            yield Lead(control, url, is_pager, is_within, is_letter or (new == ["1"] and not is_pager))


def later_leads(document: Document, around: Surroundings, before: Document) -> list[Lead]:
    """On a page that `before` has led to: those that move the same part of the address on again."""
    last, here = _parts(before.url or ""), _parts(document.url or "")
    moving = {key for key, value in here.items() if last.get(key) != value}
    earlier = {caption_of(it) for it in before.root.iter("a") if address_of(before, it) != document.url}
    came = (it for it in before.root.iter("a") if address_of(before, it) == document.url)
    steps = {it for it in map(caption_of, came) if is_step(it)}
    found: list[tuple[int, Lead]] = []
    for control, url in _links(document, [*next_controls(document), *around.after, *around.before]):
        there = _parts(url)
        changed = [key for key in there if there[key] != here.get(key)]
        if there.keys() != here.keys() or not changed or not moving.issuperset(changed):
            continue
        old, now, new = (_number(it.get(changed[-1], "")) for it in (last, here, there))
        if now is None or new is None:
            caption = caption_of(control)
            is_onward = caption in steps if steps else caption not in earlier
            if now is None and is_onward:
                found.append((0, Lead(control, url, True, True)))
        elif new != now and (old is None or (new > now) == (now > old)) and (old is not None or new > now):
            # The pages of a list are a steady step apart, but the ids of its records are not.
            may_skip = old is not None and abs(now - old) in (1, around.count) and new - now != now - old
            found.append((abs(new - now), Lead(control, url, True, True, may_skip)))
    return [lead for _, lead in sorted(found, key=lambda it: it[0])]


def end_leads(document: Document, around: Surroundings, before: Document) -> Iterator[Lead]:
    """The rest of a list may be too short for a pager's step. A number that stays may lead to its end."""
    earlier = {(caption_of(it), address_of(before, it)) for it in before.root.iter("a")}
    if any(is_step(caption) and url == document.url for caption, url in earlier):
        for control, url in _links(document, around.after):
            if is_numeral(caption := caption_of(control)) and (caption, url) in earlier:
                yield Lead(control, url, True, True, True)


def is_same_list(lead: Lead, document: Document, later: Document) -> bool:
    """Another chapter, tab or category has another heading. A later page may add to its list's."""
    first, second = _heading_words(document), _heading_words(later)
    is_named = not (second - first).isdisjoint(_words(caption_of(lead.control)))
    return (lead.is_pager and lead.is_within) or (first <= second and (lead.is_pager or not is_named))


def has_own_subject(lead: Lead, document: Document, later: Document, records: list[Element]) -> bool:
    """A chapter or a category has a link that names it, or text of its own beside its `records`.

    A part of a list whose heading tells where it has got to has neither.
    """
    heading = _heading_words(later) - _heading_words(document)
    links = (it for it in document.root.iter("a", "link") if address_of(document, it) == lead.url)
    if any(heading & _words(f"{caption_of(it)} {it.get('title', '')}") for it in links):
        return True
    own = _plain_words([later.root]) - _plain_words([document.root, *whole_records(records)]) - heading
    return len(own) > _FEW_WORDS


def _heading_words(document: Document) -> set[str]:
    return _plain_words(document.root.iter("title", "h1"))


def _plain_words(elements: Iterable[Element]) -> set[str]:
    return {it for it in _words(" ".join(map(text_of, elements))) if it[1:].isalpha()}


def _links(document: Document, elements: list[Element]) -> Iterator[tuple[Element, str]]:
    """Each other page of the site once, by a link that does not lead back, act, or give a file."""
    here, seen = urlsplit(document.url or ""), {document.url}
    for element in (it for it in elements if it.tag in ("a", "link")):
        if (url := address_of(document, element)) is None or url in seen:
            continue
        if controls.leads_back(element) or controls.is_switched_off(element) or _ACTS & set(element.keys()):
            continue
        try:
            there = urlsplit(url)
        except ValueError:
            continue
        suffix = splitext(there.path)[1]
        is_page = not suffix[1:].isalpha() or suffix in (splitext(here.path)[1], ".html", ".htm", ".php")
        if is_page and (not document.url or there.netloc == here.netloc):
            seen.add(url)
            yield element, url


def _parts(url: str) -> Parts:
    """The segments of its path by their place, and the values of its query by their name."""
    parts = urlsplit(url)
    path = re.sub(r"(?:/(?:index|default))?\.[a-z]{2,5}$", "", unquote(parts.path))
    return {**dict(enumerate(filter(None, path.split("/")))), **dict(parse_qsl(parts.query))}


def _number(part: str) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"[a-z_-]*(\d{1,18})", part)) else None


def _is_second(part: str, around: Surroundings) -> bool:
    return _number(part) in (2, around.count, around.count + 1)


def _names_place(part: str, caption: str, around: Surroundings) -> bool:
    """Whether it could be the second page's number or offset, a cursor, or the record that one begins at."""
    if part == "1" or _is_second(part, around) or _TOKEN.fullmatch(part):
        return True
    words, said = _words(part), _words(caption)
    # A link that says no more than its address is a tab or a filter.
    is_named = part != part.lower() and words < said
    first, last = (
        _words(" ".join([text_of(it), *it.xpath("descendant-or-self::*/@*")]))
        for it in (around.first, around.last)
    )
    return bool(words) and (is_named or (words <= last - said and not words <= first))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _is_second_letter(control: Element) -> bool:
    """Whether it is the B of a row that goes A, B, C."""
    if len(letter := caption_of(control)) != 1 or not letter.isalpha():
        return False
    row = text_around(control, letter)
    letters = re.findall(r"[^\W\d_]+", row)
    return letters[1:2] == [letter] and len(letters) > 2 and max(map(len, letters)) == 1
