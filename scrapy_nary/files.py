"""Writing a file whole or not at all, and keeping the last good one until a run has done as well."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, BinaryIO

from scrapy_nary.errors import BusyError, OutputError


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{name}: cannot be written: {error.strerror or error}") from error


def writable_path(name: str | os.PathLike[str]) -> Path:
    """The real place of a file that is to be written. Its folder is made."""
    path = Path(os.path.realpath(name))
    if path.exists() and not path.is_file():
        raise OutputError(f"{name}: cannot be written: it is not a regular file; name a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    with writing_to(path):
        target = writable_path(path)
        draft = target.with_name(f".nary-{secrets.token_hex(6)}.tmp")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other runs from a file and its partial file. A lock on either would not outlast a replacement."""
    from filelock import FileLock, Timeout  # It takes 0.05 s to import.

    with writing_to(name):
        path = writable_path(name)
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise BusyError(f"{name}: another crawl is writing this file") from None
    except (OSError, NotImplementedError):  # Some network file systems have no locks.
        pass
    try:
        yield
    finally:
        with suppress(OSError):
            os.remove(lock.lock_file)
        lock.release()


def is_among(name: object, others: Iterable[object]) -> bool:
    """Whether one of the `others` names the same file, which need not exist yet. Empty ones name none."""
    path = os.path.realpath(str(name))
    for other in map(str, filter(None, others if name else ())):
        with suppress(OSError):
            if os.path.realpath(other) == path or os.path.samefile(other, path):
                return True
    return False


def with_time(name: object) -> str:
    """``%(time)s`` is filled in as in a feed's name."""
    now = datetime.now(UTC).isoformat(timespec="seconds").replace(":", "-")
    return os.path.expanduser(str(name).replace("%(time)s", now))


def draft_of(name: str) -> IO[bytes]:
    """A nameless file beside `name`. That there can be one shows that `name` can be replaced."""
    with writing_to(name):
        return tempfile.TemporaryFile(dir=writable_path(name).parent)


def relative_path(path: Path, start: str | Path = os.curdir) -> str:
    """It stays absolute where no relative path leads to it: on another drive of Windows."""
    try:
        return os.path.relpath(path, start)
    except ValueError:
        return str(path)


def partial_name(name: str) -> str:
    """rows.partial.csv for rows.csv, and rows.partial.csv.gz for rows.csv.gz."""
    return re.sub(r"(\.\w+(\.(gz|bz2|xz|lzma))?)?$", r".partial\g<0>", name, count=1)


class Output:
    """A run's file of rows. While it `has_earlier` ones to replace, the new ones go to its partial file."""

    keeps_rows = False  # Those of earlier runs stay beside the new ones.

    def __init__(self, name: str, *, is_replaced: bool = True, waits: bool = False) -> None:
        """One that `waits` for a good run does so even with no earlier rows."""
        self.name, self.is_replaced = name, is_replaced
        self.has_earlier = waits or (is_replaced and os.path.isfile(name) and os.path.getsize(name) > 0)

    @property
    def current_name(self) -> str:
        return partial_name(self.name) if self.has_earlier else self.name

    def settle(self, *, is_good: bool) -> None:
        """Call it once the rows are written. A good run leaves no partial file, of its own or an older."""
        with suppress(OSError):
            shutil.copymode(self.name, self.current_name)
        with writing_to(self.name):
            if is_good and self.has_earlier:
                shutil.move(self.current_name, os.path.realpath(self.name))
                self.has_earlier = False
            elif is_good and self.is_replaced and os.path.isfile(partial_name(self.name)):
                os.remove(partial_name(self.name))
