"""Secrets by name. A mark stands for each one everywhere but on the wire.

A mark is ``~name~codes~seal~``, which no URL or body needs to escape. The codes say how to spell the
secret when it is filled in. The seal differs from run to run, so a page cannot write a mark itself.
A code that starts with "e" is an echo: a page repeated the secret, and it is hidden only while stored.
"""

import html
import json
import re
from array import array
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, product
from typing import Any
from urllib.parse import quote, quote_plus, unquote
from xml.sax.saxutils import escape

from w3lib.url import safe_url_string

from scrapy_nary.excerpts import REDACTORS, redacted
from scrapy_nary.flow.tasks import digest
from scrapy_nary.page.urls import resolve

MASK = "***"

_MARK = r"~[\w.-]*~(?P<codes>[a-z]*)~(?P<seal>[0-9a-f]{16})~"
_MARKS = re.compile(_MARK, re.ASCII)
_URL = re.compile(
    r"(?P<scheme>https?://)(?:(?P<user>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.IGNORECASE | re.DOTALL
)
# A password may hold a "/" that was not escaped. Digits in its place are a port.
_PASSWORD = re.compile(r"(://[^/?#@:\[\s]*:)(?:[^/?#\s'\"]+|(?!\d+\b)[^@\s'\"]+)@")
# One character, as a URL, HTML, JSON, JavaScript or Python writes it.
_ESCAPE = re.compile(
    r"%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f])+|&#x[0-9a-f]{1,8};?|&#\d{1,8};?|&\w+;"
    r"|\\(?:ud[89ab][0-9a-f]{2}\\)?(?:u[0-9a-f]{4}|x[0-9a-f]{2})|\\\W",
    re.IGNORECASE,
)
_MOST_ESCAPINGS = 4
_SHORT = 6  # Shorter text turns up by chance, so it counts only as a whole word.
_LONG = 12  # Longer text does not, so it is hidden even in `page.url` and in rows.


def _as_in_url(text: str, _encoding: str) -> str:
    with suppress(ValueError):
        return safe_url_string(f"x:?{text}").partition("?")[2]
    return text


SPELLINGS: dict[str, Callable[[str, str], str]] = {
    "q": lambda text, encoding: quote(text, "", encoding, "xmlcharrefreplace"),
    "f": lambda text, encoding: quote_plus(text, "*", encoding, "xmlcharrefreplace").replace("~", "%7E"),
    "y": lambda text, encoding: quote_plus(text, "", encoding, "xmlcharrefreplace"),
    "j": lambda text, _: json.dumps(text)[1:-1],
    "x": lambda text, _: escape(text, {'"': "&quot;", "'": "&apos;"}),
    "u": _as_in_url,
    "b": lambda text, encoding: resolve(None, f"http://x/?{text}", encoding).removeprefix("http://x/?"),
    "p": lambda text, _: resolve(None, f"http://x/{text}").removeprefix("http://x/"),
    "s": lambda text, encoding: quote(text, "/", encoding, "xmlcharrefreplace"),
    "l": lambda text, _: re.sub("%[0-9A-F]{2}", lambda match: match[0].lower(), text),
    "r": lambda text, _: repr(text)[1:-1],
    "v": lambda text, _: repr(f'"{text}')[2:-1],  # As `repr` has it in a text with both kinds of quote.
    "k": lambda text, _: json.dumps(text, ensure_ascii=False)[1:-1],
    "h": lambda text, _: json.dumps(text)[1:-1].replace("/", "\\/"),  # As PHP writes JSON.
    "z": lambda text, encoding: quote(text, "!'()*", encoding, "xmlcharrefreplace"),  # encodeURIComponent
    "c": lambda text, _: text.replace(";", "%3B"),
    "n": lambda text, _: resolve(None, text),
    "t": lambda text, _: parts["rest"] if (parts := _URL.match(text)) else text,
    "a": lambda text, _: (parts["user"] or "") if (parts := _URL.match(text)) else "",
    "e": lambda text, _: text,
}
_ECHOES = ("", *"q f y j x u s b p ql fl r v k h z c t tu a nt na".split())
# Text is escaped again by whatever holds it, as a return address is, or JSON in a message.
_WRAPPINGS, _MOST_WRAPPINGS = "qfyszljkhrvx", 2


