"""What the interpreter gives to the crawler: further tasks, rows, and things to report."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scrapy_nary.model import Wrapper
    from scrapy_nary.page.document import Document

State = Mapping[str, Any]  # What a step keeps in its task, as plain data.
Pairs = tuple[tuple[str, str], ...]

SCROLL_TO_END = -1  # A request's `scroll`, where the flow names no number.
NO_FURTHER_PAGE = 416  # The status of the reply to a request whose last click has no page to lead to.


@dataclass(frozen=True, slots=True)
class TaskRequest:
    """A request as it waits in a queue: marks stand where secrets go, and the body is not encoded yet."""

    url: str
    method: str = "GET"
    headers: Pairs = ()
    fields: Pairs = ()
    body: str | None = None
    content_type: str | None = None
    encoding: str = "utf-8"
    referer: str | None = None
    render: bool = False
    wait_for: str | None = None
    scroll: int = 0
    is_file: bool = False
    click: str | None = None
    clicks: int = 0

    @property
    def is_safe(self) -> bool:
        """Whether HTTP promises that it changes nothing."""
        return self.method in ("GET", "HEAD")


@dataclass(frozen=True, slots=True)
class Outgoing:
    """A request as it goes on the wire. It holds secrets, so it is never stored or logged."""

    url: str = field(repr=False)
    method: str
    headers: Pairs = field(repr=False)
    body: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Task:
    """A piece of a crawl, as plain data. It is done when its rows are written and its tasks are stored.

    Running a task again on the same response gives tasks with the same ids. A task with no `request`
    needs no download: it starts the flow, or goes on with a long loop. Memory stays flat if the
    task of the highest `priority` always runs first. `once` holds the keys that wait for this task.
    """

    id: str
    step: int
    request: TaskRequest | None = None
    priority: int = 0
    once: tuple[str, ...] = ()
    variables: Mapping[str, Any] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> str:
        """One line of ASCII."""
        request = self.request and request_to_data(self.request)
        return encode([self.id, self.step, request, self.priority, self.once, self.variables, self.state])

    @classmethod
    def from_json(cls, text: str | bytes) -> "Task":
        """The reverse of `to_json`. Raises ValueError for any other text."""
        try:
            identity, step, request, priority, once, variables, state = decode(text)
            request = request and request_from_data(request)
            return cls(identity, int(step), request, int(priority), tuple(once), dict(variables), dict(state))
        except (TypeError, AttributeError, ArithmeticError) as error:
            raise ValueError(f"not a task: {error}") from error


@dataclass(frozen=True, slots=True)
class OutputRow:
    """One item, with every column of the flow, in order.

    A value is None, str, bool, int, Decimal, date, datetime, or a list or dict of values.
    """

    values: dict[str, Any]


@dataclass(frozen=True, slots=True)
class LogLine:
    """A line for the log, at one of `logging`'s levels."""

    level: int
    message: str


@dataclass(frozen=True, slots=True)
class Count:
    """Add one to the stat ``nary/NAME``."""

    name: str


@dataclass(frozen=True, slots=True)
class Problem:
    """Something for the summary. It may recur: one example for each `cause` and `place` is enough.

    `cause` is a part of a stats key, `place` is ``file:line``, and `fails` asks for exit status 1.
    """

    cause: str
    place: str
    message: str
    fails: bool = True


@dataclass(frozen=True, slots=True)
class Lost:
    """A page that failed or was refused. The `once` keys above it must stay unfinished.

    `task` would try it again, where that could help. An `expected` loss leaves the exit status alone.
    """

    url: str
    cause: str
    task: Task | None
    once: tuple[str, ...] = ()
    expected: bool = False


@dataclass(frozen=True, slots=True)
class Began:
    """Work on a `once` key has begun.

    The key is finished when the task that gave this event and every task with the key in its
    `once` are done, unless a `Lost` named it.
    """

    key: str


@dataclass(frozen=True, slots=True)
class Unfinished:
    """These `once` keys must be tried again by a later run, though no page is known to be lost."""

    keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Extracted:
    """The rows that a wrapper found on a page that was accepted, for whoever watches for drift."""

    wrapper: "Wrapper"
    document: "Document"
    rows: list[dict[str, Any]]


Event = Task | OutputRow | LogLine | Count | Problem | Lost | Began | Unfinished | Extracted


def digest(*parts: object) -> str:
    """A short name for plain data that is the same in every process."""
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


_REQUEST_DEFAULTS = {name: getattr(TaskRequest(""), name) for name in TaskRequest.__dataclass_fields__}


def request_to_data(request: TaskRequest) -> dict[str, Any]:
    return {
        name: value for name, usual in _REQUEST_DEFAULTS.items() if (value := getattr(request, name)) != usual
    }


def request_from_data(data: Mapping[str, Any]) -> TaskRequest:
    pairs = {name: tuple(map(tuple, data[name])) for name in ("headers", "fields") if name in data}
    return TaskRequest(**{**data, **pairs})


# JSON has no dates or exact decimals. No key of a page's JSON starts with NUL: `read_json` sees to that.
_READERS: dict[str, Any] = {
    "\0Decimal": Decimal,
    "\0date": date.fromisoformat,
    "\0datetime": datetime.fromisoformat,
}


def _tag(value: object) -> dict[str, str] | str:
    key = f"\0{type(value).__name__}"
    return {key: str(value)} if key in _READERS else str(value)


def _untag(data: dict[str, Any]) -> Any:
    if len(data) == 1:
        [(key, text)] = data.items()
        if key in _READERS:
            return _READERS[key](text)
    return data


_ENCODER = json.JSONEncoder(separators=(",", ":"), default=_tag)


def encode(data: object) -> str:
    """JSON that keeps decimals and dates. A value of any other unknown type becomes its text."""
    return _ENCODER.encode(data)


def decode(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_untag)
