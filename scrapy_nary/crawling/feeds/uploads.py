"""Remote feeds, and those of a project's own storages. No storage can say whether a file is there."""

import os
import shutil
import ssl
import tempfile
from collections.abc import Callable
from contextlib import suppress
from ftplib import FTP, FTP_TLS
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions import feedexport
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.defer import ensure_awaitable

from scrapy_nary.crawling.feeds.storages import Storage
from scrapy_nary.files import partial_name
from scrapy_nary.flow.web.secrets import without_credentials

_REMOVAL_SECONDS = 30


class Upload(Storage):
    """One that is replaced is taken to exist, unless its name holds the time. `build` makes a storage."""

    def __init__(self, slot: feedexport.FeedSlot, build: Callable[[str], Any]) -> None:
        self._storage: Any = slot.storage
        self._uri, self._build = slot.uri, build
        is_file = isinstance(self._storage, feedexport.FileFeedStorage)
        is_replaced = slot.feed_options.get("overwrite", not is_file) or isinstance(
            slot.storage, feedexport.S3FeedStorage | feedexport.GCSFeedStorage
        )
        super().__init__(getattr(slot.storage, "path", "") if is_file else slot.uri, is_replaced=is_replaced)
        if "://" in self.name:
            self.has_earlier = is_replaced and "time)s" not in slot.uri_template
        self.name = self.key = self.place = without_credentials(self.name)

    def open(self, spider: Spider) -> IO[bytes]:
        if not self.has_earlier:
            return self._storage.open(spider)
        self._spider = spider
        self._folder = tempfile.TemporaryDirectory(prefix="nary-", dir=spider.settings["FEED_TEMPDIR"])
        return open(os.path.join(self._folder.name, "rows"), "wb")

    def store(self, file: IO[bytes]) -> Any:
        return file.close() if self.has_earlier else self._storage.store(file)

    async def deliver(self, *, is_good: bool) -> None:
        if not self.has_earlier:
            return
        partial = self._build(partial_name(self._uri))
        storage, self.has_earlier = self._storage if is_good else partial, not is_good
        with self._folder as folder, open(os.path.join(folder, "rows"), "rb") as rows:
            shutil.copyfileobj(rows, file := storage.open(self._spider))
        await ensure_awaitable(storage.store(file))
        if is_good:
            await run_in_thread(_remove, partial)


def _remove(storage: Any) -> None:
    """As a rule there is no such file. Storages have no call for this, so it serves Scrapy's own alone."""
    with suppress(Exception):
        match storage:
            case feedexport.FileFeedStorage():
                os.remove(storage.path)
            case feedexport.S3FeedStorage():
                storage.s3_client.delete_object(Bucket=storage.bucketname, Key=storage.keyname)
            case feedexport.GCSFeedStorage():
                from google.cloud.storage import Client

                Client(project=storage.project_id).bucket(storage.bucket_name).delete_blob(storage.blob_name)
            case feedexport.FTPFeedStorage():
                with FTP_TLS(context=ssl.create_default_context()) if storage.tls else FTP() as ftp:
                    ftp.connect(storage.host, storage.port, _REMOVAL_SECONDS)
                    ftp.login(storage.username, storage.password)
                    ftp.cwd(os.path.dirname(storage.path))
                    ftp.delete(os.path.basename(storage.path))
