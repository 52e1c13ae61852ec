"""Waiting to be woken, under any reactor that Scrapy can run with."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from scrapy.utils.asyncio import call_later
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred, DeferredLock


class Notifier:
    """Wakes those who are waiting when `notify` is called."""

    def __init__(self) -> None:
        self._waiting: list[Deferred[None]] = []

    async def wait(self, at_most_seconds: float) -> None:
        woken: Deferred[None] = Deferred()
        self._waiting.append(woken)
        timer = call_later(at_most_seconds, self._wake, woken)
        try:
            await maybe_deferred_to_future(woken)
        finally:
            timer.cancel()

    def notify(self) -> None:
        for woken in list(self._waiting):
            self._wake(woken)

    def _wake(self, woken: Deferred[None]) -> None:
        if woken in self._waiting:
            self._waiting.remove(woken)
            woken.callback(None)


@asynccontextmanager
async def acquired(lock: DeferredLock) -> AsyncIterator[None]:
    """The lock's own ``async with`` cannot wait in an asyncio task."""
    await maybe_deferred_to_future(lock.acquire())
    try:
        yield
    finally:
        lock.release()
