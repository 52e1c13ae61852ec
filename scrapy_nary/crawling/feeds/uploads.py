"""Remote feeds, and those of a project's own storages. No storage can say whether a file is there."""

import os
import shutil
import ssl
import tempfile
from contextlib import suppress
from ftplib import FTP, FTP_TLS
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions import feedexport
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.misc import build_from_crawler

from scrapy_nary.crawling.feeds.storages import Storage
from scrapy_nary.files import partial_name
from scrapy_nary.flow.web.secrets import without_credentials

_REMOVAL_SECONDS = 30


class Upload(Storage):
    """One that is replaced is taken to exist, unless its name holds the time."""

    def __init__(self, slot: feedexport.FeedSlot) -> None:
        self._storage: Any = slot.storage
        self._slot = slot
        is_file = isinstance(self._storage, feedexport.FileFeedStorage)
        is_replaced = (slot.feed_options["mode"] or ("append" if is_file else "overwrite")) == "overwrite"
        super().__init__(getattr(slot.storage, "path", "") if is_file else slot.uri, is_replaced=is_replaced)
        if "://" in self.name:
            self.has_earlier = is_replaced and "time)s" not in slot.uri_template
        self.name = self.key = self.place = without_credentials(self.name)

    def open(self, spider: Spider) -> IO[bytes]:
        if not self.has_earlier:
            return self._storage.open(spider)
        self._folder = tempfile.TemporaryDirectory(prefix="nary-", dir=spider.settings["FEED_TEMPDIR"])
        return open(os.path.join(self._folder.name, "rows"), "wb")

    def store(self, file: IO[bytes]) -> Any:
        return file.close() if self.has_earlier else self._storage.store(file)

    async def deliver(self, *, is_good: bool) -> None:
        if not self.has_earlier:
            return
        slot, kind = self._slot, type(self._storage)
        partial = build_from_crawler(
            kind, slot.crawler, partial_name(slot.uri), feed_options=slot.feed_options
        )
        storage, self.has_earlier = self._storage if is_good else partial, not is_good
        with self._folder as folder, open(os.path.join(folder, "rows"), "rb") as rows:
            shutil.copyfileobj(rows, file := await ensure_awaitable(storage.open(slot.spider)))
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
