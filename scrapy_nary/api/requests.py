"""What a request for JSON says: its place in a list, its tokens, and whether it only reads."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from scrapy_nary.discovery.meanings.glossary import words_in
from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.steps.statements import CURSOR, plain_name
from scrapy_nary.flow.tasks import TaskRequest
from scrapy_nary.flow.web.requests import parameters, with_parameter
from scrapy_nary.flow.web.secrets import Secrets

# Names of parameters, as `plain_name` gives them.
PAGE = re.compile(r"(?:current)?(?:page|pagina|seite)(?:no|nr|num|number|index)?|paged|p|pg")
OFFSET = re.compile(r"(?:page|result)?offset|skip|start(?:at|index|row)?|from")
SIZE = re.compile(r"\w*(?:limit|perpage|size|maxresults)|count|rows|first|take|top|length|n")

_SECRET = re.compile(
    r"authorization|secret|passw|[cx]srf|(?:api|app|access|auth|client|private)(?:key|token)"
)
_MAY_BE_SECRET = re.compile(
    r"auth(?!or)|token|session|nonce|jwt|^(?:\w*subscription)?key$|^appid$|^sid$|sig(?:nature)?$"
)
_SHORTEST_TOKEN = 8
_RANDOM = re.compile(r"(?=.*\d\D+\d\D+\d)(?=.*[A-Za-z])[\w.~+/=-]{16,}")
_NO_SECRET = re.compile(r"\w*(?:id|hash)")
_ACTIONS = set(
    "ack add book buy cancel checkout claim consume create delete dequeue insert like login logout mark "
    "mutation pay pop refresh register remove reserve reset save send set submit subscribe toggle track "
    "update upload vote".split()
)
_READING = {"search", "query", "queries", "list", "filter", "find", "browse", "get"}
_COMMANDS = re.compile(r"action|operation(?:name)?|op|cmd|command|method|do")


def is_paging(name: str) -> bool:
    return any(it.fullmatch(plain_name(name)) for it in (PAGE, OFFSET, CURSOR))


def with_value(request: TaskRequest, name: str, value: Any) -> TaskRequest:
    return with_parameter(request, name, value, Secrets((), ""))


def later_place(request: TaskRequest) -> str | None:
    """The parameter by which it asks for another page than the first. A date is a search's."""
    for name, value in parameters(request).items():
        if is_paging(name) and not re.fullmatch(r"[01*]?|null|\d{4}-\d\d.*", as_text(value)):
            return f"{name}={value}"
    return None


def is_credential(name: str, value: str) -> bool:
    """A short ``key`` or ``session`` may be what a list is sorted or searched by."""
    is_long = len(value) >= _SHORTEST_TOKEN and not is_paging(name)
    return bool(
        (value and _SECRET.search(plain_name(name))) or (is_long and _MAY_BE_SECRET.search(plain_name(name)))
    )


def is_token(name: str, value: str) -> bool:
    """By its name, or by looking random."""
    is_random = _RANDOM.fullmatch(value) and not _NO_SECRET.fullmatch(plain_name(name))
    return not is_paging(name) and bool(is_random or is_credential(name, value))


def tokens_in(request: TaskRequest, test: Callable[[str, str], bool] = is_token) -> set[str]:
    """A header's scheme, such as Bearer, is no part of its token."""
    pairs = [
        *((name, value.rpartition(" ")[2]) for name, value in request.headers),
        *parameters(request).items(),
        *(("", unquote(it)) for it in urlsplit(request.url).path.split("/")),
    ]
    return {value for name, value in pairs if isinstance(value, str) and test(name, value)}


def only_reads(request: TaskRequest) -> bool:
    """A POST must show it: as a GraphQL query, by a word such as `search`, or by a page or a size."""
    given = parameters(request)
    commands = (str(it) for name, it in given.items() if _COMMANDS.fullmatch(plain_name(name)))
    words = {*words_in(" ".join([*urlsplit(request.url).path.split("/")[-2:], *commands]))}
    if request.method != "POST":
        return request.method == "GET" and words.isdisjoint(_ACTIONS - {"book", "track", "set"})
    if "{" in (query := str(given.get("query", ""))) and not re.match(r'\s*\{\s*"', query):
        return not re.search(r"(?:^|\})\s*(?:mutation|subscription)\b", query, re.MULTILINE)
    flags = {word for name, it in given.items() if it not in (None, False, "") for word in words_in(name)[:1]}
    is_paged = any(is_paging(it) or SIZE.fullmatch(plain_name(it)) for it in given)
    return "next" not in words and _ACTIONS.isdisjoint(words | flags) and (is_paged or bool(words & _READING))
