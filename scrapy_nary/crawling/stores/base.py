"""What a crawl keeps about its tasks. A plain run, a resumable one and a shared one differ only here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.tasks import LogLine, Lost, Problem, Task

Place = TypeVar("Place")

SENT = "sent:"  # Starts the key of a claim that an order has left. A retry is meant to send it again.
STREAM = "stdout:"  # The name under which a job knows the rows that it has printed.


@dataclass(slots=True)
class TaskResult:
    """All that one task gave. It is stored whole or not at all.

    `counts` are added to the stats under ``nary/``. `began` and `failed_keys` are `once` keys:
    those that the task opened, and those that must not count as finished, since a page or a row was lost.
    `kept_rows` are for the feeds that lack them when the job is resumed.
    """

    tasks: list[Task] = field(default_factory=list)
    losses: list[Lost] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    began: list[str] = field(default_factory=list)
    failed_keys: list[str] = field(default_factory=list)
    kept_rows: list[str] = field(default_factory=list)

    def add_loss(self, loss: Lost) -> None:
        self.losses.append(loss)
        self.failed_keys += loss.once
        self.counts["lost/expected" if loss.expected else "lost"] += 1

    def once_changes(self, finished: Task | None) -> Counter[str]:
        """How the number of open tasks changes for each `once` key that this result touches."""
        changes = Counter(dict.fromkeys(self.began, 0))
        for task in self.tasks:
            changes.update(task.once)
        changes.subtract(finished.once if finished else ())
        return changes


@dataclass(frozen=True, slots=True)
class CrawlStart:
    """How a crawl starts, if its store does not hold it yet. `identity` tells it from other crawls."""

    identity: str
    started: datetime
    result: TaskResult
    claims: Sequence[tuple[str, str]] = ()


class FeedSpan(NamedTuple):
    """A feed holds finished tasks' rows up to `size`. A task that was cut short may have got to `reach`."""

    size: int
    reach: int


class FeedProgress(NamedTuple):
    """How many of the job's rows a feed holds, and a digest of the options that it was written with."""

    rows: int
    options: str | None


class ActiveTasks(Generic[Place]):
    """The tasks that are out of a store, and the place of each in it."""

    def __init__(self) -> None:
        self._tasks: dict[int, tuple[Task, Place]] = {}

    def add(self, text: str, place: Place) -> Task:
        task = Task.from_json(text)
        self._tasks[id(task)] = task, place
        return task

    def pop(self, task: Task) -> Place:
        return self._tasks.pop(id(task))[1]

    def places(self) -> list[Place]:
        return [place for _, place in self._tasks.values()]


class Store(Memory, Protocol):
    """A queue that forgets a task only when it is finished, and the interpreter's `Memory`."""

    started: datetime
    note: LogLine | None = None  # What the user should know about the crawl that was found here.
    is_lasting: bool = False  # A later run can go on from it.
    is_shared: bool = False  # Other workers use it at the same time.

    def guard(self) -> AbstractContextManager[Any]:
        """Turn the errors of the database into an OutputError."""

    def take(self, count: int) -> list[Task]:
        """Up to `count` tasks that nobody is working on: the highest priority first, then the oldest."""

    def give_back(self, task: Task) -> None:
        """Put a task that was taken, and cannot start yet, back in its place."""

    def finish(self, task: Task, result: TaskResult) -> list[str]:
        """Replace a task with its result, and give the `once` keys that this finished."""

    def has_tasks(self) -> bool:
        """Whether any task is unfinished, whoever has taken it."""

    def claim_now(self, key: str, owner: str) -> None:
        """A claim that outlives a kill, even if its task is never finished."""
        self.claim(key, owner)

    def claims(self) -> Iterable[tuple[str, str]]: ...

    def finished_keys(self) -> Iterable[str]: ...

    def counts(self) -> Counter[str]: ...

    def problems(self) -> list[Problem]:
        """The first problem of each cause and place."""

    def losses(self) -> Iterator[Lost]: ...

    def spans(self, *feeds: Path) -> dict[Path, FeedSpan]:
        """The files that this crawl has written to before, among `feeds` or not."""

    def span(self, feed: str | Path) -> FeedSpan | None:
        return self.spans(path := Path(feed).resolve()).get(path)

    def close(self) -> None:
        """Give back the tasks that were taken and not finished."""

    def reserve(self, feed: Path, span: FeedSpan) -> None:
        """Note a write that is about to be made. The next `finish` confirms it."""
        return

    def progress(self, feed: Path | str) -> FeedProgress | None:
        """None if the job has not written this file, stream or URI."""
        return None

    def keep_in_step(self, feed: Path | str, options: str) -> None:
        """Note that a feed holds all the job's rows, and that this run adds the next ones to it."""
        return

    def last_rows(self, count: int) -> Iterable[str] | None:
        """The job's latest rows, oldest first. None if it has not kept so many."""
        return None if count else ()

    def kept_rows(self) -> Iterable[tuple[str, str]]:
        """All of them, each after the id of its task."""
        return ()

    def keep_alive(self) -> None:
        """Called several times a second, to show that the tasks taken are still being worked on."""
        return


def loss_to_data(loss: Lost) -> dict[str, Any]:
    task = loss.task and loss.task.to_json()
    return {"url": loss.url, "cause": loss.cause, "expected": loss.expected, "once": loss.once, "task": task}


def loss_from_data(data: dict[str, Any]) -> Lost:
    task = Task.from_json(data["task"]) if data["task"] else None
    return Lost(str(data["url"]), str(data["cause"]), task, tuple(data["once"]), bool(data["expected"]))
