"""Streams and local files as feeds. A file is never left ill-formed, however a crawl ends."""

import codecs
import csv
import io
import os
import shutil
import stat
import sys
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage

from scrapy_nary.crawling.stores.base import STREAM, FeedSpan, Store
from scrapy_nary.errors import OutputError
from scrapy_nary.files import Output, draft_of, partial_name, replacing, writable_path, writing_to
from scrapy_nary.tables.database import DatabaseOutput

_HEADER_BYTES = 1 << 20


class Storage(Output):
    """Scrapy's `open` and `store` put the rows by. They take the place of earlier ones only in `deliver`."""

    place: str  # The same for every name of one feed, from any folder. Empty if nothing stays there.
    key: Path | str  # Under which a job knows how many of its rows are there.
    is_prompt = False  # A row that has been written outlives the process.
    has_rows = is_stored = False
    gets_whole_job = False  # The run that this one retries was to replace it.
    options = ""  # A digest of those that decide how a row is spelt.
    kind = ""  # The name of Scrapy's storage.

    def flush(self, start: int | None = None) -> None:
        """Called after a task's rows."""

    async def deliver(self, *, is_good: bool) -> None:
        self.settle(is_good=is_good)


class Stream(Storage):
    """Standard output, a named pipe or a device. Only the shell's >> is known to keep anything."""

    def __init__(self, storage: Any, name: str, *, has_lines: bool) -> None:
        self.name, self.key, self.place = name, STREAM, ""
        self.is_prompt, self.is_replaced, self.has_earlier = has_lines, True, False
        self.is_stdout = not isinstance(storage, FileFeedStorage)
        self._storage = storage
        with suppress(OSError, ValueError):
            if self.is_stdout and stat.S_ISREG((found := os.fstat(sys.stdout.fileno())).st_mode):
                self.place, self.is_replaced = f"stdout:{found.st_dev}:{found.st_ino}", not found.st_size

    def open(self, spider: Spider) -> IO[bytes]:
        self._file: IO[bytes] = self._storage.open(spider)
        return self._file

    def flush(self, start: int | None = None) -> None:
        if not self._file.closed:
            self._file.flush()

    def store(self, file: IO[bytes]) -> None:
        self.flush()
        self._storage.store(file)

    def settle(self, *, is_good: bool) -> None:
        """What was printed has been delivered."""


class _DraftedFile(Storage):
    """A feed that is well-formed only when it is complete. It waits in a nameless file until then."""

    key: Path

    def _open_draft(self) -> None:
        self.place = os.path.realpath(self.name)
        self.key = Path(self.place)
        self._draft = draft_of(self.name)

    def open(self, spider: Spider) -> IO[bytes]:
        return open(os.dup(self._draft.fileno()), "r+b")  # A post-processing plugin may close it.

    def store(self, file: IO[bytes]) -> None:
        file.close()
        with self._draft, replacing(self.current_name) as target:
            self._draft.seek(0)
            shutil.copyfileobj(self._draft, target)


class WholeFile(_DraftedFile):
    def __init__(self, name: str, store: Store, *, is_replaced: bool, waits: bool = False) -> None:
        super().__init__(name, waits=waits)
        self._open_draft()
        if self.has_earlier and not is_replaced and store.span(name) != FeedSpan(0, 0):
            raise OutputError(
                f"{name}: it exists, and rows cannot be added to this kind of file; "
                "replace it with -O, or write .jsonl or .csv"
            )
        self.is_replaced, self.has_earlier = is_replaced, is_replaced and self.has_earlier
        if not self.has_earlier:
            store.reserve(self.key, FeedSpan(0, 0))


class DatabaseFile(_DraftedFile, DatabaseOutput):
    def __init__(self, name: str, store: Store | None = None, **options: Any) -> None:
        super().__init__(name, **options)
        self._open_draft()
        self._store = store
        if store and store.is_lasting and not self.is_replaced:
            self.job = f"{store.started.isoformat()} {store.owner('job')}"

    async def deliver(self, *, is_good: bool) -> None:
        self.job_rows = self._store.counts()["rows"] if self._store else 0
        self.settle(is_good=is_good)


class DatabaseStorage(DatabaseFile):
    """For a project's own spiders, where Scrapy's storage would empty the whole database."""

    supported_modes = FileFeedStorage.supported_modes

    def __init__(self, name: str, mode: str | None) -> None:
        super().__init__(name, is_replaced=mode == "overwrite")
        self._is_new = mode == "create"

    def open(self, spider: Spider) -> IO[bytes]:
        if self._is_new and os.path.exists(self.name):
            raise FileExistsError(self.name)
        return super().open(spider)

    def store(self, file: IO[bytes]) -> None:
        super().store(file)
        self.settle(is_good=True)


def local_storage(uri: str, *, feed_options: dict[str, Any]) -> Any:
    """Stands in ``FEED_STORAGES`` for Scrapy's storage of local files."""
    own = FileFeedStorage(uri, feed_options=feed_options)
    if feed_options["format"] != "sqlite" or feed_options.get("postprocessing"):
        return own
    return DatabaseStorage(own.path, feed_options.get("mode"))