class Secrets:
    def __init__(self, names: Iterable[str], salt: str) -> None:
        self._seals = {name: digest(salt, name)[:16] for name in names}
        self._names = {seal: name for name, seal in self._seals.items()}
        self._values: dict[str, str] = {}
        self._echoes: dict[str, tuple[str, str]] = {}
        self._hidden: set[str] = set()
        self._find_echoes = self._find_hidden = _MARKS

    def __bool__(self) -> bool:
        return bool(self._seals)

    def set(self, name: str, value: str, *, changes: bool = False) -> None:
        """Where a secret `changes`, its echoes change with it, so they must be beyond doubt."""
        self._values[name] = value
        if len(value) >= (_SHORT if changes else 3):
            for spelt, codes in _spellings(value).items():
                self._echoes.setdefault(spelt, (name, codes))
            self._find_echoes = _finder(self._echoes)
        self.hide(value)

    def hide(self, *values: str) -> None:
        """Keep them out of whatever `redact` sees, from now on."""
        self._hide({spelt for it in values for spelt in (*_spellings(it), *_recodings(it))})

    def hide_those_of(self, other: "Secrets") -> None:
        self._hide(other._hidden)

    def _hide(self, spellings: Iterable[str]) -> None:
        if not self._hidden.issuperset(spellings):
            self._hidden.update(spellings)
            self._find_hidden = _finder(self._hidden)
            REDACTORS.add(self)

    def mark(self, name: str, codes: str = "") -> str:
        return f"~{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}~{codes}~{self._seals[name]}~"

    def starts(self, text: str) -> bool:
        """Whether `text` starts with a secret."""
        return bool((match := _MARKS.match(text)) and match["seal"] in self._names)

    def escape(self, text: str, code: str, encoding: str = "utf-8") -> str:
        """Spell `text` by one of `SPELLINGS`. The secrets in it will be spelt so when they are filled in."""
        spell, parts, end = SPELLINGS[code], [], 0
        for match in _MARKS.finditer(text) if "~" in text else ():
            if name := self._names.get(match["seal"]):
                parts += [spell(text[end : match.start()], encoding), self.mark(name, match["codes"] + code)]
                end = match.end()
        return "".join(parts) + spell(text[end:], encoding)

    def reveal(self, text: str, encoding: str = "utf-8") -> str:
        def fill(name: str, codes: str, _mark: str) -> str:
            spelt = _spell(self._values.get(name, ""), codes, "utf-8" if codes[:1] == "e" else encoding)
            if spelt and encoding != "utf-8":
                self._hide([spelt])
            return spelt

        return self._each_mark(text, fill)

    def mask(self, text: str, mask: str = MASK) -> str:
        """Blank the marks, and nothing else."""
        return self._each_mark(text, lambda *_: mask)

    def mask_cell(self, text: str) -> str:
        """Blank the marks, and the echoes that are beyond doubt."""
        text = self.mask(self.conceal_url(text, ""))
        if not _ESCAPE.search(text):
            return text
        host = url.end("host") if (url := _URL.match(text)) else 0
        found = _spans(self._find_echoes, text, _LONG)
        return _blanked(text, (span for span in found if span[0] >= host), MASK)

    def redact(self, text: str, mask: str = MASK) -> str:
        """Blank the marks, every secret in every spelling, and the password of any URL."""
        if self._seals or self._hidden:
            text = _blanked(text, _spans(self._find_hidden, text), mask)
        return _PASSWORD.sub(rf"\g<1>{mask}@", text) if "@" in text else text

    def redact_page(self, text: str) -> str:
        """For a page that rules are learnt from. A short secret may be a word of its links and classes."""
        return _blanked(text, _spans(self._find_hidden, text, _SHORT), MASK) if self._hidden else text

    def is_in(self, text: str) -> bool:
        return self.redact(text) != text

    def nameless(self, text: str) -> str:
        """Text that can be kept from run to run: it has no secret, and no seal, but stays distinct."""
        plain = self.mask(text)
        return plain if self.conceal(plain) == plain else digest(plain)

    def conceal(self, text: str) -> str:
        """Put marks for the echoes in text that is about to be stored."""
        return self._mark_echoes(text, self._echo_mark)

    def restore(self, text: str) -> str:
        """The reverse of `conceal`."""
        return self._each_mark(
            text, lambda _name, codes, mark: self.reveal(mark) if codes[:1] == "e" else mark
        )

    def conceal_url(self, url: str, requested: str) -> str:
        """A response's URL with marks for its secrets, so that it can be shown and also requested again.

        A short secret may be in it by chance, unless it is a parameter's whole value or was `requested`.
        """

        def hide(match: re.Match[str]) -> str:
            if match["seal"]:
                return match[0]
            name, codes = self._echoes[match[0]]
            edges = (
                match.string[match.start() - 1 : match.start()] + match.string[match.end() : match.end() + 1]
            )
            is_value = edges in ("=", "=&", "=#") and match.start() > 0
            meant = is_value or self._seals[name] in requested or len(match[0]) >= _LONG
            return self.mark(name, codes) if meant else match[0]

        return self._mark_echoes(url, hide)

    def _mark_echoes(self, text: str, mark: Callable[[re.Match[str]], str]) -> str:
        """A URL keeps its scheme and host, by which it is checked and queued."""
        if (url := _URL.match(text)) is None:
            return self._find_echoes.sub(mark, text)
        user = "" if url["user"] is None else f"{self._find_echoes.sub(mark, url['user'])}@"
        return url["scheme"] + user + url["host"] + self._find_echoes.sub(mark, url["rest"])

    def _echo_mark(self, match: re.Match[str]) -> str:
        if match["seal"]:
            return match[0]
        name, codes = self._echoes[match[0]]
        return self.mark(name, f"e{codes}")

    def _each_mark(self, text: str, change: Callable[[str, str, str], str]) -> str:
        def replace(match: re.Match[str]) -> str:
            name = self._names.get(match["seal"])
            return match[0] if name is None else change(name, match["codes"], match[0])

        return _MARKS.sub(replace, text) if "~" in text else text


