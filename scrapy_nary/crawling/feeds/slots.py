"""What kind of feed one of Scrapy's slots writes, and what it is called."""

import json
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from scrapy.extensions.feedexport import (
    FeedSlot,
    FileFeedStorage,
    GCSFeedStorage,
    S3FeedStorage,
    StdoutFeedStorage,
)

from scrapy_nary.crawling.feeds.storages import LineFile, WholeFile
from scrapy_nary.flow.tasks import digest

_LINE_FORMATS = {"jsonl", "jsonlines", "jl", "csv", "tsv"}


def name_of(slot: FeedSlot) -> str:
    if isinstance(slot.storage, LineFile | WholeFile):
        return slot.storage.name
    credentials = urlsplit(slot.uri).netloc.rpartition("@")[0]
    return slot.uri.replace(f"{credentials}@", "", 1) if credentials else slot.uri


def place_of(slot: FeedSlot) -> Path | str:
    """The same for every name of one feed, from any folder."""
    if isinstance(slot.storage, LineFile | WholeFile):
        return slot.storage.path
    if found := _redirected(slot):
        return f"stdout:{found.st_dev}:{found.st_ino}"
    return name_of(slot)


def path_of(slot: FeedSlot) -> str:
    assert isinstance(slot.storage, FileFeedStorage)
    return slot.storage.path


def options_of(slot: FeedSlot) -> str:
    """A digest of the options that decide how a row is spelt."""
    names = "format", "encoding", "fields", "item_export_kwargs", "postprocessing"
    options = {name: slot.feed_options.get(name) for name in names}
    options["item_export_kwargs"] = sorted(slot.feed_options["item_export_kwargs"].items())
    return digest(json.dumps(options, default=lambda it: getattr(it, "__name__", type(it).__name__)))


def is_stream(slot: FeedSlot) -> bool:
    """Standard output, a named pipe or a device."""
    if type(slot.storage) is FileFeedStorage:
        path = path_of(slot)
        return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return isinstance(slot.storage, StdoutFeedStorage)


def is_local(slot: FeedSlot) -> bool:
    return type(slot.storage) is FileFeedStorage and not is_stream(slot)


def is_remote(slot: FeedSlot) -> bool:
    return not (isinstance(slot.storage, LineFile | WholeFile) or is_stream(slot))


def has_lines(slot: FeedSlot) -> bool:
    options = slot.feed_options
    return slot.format in _LINE_FORMATS and not (options["batch_item_count"] or options.get("postprocessing"))


def is_written_at_the_end(slot: FeedSlot) -> bool:
    return not (isinstance(slot.storage, LineFile) or (is_stream(slot) and has_lines(slot)))


def is_added_to(slot: FeedSlot) -> bool:
    """Whether what the feed holds now will stay. For a stream, ask before anything is printed."""
    if is_stream(slot):  # Only the shell's >> is known to keep anything.
        found = _redirected(slot)
        return bool(found and found.st_size)
    if isinstance(slot.storage, S3FeedStorage | GCSFeedStorage):
        return False
    has_local_default = isinstance(slot.storage, LineFile | WholeFile | FileFeedStorage)
    return not slot.feed_options.get("overwrite", not has_local_default)


def _redirected(slot: FeedSlot) -> os.stat_result | None:
    """The file that the shell has put behind standard output."""
    with suppress(OSError, ValueError):
        if isinstance(slot.storage, StdoutFeedStorage):
            found = os.fstat(sys.stdout.fileno())
            return found if stat.S_ISREG(found.st_mode) else None
    return None
