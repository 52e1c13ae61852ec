"""The files of `<file>` and `<save>`: safe names, and no two things under one name."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from scrapy_nary.files import replacing
from scrapy_nary.flow.memory import Memory
from scrapy_nary.flow.tasks import digest
from scrapy_nary.flow.web.urls import ORIGIN

MAX_VALUE_BYTES = 100
MAX_NAME_BYTES = 240  # Most file systems take 255, and a second choice adds 13.

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|%~\u202a-\u202e\u2066-\u2069\ud800-\udfff]|^[. -]|[. ]$')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)
_SOURCE = "user.scrapy-nary.source"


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


class Storage:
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
        if (
            os.path.isfile(path)
            and os.path.getsize(path) == len(content)
            and Path(path).read_bytes() == content
        ):
            return path
        if os.path.lexists(path) or not self._claim(path, url):
            path = _second_choice(path, url)
        with replacing(path) as file:
            file.write(content)
            # Later runs can then tell this file from another that asks for its name.
            with suppress(OSError, AttributeError):
                os.setxattr(file.fileno(), _SOURCE, _source(url))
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


def _second_choice(path: str, source: str) -> str:
    stem, extension = _split(path)
    return f"{stem}~{digest(source)[:12]}{extension}"


def _source(url: str) -> bytes:
    """The host is left out, so that a mirror or a move to https does not fetch everything again."""
    return digest(ORIGIN.sub("", url, count=1)).encode()


def _source_of(path: str) -> bytes | None:
    with suppress(OSError, AttributeError):
        return os.getxattr(path, _SOURCE)
    return None
