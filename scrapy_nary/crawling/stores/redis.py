"""The store that several workers share, in Redis.

Tasks are kept as JSON under a lease: they go back in the queue if their worker falls silent.
scrapy-redis's queue would forget a request as soon as a worker took it.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from datetime import datetime
from functools import cache
from itertools import count
from logging import INFO, WARNING
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from redis import Redis, RedisError
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from scrapy_nary.crawling.settings import positive_number
from scrapy_nary.crawling.stores import redis_scripts
from scrapy_nary.crawling.stores.base import (
    ActiveTasks,
    CrawlStart,
    FeedSpan,
    Store,
    TaskResult,
    loss_from_data,
    loss_to_data,
)
from scrapy_nary.errors import FlowError, OutputError
from scrapy_nary.flow.tasks import LogLine, Lost, Problem, Task

Found = TypeVar("Found")

LEASE_SECONDS = 15
_LOSSES_AT_ONCE = 1000
_RENEWALS_PER_LEASE = 5
_CLIENT_DEFAULTS = {
    "socket_timeout": 30,
    "socket_connect_timeout": 30,
    "retry_on_timeout": True,
}


class RedisStore(Store):
    is_lasting = is_shared = True

    def __init__(self, settings: BaseSettings, name: str, start: CrawlStart) -> None:
        self._lease_seconds = positive_number(settings, "NARY_REDIS_LEASE_SECONDS", float) or LEASE_SECONDS
        self._renewed = time.monotonic()
        self._active = ActiveTasks[str]()
        self._worker, self._changes = uuid4().hex, 0
        self._name = f"nary:{name}"
        self._prefix = f"{self._name}:{start.started.isoformat()}:"
        self._connect(settings)
        with self.guard():
            self._join(start)

    def _connect(self, settings: BaseSettings) -> None:
        url = settings["NARY_REDIS_URL"]
        options: Any = (
            _CLIENT_DEFAULTS | settings.getdict("REDIS_PARAMS") | {"decode_responses": True, "url": url}
        )
        client_class = load_object(options.pop("redis_cls", Redis))
        try:
            self._redis = client_class.from_url(**options)
        except ValueError:  # Its text may quote a part of the password.
            raise FlowError("NARY_REDIS_URL is not a URL such as redis://:password@host:6379/0") from None
        self._address = urlsplit(url).netloc.rpartition("@")[2] or urlsplit(url).path
        self._script = cache(
            lambda body: self._redis.register_script(redis_scripts.COMMON + redis_scripts.CHECKED % body)
        )

    def _join(self, start: CrawlStart) -> None:
        first = _as_json(start.result, None)
        arguments = start.identity, start.started.isoformat(), first, json.dumps(start.claims)
        prefix, identity, started, age, was_lost = self._redis.eval(
            redis_scripts.COMMON + redis_scripts.JOIN, 1, self._name, self._prefix, *arguments
        )
        if identity != start.identity:
            raise FlowError(
                f"Redis at {self._address} holds an unfinished crawl of this flow ({self._name}), but the "
                "flow or a file that it reads has changed since; undo the change, or start another crawl "
                "with -s NARY_REDIS_JOB=NAME"
            )
        is_new, self._prefix = prefix == self._prefix, prefix
        self.started = datetime.fromisoformat(started)
        self._began_here = time.time() - float(age)
        if was_lost:
            self.note = LogLine(WARNING, "Redis has lost data of the last crawl, so this one starts again")
        elif not self.has_tasks():
            advice = f"to run it again, wait {redis_scripts.LATE_SECONDS} s or add -s NARY_REDIS_JOB=NAME"
            self.note = LogLine(WARNING, f"This crawl was complete already; {advice}")
        elif not is_new:
            self.note = LogLine(INFO, f"Joining the crawl that began at {self.started:%Y-%m-%d %H:%M:%S %Z}")

    def _call(self, script: str, *arguments: str | float) -> Any:
        self._changes, result = self._script(script)(
            [self._name], [self._prefix, *arguments, self._worker, self._changes]
        )
        return result

    def _checked(self, found: Iterable[Found]) -> Iterator[Found]:
        """What was read outside a script counts only if the crawl is still whole afterwards."""
        yield from found
        self.has_tasks()

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            if redis_scripts.DATA_LOST in str(error):
                raise OutputError(
                    f"Redis at {self._address} has lost data of this crawl, as after a restart, a flush or "
                    "an eviction, so rows may be missing; the same command starts the crawl again"
                ) from error
            raise OutputError(f"Redis at {self._address} cannot be used: {error}") from error

    def take(self, count: int) -> list[Task]:
        tasks = []
        for number, text in self._call(redis_scripts.TAKE, count, self._lease_seconds):
            if number in self._active.places():  # Our own lease ran out while we were busy.
                continue
            try:
                tasks.append(self._active.add(text, number))
            except ValueError as error:
                raise RedisError(f"{self._prefix}tasks holds something that is not a task") from error
        return tasks

    def give_back(self, task: Task) -> None:
        self._call(redis_scripts.GIVE_BACK, self._active.pop(task), task.priority)

    def finish(self, task: Task, result: TaskResult) -> list[str]:
        return self._call(redis_scripts.FINISH, self._active.pop(task), _as_json(result, task))

    def keep_alive(self) -> None:
        if time.monotonic() - self._renewed > self._lease_seconds / _RENEWALS_PER_LEASE:
            self._renewed = time.monotonic()
            self._call(redis_scripts.LEASE, self._lease_seconds, *self._active.places())

    def has_tasks(self) -> bool:
        return bool(self._call(redis_scripts.HAS_TASKS))

    def claim(self, key: str, owner: str) -> bool:
        return self._call(redis_scripts.CLAIM, key, owner) == owner

    def owner(self, key: str) -> str | None:
        return self._call(redis_scripts.OWNER, key)

    def claims(self) -> Iterable[tuple[str, str]]:
        return self._checked(self._redis.hscan_iter(f"{self._prefix}claims", count=1000))

    def finished_keys(self) -> Iterable[str]:
        failed_keys = self._redis.smembers(f"{self._prefix}spoilt")
        open_tasks = self._checked(self._redis.hscan_iter(f"{self._prefix}once", count=1000))
        return (key for key, number in open_tasks if number == "0" and key not in failed_keys)

    def counts(self) -> Counter[str]:
        counts = self._checked(self._redis.hgetall(f"{self._prefix}counts").items())
        return Counter({name: int(it) for name, it in counts})

    def problems(self) -> list[Problem]:
        texts = self._checked(self._redis.hvals(f"{self._prefix}problems"))
        return [Problem(*json.loads(text)) for text in sorted(texts)]

    def losses(self) -> Iterator[Lost]:
        for first in count(0, _LOSSES_AT_ONCE):
            texts = self._redis.lrange(f"{self._prefix}losses", first, first + _LOSSES_AT_ONCE - 1)
            yield from (loss_from_data(json.loads(text)) for text in self._checked(texts))
            if not texts:
                return

    def spans(self, *feeds: Path) -> dict[Path, FeedSpan]:
        """A worker has no lasting name, so a feed is this crawl's if it was written since the crawl began."""
        recent = [it for it in feeds if it.is_file() and it.stat().st_mtime >= self._began_here]
        return {it: FeedSpan(it.stat().st_size, it.stat().st_size) for it in recent}

    def close(self) -> None:
        if self._active.places():
            self._call(redis_scripts.LEASE, 0, *self._active.places())
        self._redis.close()


def _as_json(result: TaskResult, finished: Task | None) -> str:
    return json.dumps(
        {
            "tasks": [(task.priority, task.to_json()) for task in result.tasks],
            "counts": result.counts,
            "problems": {f"{it.cause} {it.place}": json.dumps(astuple(it)) for it in result.problems},
            "losses": [json.dumps(loss_to_data(loss)) for loss in result.losses],
            "failed_keys": result.failed_keys,
            "once": result.once_changes(finished),
        }
    )
