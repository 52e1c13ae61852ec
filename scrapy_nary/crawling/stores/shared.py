"""The store that several workers share, in Redis.

scrapy-redis gives the connection. Its queue forgets a request when it is popped, and pickles it, so
tasks are kept here as JSON under a lease: they go back in the queue if their worker falls silent.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from datetime import datetime
from itertools import count
from logging import INFO, WARNING
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from redis import RedisError
from scrapy.settings import BaseSettings, Settings
from scrapy_redis.connection import get_redis_from_settings

from scrapy_nary.crawling.settings import positive_number
from scrapy_nary.crawling.stores.base import (
    Beginning,
    Outcome,
    Span,
    Store,
    Taken,
    loss_from_data,
    loss_to_data,
)
from scrapy_nary.errors import FlowError, OutputError
from scrapy_nary.flow.tasks import Log, Lost, Problem, Task

LEASE_SECONDS = 15
# For this long after a crawl ends, a worker that starts is taken to be late for it, not the start of another.
LATE_SECONDS = 60
_RESULT_SECONDS = 3600
_LOSSES_AT_ONCE = 1000

# KEYS[1] names the current crawl. ARGV[1] starts the names of one crawl's keys.
_COMMON = f"""
local function key(name) return ARGV[1] .. name end
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local function expire(prefix)
  for name in string.gmatch('last tasks queue counts problems losses spoilt once claims', '%a+') do
    redis.call('EXPIRE', prefix .. name, {_RESULT_SECONDS})
  end
end

local function add(outcome)
  for _, task in ipairs(outcome.tasks) do
    local number = redis.call('INCR', key('last'))
    redis.call('HSET', key('tasks'), number, task[2])
    redis.call('ZADD', key('queue'), number - task[1] * 2^36, number)
  end
  for name, count in pairs(outcome.counts) do redis.call('HINCRBY', key('counts'), name, count) end
  for name, problem in pairs(outcome.problems) do redis.call('HSETNX', key('problems'), name, problem) end
  for _, loss in ipairs(outcome.losses) do redis.call('RPUSH', key('losses'), loss) end
  for _, once in ipairs(outcome.spoilt) do redis.call('SADD', key('spoilt'), once) end
  local finished = {{}}
  for once, change in pairs(outcome.once) do
    if redis.call('HINCRBY', key('once'), once, change) == 0
        and redis.call('SISMEMBER', key('spoilt'), once) == 0 then
      table.insert(finished, once)
    end
  end
  if redis.call('EXISTS', key('tasks')) == 0 then
    redis.call('EXPIRE', KEYS[1], {LATE_SECONDS})
    expire(ARGV[1])
  end
  return finished
end
"""
_JOIN = """
local identity, prefix = unpack(redis.call('HMGET', KEYS[1], 'identity', 'prefix'))
local function is_under_way()
  return redis.call('EXISTS', prefix .. 'tasks') == 1
    and redis.call('EXISTS', prefix .. 'counts', prefix .. 'leases') > 0
end
if not identity or (identity ~= ARGV[2] and not is_under_way()) then
  if identity then expire(prefix) end
  redis.call('DEL', KEYS[1])
  redis.call('HSET', KEYS[1], 'prefix', ARGV[1], 'identity', ARGV[2], 'started', ARGV[3], 'clock', now)
  for _, claim in ipairs(cjson.decode(ARGV[5])) do redis.call('HSET', key('claims'), claim[1], claim[2]) end
  add(cjson.decode(ARGV[4]))
end
local crawl = redis.call('HMGET', KEYS[1], 'prefix', 'identity', 'started', 'clock')
crawl[4] = tostring(now - crawl[4])
return crawl
"""
_TAKE = """
for _, number in ipairs(redis.call('ZRANGEBYSCORE', key('leases'), '-inf', now)) do
  redis.call('ZREM', key('leases'), number)
  redis.call('ZADD', key('queue'), '-inf', number)
end
local taken = {}
for _, number in ipairs(redis.call('ZRANGE', key('queue'), 0, ARGV[2] - 1)) do
  redis.call('ZREM', key('queue'), number)
  redis.call('ZADD', key('leases'), now + ARGV[3], number)
  table.insert(taken, {number, redis.call('HGET', key('tasks'), number)})
end
return taken
"""
_GIVE_BACK = """
if redis.call('ZREM', key('leases'), ARGV[2]) == 1 then
  redis.call('ZADD', key('queue'), ARGV[2] - ARGV[3] * 2^36, ARGV[2])