def redact_all(text: str) -> str:
    """Blank the secrets of any flow that is running, and the password of any URL."""
    return _PASSWORD.sub(rf"\g<1>{MASK}@", redacted(text))


def without_credentials(uri: str) -> str:
    return re.sub(r"(?<=://)(?:[^/]*:.*@(?=[^@]*/)|[^/]*@)", "", uri, count=1)


def has_mark(text: str) -> bool:
    """Whether a queued text holds a secret."""
    return "~" in text and _MARKS.search(text) is not None


def seals_in(text: str) -> set[str]:
    """One for each secret that a queued text holds."""
    return {match["seal"] for match in _MARKS.finditer(text)}


def each_text(value: Any, change: Callable[[str], str], with_keys: bool = False) -> Any:
    """A copy of plain data, with every string changed. A page's JSON may repeat a secret in a key too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {
            change(key) if with_keys else key: each_text(member, change, with_keys)
            for key, member in value.items()
        }
    if isinstance(value, list | tuple):
        return type(value)([each_text(member, change, with_keys) for member in value])
    return value


def _spell(value: str, codes: str, encoding: str = "utf-8") -> str:
    for code in codes:
        value = SPELLINGS[code](value, encoding)
    return value


@lru_cache(maxsize=64)
def _spellings(value: str) -> dict[str, str]:
    """Each way in which `value` may turn up, with the simplest codes that give it."""
    found: dict[str, str] = {}
    for codes in _ECHOES:
        found.setdefault(_spell(value, codes), codes)
    for _ in range(_MOST_WRAPPINGS):
        for (spelt, codes), code in product(list(found.items()), _WRAPPINGS):
            found.setdefault(_spell(spelt, code), codes + code)
    return {spelt: codes for spelt, codes in found.items() if spelt and len(spelt) >= min(len(value), _SHORT)}


def _recodings(value: str) -> Iterator[str]:
    """Forms that are never sent back: unescaped, in another case, and at each place in a Base64 text."""
    if len(value) >= _SHORT:
        yield from (_ESCAPE.sub(_unescaped, value), value.lower(), value.upper())
        for shift in range(3):
            data = bytes(shift) + value.encode(errors="replace")
            for letters in b"+/", b"-_":
                yield b64encode(data, letters).decode()[shift + bool(shift) : len(data) * 4 // 3]


def _unescaped(match: re.Match[str]) -> str:
    if match[0][0] != "\\":
        return unquote(match[0]) if match[0][0] == "%" else html.unescape(match[0])
    digits = re.sub(r"\\.", "", match[0])
    return bytes.fromhex(digits.zfill(4)).decode("utf-16-be", "replace") if digits else match[0][1]


def _spans(finder: re.Pattern[str], text: str, least: int = 0) -> Iterator[tuple[int, int]]:
    """Where `finder` matches, in the text or under its escapes, whichever characters have them."""
    places: Sequence[int] = range(len(text) + 1)
    for _ in range(_MOST_ESCAPINGS):
        yield from (
            (places[it.start()], places[it.end()]) for it in finder.finditer(text) if len(it[0]) >= least
        )
        parts, kept, done = [], array("I"), 0
        for match in _ESCAPE.finditer(text):
            parts += [text[done : match.start()], plain := _unescaped(match)]
            kept.extend(chain(places[done : match.start()], [places[match.start()]] * len(plain)))
            done = match.end()
        if not done:
            return
        text, places = "".join(parts) + text[done:], kept + array("I", places[done:])


def _blanked(text: str, spans: Iterable[tuple[int, int]], mask: str) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        parts += [text[done:start], mask] if start >= done else []
        done = max(done, end)
    return "".join(parts) + text[done:]


def _finder(spellings: Collection[str]) -> re.Pattern[str]:
    starts = re.escape("".join({text[0] for text in spellings}))  # So that most places cost one test.
    choices = [
        re.escape(text) if len(text) >= _SHORT else rf"(?<![^\W_]){re.escape(text)}(?![^\W_])"
        for text in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile(f"(?=[~{starts}])(?:{'|'.join([_MARK, *choices])})", re.ASCII)
