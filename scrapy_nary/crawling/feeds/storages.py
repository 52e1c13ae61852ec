"""Local feed files that are never left ill-formed, however a crawl ends."""

import codecs
import csv
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from scrapy import Spider

from scrapy_nary.crawling.stores.base import FeedSpan
from scrapy_nary.errors import OutputError
from scrapy_nary.files import replacing

_HEADER_BYTES = 1 << 20


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{name}: cannot be written: {error.strerror or error}") from error


def draft_of(name: str) -> IO[bytes]:
    """A nameless file beside `name`. That there can be one shows that `name` can be replaced."""
    path = Path(os.path.realpath(name))
    with writing_to(name):
        if path.exists() and not path.is_file():
            raise OutputError(f"{name}: cannot be written: it is not a regular file; name a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=path.parent)


class _Buffer(io.BytesIO):
    """What an exporter has written since the last flush. It tells its place in the whole file."""

    offset = 0

    def tell(self) -> int:
        return self.offset + super().tell()


class LineFile:
    """A feed that is well-formed after every row. Each task's rows go in with one write, or not at all."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.path = Path(os.path.realpath(name))
        self._buffer = _Buffer()
        self._must_empty = False
        with writing_to(name):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._is_new = not self.path.exists()
            self._file = self.path.open("a+b", buffering=0)
        self._buffer.offset = self._file.seek(0, os.SEEK_END)

    @property
    def size(self) -> int:
        return self._buffer.offset

    def lock(self) -> bool:
        """False if another crawl is writing this file."""
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:  # Some network file systems have no locks.
                return not isinstance(error, BlockingIOError)
        return True

    def replace(self) -> None:
        """Start the file again. What it holds now stays until there is something to put in its place."""
        self._must_empty, self._buffer.offset = True, 0

    def resume(self, span: FeedSpan) -> None:
        """Drop what a task that was cut short had written."""
        if self.size < span.size or span.size < span.reach < self.size:
            raise OutputError(
                f"{self.name}: this is not the file that the job left ({self.size:,} bytes, not "
                f"{span.size:,}); put that one back, or give JOBDIR a new folder to start again"
            )
        if span.size < self.size <= span.reach:
            with writing_to(self.name):
                self._buffer.offset = self._file.truncate(span.size)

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

    @property
    def needs_flush(self) -> bool:
        return self._buffer.tell() > self.size or self._must_empty or self._is_new

    def next_write(self) -> FeedSpan:
        return FeedSpan(self.size, self._buffer.tell())

    def flush(self) -> None:
        data = memoryview(self._buffer.getvalue())
        self._buffer.seek(0)
        self._buffer.truncate()
        with writing_to(self.name):
            if self._must_empty:
                # The old rows stay if the disk has no room for the first new ones.
                with suppress(PermissionError), tempfile.TemporaryFile(dir=self.path.parent) as trial:
                    trial.write(data)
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
        self._is_new = False

    def store(self, file: IO[bytes]) -> None:
        """Scrapy's last call. The last flush is left to the caller, which can report an error."""

    def sync(self) -> None:
        with writing_to(self.name):
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
        if self._is_new:
            self.path.unlink(missing_ok=True)


class WholeFile:
    """A feed that is well-formed only when it is complete. It waits in a nameless file until then."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.path = Path(os.path.realpath(name))
        self._draft = draft_of(name)

    def open(self, spider: Spider) -> IO[bytes]:
        return open(os.dup(self._draft.fileno()), "r+b")  # A post-processing plugin may close it.

    def store(self, file: IO[bytes]) -> None:
        file.close()
        with self._draft, replacing(self.name) as target:
            self._draft.seek(0)
            shutil.copyfileobj(self._draft, target)