end
"""
_FINISH = """
if redis.call('HDEL', key('tasks'), ARGV[2]) == 0 then return {} end  -- Another worker got there first.
redis.call('ZREM', key('leases'), ARGV[2])
redis.call('ZREM', key('queue'), ARGV[2])
return add(cjson.decode(ARGV[3]))
"""
_LEASE = """
for index = 3, #ARGV do redis.call('ZADD', key('leases'), 'XX', now + ARGV[2], ARGV[index]) end
"""
_CLAIM = """
redis.call('HSETNX', key('claims'), ARGV[2], ARGV[3])
return redis.call('HGET', key('claims'), ARGV[2])
"""


class SharedStore(Store):
    is_lasting = is_shared = True

    def __init__(self, settings: BaseSettings, name: str, beginning: Beginning) -> None:
        self._lease_seconds = positive_number(settings, "NARY_REDIS_LEASE_SECONDS", float) or LEASE_SECONDS
        self._renewed = time.monotonic()
        self._taken = Taken[str]()
        self._name = f"nary:{name}"
        self._prefix = f"{self._name}:{beginning.started.isoformat()}:"
        self._connect(settings)
        with self.guard():
            self._join(beginning)

    def _connect(self, settings: BaseSettings) -> None:
        url = settings["NARY_REDIS_URL"]
        wanted = {"REDIS_URL": url, "REDIS_PARAMS": settings["REDIS_PARAMS"], "REDIS_DECODE_RESPONSES": True}
        try:
            self._redis = get_redis_from_settings(Settings(wanted))
        except ValueError:  # Its text may quote a part of the password.
            raise FlowError("NARY_REDIS_URL is not a URL such as redis://:password@host:6379/0") from None
        self._address = urlsplit(url).netloc.rpartition("@")[2] or urlsplit(url).path
        self._scripts = {
            script: self._redis.register_script(_COMMON + script)
            for script in (_JOIN, _TAKE, _GIVE_BACK, _FINISH, _LEASE, _CLAIM)
        }

    def _join(self, beginning: Beginning) -> None:
        first = _as_json(beginning.outcome, None)
        prefix, identity, started, age = self._call(
            _JOIN, beginning.identity, beginning.started.isoformat(), first, json.dumps(beginning.claims)
        )
        if identity != beginning.identity:
            raise FlowError(
                f"Redis at {self._address} holds an unfinished crawl of this flow ({self._name}), but the "
                "flow or a file that it reads has changed since; undo the change, or start another crawl "
                "with -s NARY_REDIS_JOB=NAME"
            )
        is_new, self._prefix = prefix == self._prefix, prefix
        self.started = datetime.fromisoformat(started)
        self._began_here = time.time() - float(age)
        if not self.has_tasks():
            advice = f"to run it again, wait {LATE_SECONDS} s or add -s NARY_REDIS_JOB=NAME"
            self.note = Log(WARNING, f"This crawl was complete already; {advice}")
        elif not is_new:
            self.note = Log(INFO, f"Joining the crawl that began at {self.started:%Y-%m-%d %H:%M:%S %Z}")

    def _call(self, script: str, *arguments: str | float) -> Any:
        return self._scripts[script]([self._name], [self._prefix, *arguments])

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            raise OutputError(f"Redis at {self._address} cannot be used: {error}") from error

    def take(self, count: int) -> list[Task]:
        tasks = []
        for number, text in self._call(_TAKE, count, self._lease_seconds):
            if number in self._taken.places():  # Our own lease ran out while we were busy.
                continue
            try:
                tasks.append(self._taken.add(text, number))
            except ValueError as error:
                raise RedisError(f"{self._prefix}tasks holds something that is not a task") from error
        return tasks

    def give_back(self, task: Task) -> None:
        self._call(_GIVE_BACK, self._taken.pop(task), task.priority)

    def finish(self, task: Task, outcome: Outcome) -> list[str]:
        return self._call(_FINISH, self._taken.pop(task), _as_json(outcome, task))

    def keep_alive(self) -> None:
        if time.monotonic() - self._renewed > self._lease_seconds / 5:
            self._renewed = time.monotonic()
            self._call(_LEASE, self._lease_seconds, *self._taken.places())

    def has_tasks(self) -> bool:
        return bool(self._redis.exists(f"{self._prefix}tasks"))

    def claim(self, key: str, owner: str) -> bool:
        return self._call(_CLAIM, key, owner) == owner

    def owner(self, key: str) -> str | None:
        return self._redis.hget(f"{self._prefix}claims", key)

    def claims(self) -> Iterable[tuple[str, str]]:
        return self._redis.hscan_iter(f"{self._prefix}claims", count=1000)

    def finished_keys(self) -> Iterable[str]:
        spoilt = self._redis.smembers(f"{self._prefix}spoilt")
        open_tasks = self._redis.hscan_iter(f"{self._prefix}once", count=1000)
        return (key for key, number in open_tasks if number == "0" and key not in spoilt)

    def counts(self) -> Counter[str]:
        return Counter({name: int(it) for name, it in self._redis.hgetall(f"{self._prefix}counts").items()})

    def problems(self) -> list[Problem]:
        return [Problem(*json.loads(text)) for text in sorted(self._redis.hvals(f"{self._prefix}problems"))]

    def losses(self) -> Iterator[Lost]:
        for first in count(0, _LOSSES_AT_ONCE):
            if not (texts := self._redis.lrange(f"{self._prefix}losses", first, first + _LOSSES_AT_ONCE - 1)):
                return
            yield from (loss_from_data(json.loads(text)) for text in texts)

    def spans(self, feeds: Iterable[Path]) -> dict[Path, Span]:
        """A worker has no lasting name, so a feed is this crawl's if it was written since the crawl began."""
        found = {feed: feed.stat() for feed in feeds if feed.is_file()}
        return {
            feed: Span(it.st_size, it.st_size)
            for feed, it in found.items()
            if it.st_mtime >= self._began_here
        }

    def close(self) -> None:
        if self._taken.places():
            self._call(_LEASE, 0, *self._taken.places())
        self._redis.close()


def _as_json(outcome: Outcome, finished: Task | None) -> str:
    return json.dumps(
        {
            "tasks": [(task.priority, task.to_json()) for task in outcome.tasks],
            "counts": outcome.counts,
            "problems": {f"{it.cause} {it.place}": json.dumps(astuple(it)) for it in outcome.problems},
            "losses": [json.dumps(loss_to_data(loss)) for loss in outcome.losses],
            "spoilt": outcome.spoilt,
            "once": outcome.once_changes(finished),
        }
    )
