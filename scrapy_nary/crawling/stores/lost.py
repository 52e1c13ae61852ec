"""The file that ``--lost`` writes and ``--retry`` reads: JSON Lines, one lost page a line."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from scrapy_nary.crawling.stores.base import SENT, CrawlStart, Store, TaskResult, loss_from_data, loss_to_data
from scrapy_nary.errors import FlowError
from scrapy_nary.files import replacing
from scrapy_nary.flow.tasks import digest


class RetriedRun(NamedTuple):
    """What a retry needs to complete the `feeds` that a run was to replace. `rows` are kept rows."""

    feeds: Sequence[str] = ()
    rows: Sequence[tuple[str, str]] | None = None
    is_sound: bool = True  # Its lost pages were its only fault.
    skips_rows: bool = False


def write_lost(
    path: str, store: Store, fingerprint: str, run: Callable[[], RetriedRun], *, is_complete: bool
) -> None:
    """The last line also holds the `run`, and the visited pages, which a retry must not go over again."""
    crawl = {"flow": fingerprint, "started": store.started.isoformat()}
    with replacing(path) as file:
        for loss, following in pairwise(chain(store.losses(), [None])):
            assert loss
            if not is_complete and loss.task:  # Its `once` keys may wait for tasks that never ran.
                loss = replace(loss, task=replace(loss.task, once=()))
            last = {} if following else {"visited": _visited(store), "run": run()._asdict()}
            file.write(f"{json.dumps(loss_to_data(loss) | crawl | last)}\n".encode())


def _visited(store: Store) -> dict[str, str]:
    return {key: owner for key, owner in store.claims() if not key.startswith(SENT)}


def read_lost(path: str, fingerprint: str, now: datetime) -> tuple[CrawlStart, RetriedRun]:
    """A crawl of just these pages. Those that cannot be tried again stay lost."""
    result, started, run = TaskResult(), now, RetriedRun()
    claims: dict[str, str] = {}
    seen = set()
    for number, text in _lines(path):
        try:
            line = json.loads(text)
            loss, flow, started = loss_from_data(line), line["flow"], datetime.fromisoformat(line["started"])
            claims.update(line.get("visited", {}))
            run = RetriedRun(**line["run"]) if "run" in line else run
        except (ValueError, KeyError, TypeError, RecursionError):
            raise FlowError(f"{path}:{number}: this is not a line that --lost wrote") from None
        if flow != fingerprint:
            raise FlowError(
                f"{path}:{number}: the flow, a file that it reads, or its arguments have changed since "
                "this page was lost; retry with the same ones"
            )
        if not loss.task:
            result.add_loss(loss)
        elif loss.task.id not in seen:
            seen.add(loss.task.id)
            result.tasks.append(loss.task)
    run = run._replace(rows=run.rows and [it for it in run.rows if it[0] not in seen])
    return CrawlStart(digest(fingerprint, sorted(seen)), started, result, list(claims.items())), run


def _lines(path: str) -> Iterator[tuple[int, bytes]]:
    try:
        with Path(path).open("rb") as file:
            yield from ((number, text) for number, text in enumerate(file, 1) if text.strip())
    except OSError as error:
        raise FlowError(f"{path}: cannot be read: {error.strerror}") from error
