"""The meanings of words, from glossary.toml, and how alike a column's name is to some words on a page."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+(?:2\b)?|\d+")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u9fff]")  # Thai, Korean, Japanese and Chinese.
_INFLECTION = re.compile(r"(?<=\w{4})(?:ed|ing)$|(?<=\w)s$")
_SORTS = {"subject"}  # A book and a film are both one, and no synonyms.
_JOINING = frozenset({"of", "per", "in", "for", "from", "at", "on", "the", "a", "de"})
# So that "critic" is like "Kritiker" and "критики".
_SOUNDS = str.maketrans("cyабвгдезиклмнопрстуфхцыэ", "kiabvgdeziklmnoprstufhkie", "ьъ")
_STEM = 4  # Letters.
_ENDING = 3
_LONGEST_PHRASE = 4  # Words.
_LONGEST_VALUE = 10
_LONGEST_WORD = 30
_CACHED = 1 << 15


class Kind(NamedTuple):
    """A kind of value, with the forms that it usually has and all that it may have.

    `general` is the first of its meanings, such as `date` before `deadline`.
    """

    name: str
    general: str
    forms: tuple[str, ...]
    all_forms: frozenset[str]


class Word(NamedTuple):
    """`meanings` are those of the word, or of a phrase that it is in. `own` are the likeliest of them."""

    text: str
    meanings: frozenset[str]
    own: frozenset[str]


Phrase = tuple[Word, ...]


@cache
def _glossary() -> tuple[dict[str, Kind], dict[str, set[str]]]:
    """The kind of each meaning, and the meanings of each word or phrase."""
    kinds, meanings = {}, defaultdict(set)
    for name, entries in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        forms = tuple(entries.pop("forms"))
        all_forms = frozenset([*forms, *entries.pop("other_forms", ())])
        kind = Kind(name, next(iter(entries)), forms, all_forms)
        for meaning, words in entries.items():
            kinds[meaning] = kind
            for word in (meaning, *words.split()):
                meanings["".join(words_in(word))].add(meaning)
    return kinds, dict(meanings)


@cache
def _value_words() -> dict[str, set[str]]:
    found = defaultdict(set)
    for sort, words in tomllib.loads(Path(__file__).with_name("values.toml").read_text("utf-8")).items():
        for word in words.split():
            found["".join(words_in(word))].add(sort)
    return dict(found)


@lru_cache(maxsize=_CACHED)
def sorts_of(value: str) -> set[str]:
    """The kinds and meanings that a short value's words suggest, as "Ann" does a person."""
    if len(words := words_in(value)) > _LONGEST_VALUE:
        return set()
    inside = (part for it in words if _UNSPACED.search(it) for part in _parts(it[:_LONGEST_WORD]))
    entries = (*words, *map("".join, pairwise(words)), *inside)
    return {sort for it in entries for sort in _value_words().get(it, ())}


def _parts(word: str) -> set[str]:
    return {word[start:end] for end in range(len(word) + 1) for start in range(end)}


def words_in(text: str) -> list[str]:
    """In lower case, and without accents."""
    letters = unicodedata.normalize("NFKD", _HUMP.sub(" ", text).casefold())
    return _WORD.findall("".join(it for it in letters if unicodedata.category(it)[0] != "M"))


@lru_cache(maxsize=_CACHED)
def phrase(text: str) -> Phrase:
    """A longer entry of the glossary goes before the words in it: a "list price" is not just a price."""
    words, entries = words_in(text), _glossary()[1]
    found: list[Word] = []
    while rest := words[len(found) :]:
        lengths = range(min(len(rest), _LONGEST_PHRASE), 1, -1)
        length = next((it for it in lengths if "".join(rest[:it]) in entries), 1)
        meanings = _meanings(entry := "".join(rest[:length]))
        own = frozenset(it for it in meanings if it.replace("_", "").rstrip("s") == entry.rstrip("s"))
        found += (Word(it, meanings, own or meanings) for it in rest[:length])
    return tuple(it for it in found if it.meanings or it.text not in _JOINING)


@lru_cache(maxsize=_CACHED)
def _meanings(word: str) -> frozenset[str]:
    entries = _glossary()[1]
    if word in entries or len(word) > _LONGEST_WORD:
        return frozenset(entries.get(word, ()))
    if _UNSPACED.search(word):
        inside = _parts(word) & entries.keys()
        longest = (it for it in inside if not any(it in other for other in inside - {it}))
        return frozenset(meaning for it in longest for meaning in entries[it])
    return frozenset(next((entries[it] for it in _stems(word) if it in entries), ()))


def _stems(word: str) -> Iterator[str]:
    """The word with another ending, and then the last and the first part of a compound."""
    yield word.removesuffix("s")
    for stem in (word[:-cut] for cut in range(1, _ENDING + 1) if len(word) - cut >= _STEM):
        yield from (stem + ending for ending in ("", "a", "e", "а"))
    yield from (word[cut:] for cut in range(_ENDING, len(word) - _STEM + 1))
    yield from (word[:cut] for cut in range(len(word) - _ENDING, _STEM, -1))


@lru_cache(maxsize=_CACHED)
def kinds_of(word: Word) -> set[Kind]:
    return {_glossary()[0][it] for it in word.own}


def head_of(name: str) -> Word | None:
    """The word that tells the kind of value: `url` in `author_url`, and `price` in `price_per_room`."""
    words = words_in(name)
    before = words[: next((at for at, it in enumerate(words) if at and it in _JOINING), None)]
    known = [it for it in phrase(name) if it.meanings and len(it.text) > 1]
    return next(reversed([it for it in known if it.text in before] or known), None)


@lru_cache(maxsize=_CACHED)
def likeness(asked: Word, found: Word) -> float:
    """From 0 to 1, for the same word."""
    one, other = asked.text, found.text
    if one.isdigit() or other.isdigit():
        return float(one == other)
    if _INFLECTION.sub("", one) == _INFLECTION.sub("", other):
        return 1.0 if asked.meanings & found.meanings or not (asked.meanings and found.meanings) else 0.6
    shared = (asked.meanings & found.meanings) - _SORTS
    if asked.own & shared:
        return 0.85 if asked.own & found.own & shared else 0.6
    short, long = sorted((one.translate(_SOUNDS), other.translate(_SOUNDS)), key=len)
    start = next((at for at, it in enumerate(short) if it != long[at]), len(short))
    if (start > _STEM and start >= len(short) - _ENDING) or (len(short) >= _STEM and short in long):
        return 0.6
    return 0.35 if shared else 0.25 * (start == len(short) >= _ENDING)
