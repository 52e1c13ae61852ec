"""The files of `<file>` and `<save>`: safe names, and no two things under one name."""

import os
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from scrapy_nary.files import replacing
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.web.urls import ORIGIN, host_of

MAX_VALUE_BYTES = 100
MAX_NAME_BYTES = 240  # Most file systems take 255, and a second choice adds 13.

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|%~\u202a-\u202e\u2066-\u2069\ud800-\udfff]|^[. -]|[. ]$')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_SOURCE = "user.scrapy-nary.source"
_NOTES = ".nary-sources"  # A folder beside the files, where those can have no extended attributes.


def safe_name(value: str | None) -> str:
    """One file name, on any system, that no other value is given."""
    if not value:
        return "%null" if value is None else "%empty"
    name = _UNSAFE.sub(_escaped, value)
    if _DEVICE.match(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    return shortened(name, MAX_VALUE_BYTES)


def shortened(name: str, most_bytes: int) -> str:
    """A long name is cut, and ends with its digest and its extension."""
    if len(name.encode(errors="replace")) <= most_bytes:
        return name
    stem, extension = _split(name)
    start = stem.encode(errors="replace")[: most_bytes - 36].decode(errors="ignore")
    return f"{start}~{digest(name)}{extension}"


def _escaped(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}" if match[0].isascii() else quote(match[0], errors="surrogatepass")


def _split(path: str) -> tuple[str, str]:
    stem, extension = os.path.splitext(path)
    return (stem, extension) if len(extension.encode()) <= 10 else (path, "")


class FileStorage:
    """Where two sources ask for one path, the second gets it with ``~`` and a code before the extension."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def downloaded(self, path: str, url: str) -> str | None:
        """The file that holds `url` already, if any."""
        if os.path.isfile(other := _second_choice(path, url)):
            return other
        if os.path.isfile(path) and _source_of(path) in (None, _source(url)) and self._claim(path, url):
            return path
        return None

    def store_download(self, path: str, url: str, content: bytes) -> str:
        """A file that is there is never replaced: it is an earlier download."""
        second = _second_choice(path, url)
        for choice in (path, second):
            if _holds(choice, content):
                return choice
        if os.path.lexists(path) or not self._claim(path, url):
            # An export may come from one URL every day, and differ each time.
            path = _second_choice(path, content) if os.path.lexists(second) else second
        with replacing(path) as file:
            file.write(content)
            _note_source(file, path, _source(url))
        return path

    def store_page(self, path: str, source: str, content: bytes) -> str:
        """A page replaces its copy from an earlier run."""
        if not self._claim(path, source):
            path = _second_choice(path, source)
        with replacing(path) as file:
            file.write(content)
        return path

    def _claim(self, path: str, source: str) -> bool:
        # Some file systems do not tell "A" from "a".
        return self._memory.claim(f"file:{digest(os.path.normpath(path).casefold())}", digest(source))


def _second_choice(path: str, source: str | bytes) -> str:
    stem, extension = _split(path)
    code = digest(source) if isinstance(source, str) else sha256(source).hexdigest()
    return f"{stem}~{code[:12]}{extension}"


def _holds(path: str, content: bytes) -> bool:
    return (
        os.path.isfile(path) and os.path.getsize(path) == len(content) and Path(path).read_bytes() == content
    )


def _source(url: str) -> bytes:
    """A move to https, to www or to another port does not make a file new."""
    return digest((host_of(url) or "").removeprefix("www."), ORIGIN.sub("", url, count=1)).encode()


def _note_source(file: BinaryIO, path: str, source: bytes) -> None:
    """Later runs can then tell this file from another that asks for its name."""
    try:
        os.setxattr(file.fileno(), _SOURCE, source)
    except (OSError, AttributeError):
        with replacing(_note_of(path)) as note:
            note.write(source)


def _source_of(path: str) -> bytes | None:
    with suppress(OSError, AttributeError):
        return os.getxattr(path, _SOURCE)
    with suppress(OSError):
        return _note_of(path).read_bytes()
    return None


def _note_of(path: str) -> Path:
    return Path(path).parent / _NOTES / Path(path).name