class _Buffer(io.BytesIO):
    """What an exporter has written since the last flush. It tells its place in the whole file."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()


class LineFile(Storage):
    """A feed that is well-formed after every row. Each task's rows go in with one write, or not at all."""

    key: Path
    is_prompt = True

    def __init__(self, name: str, store: Store, *, is_replaced: bool = False) -> None:
        self._store = store
        self.name, self.is_replaced, self.has_earlier = name, is_replaced, False
        self.place = os.path.realpath(name)
        self._buffer, self._files = _Buffer(), ExitStack()
        self._must_empty = False
        self._open()

    def _open(self) -> None:
        with writing_to(self.current_name):
            self.key = writable_path(self.current_name)
            is_new = not self.key.exists()
            self._file = self._files.enter_context(self.key.open("a+b", buffering=0))
        self._buffer.offset = self._file.seek(0, os.SEEK_END)
        # A new file that gets no row goes, even if the start is refused.
        self._remove = weakref.finalize(self, self.key.unlink, missing_ok=True)
        if not is_new:
            self._remove.detach()

    @property
    def size(self) -> int:
        return self._buffer.offset

    def take_up(self) -> bool:
        """Find where this run's rows go: True if it is after those that the job has written."""
        if self.is_replaced and not self._is_as_left():
            # A worker's partial file is the only copy of its rows.
            if self.size or (self._store.is_shared and self._store.span(partial_name(self.name))):
                self.has_earlier = True
                self._remove.detach()
                self._open()
                super().settle(is_good=False)
            if not self._is_as_left():  # What it holds stays until there is something to put in its place.
                self._must_empty, self._buffer.offset = True, 0
                return False
        if not (span := self._store.span(self.key)):
            if any(0 < it.size <= self.size <= it.reach for it in self._store.spans().values()):
                raise OutputError(
                    f"{self.name}: it looks like a copy of this job's feed, and would get its rows twice; "
                    "replace it with -O, or name a new file"
                )
            return False
        if self._is_as_left():  # Drop what a task that was cut short had written.
            self._buffer.offset = self._file.truncate(span.size) if span.size < self.size else self.size
        elif self.size < span.size or span.size < span.reach:
            raise OutputError(
                f"{self.name}: this is not the file that the job left ({self.size:,} bytes, not "
                f"{span.size:,}); put that one back, or write the whole job again with -O"
            )
        self._store.reserve(self.key, FeedSpan(self.size, self.size))
        return True

    def _is_as_left(self) -> bool:
        span = self._store.span(self.key)
        return span is not None and span.size <= self.size <= span.reach

    def header(self, encoding: str, dialect: Any) -> list[str]:
        self._file.seek(0)
        text = self._file.read(_HEADER_BYTES).decode(encoding, errors="replace").removeprefix("\ufeff")
        with suppress(csv.Error):
            line = text.partition(dialect.lineterminator)[0] if dialect.lineterminator.strip() else text
            return next(csv.reader(io.StringIO(line, newline=""), dialect), [])
        return []

    def end_last_line(self, encoding: str, terminator: str) -> None:
        encode = codecs.getincrementalencoder(encoding)().encode
        mark = encode("")  # The byte order mark, if there is one.
        line_end, newline = encode(terminator), encode("\n")
        self._file.seek(max(self.size - len(line_end + newline), 0))
        if self.size > len(mark) and not self._file.read().endswith((line_end, newline)):
            self._buffer.write(newline if line_end.endswith(newline) else line_end)

    def open(self, spider: Spider) -> IO[bytes]:
        return self._buffer

    def flush(self, start: int | None = None) -> None:
        """Until the store confirms it, a resume undoes this write, or all those since `start`."""
        if data := memoryview(self._buffer.getvalue()):
            self._store.reserve(
                self.key, FeedSpan(self.size if start is None else start, self._buffer.tell())
            )
        self._buffer.seek(0)
        self._buffer.truncate()
        if self._must_empty:
            self._file.truncate(0)
            self._must_empty = False
        try:
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError:
            self._file.truncate(self.size)
            raise
        self._buffer.offset += written
        self.has_rows |= written > 0
        self._remove.detach()

    def store(self, file: IO[bytes]) -> None:
        self.flush()
        os.fsync(self._file.fileno())

    def settle(self, *, is_good: bool) -> None:
        span = self._store.span(self.key)
        if is_moved := is_good and self.has_earlier:
            self._files.close()  # Windows moves no open file.
        super().settle(is_good=is_good)
        if (
            is_moved and span
        ):  # What the job knew of the partial file holds on, even that a task was cut short.
            self._store.keep_in_step(Path(self.place), self.options)
            self._store.reserve(Path(self.place), span)

    def close(self) -> None:
        self._files.close()
        self._remove()
