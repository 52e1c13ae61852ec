"""Unpacking gzip, within the limit of a page's size."""

import gzip
import io

from scrapy_nary.page.document import MAX_PAGE_BYTES

GZIP_START = b"\x1f\x8b\x08"


def gunzip(data: bytes) -> bytes:
    """It stops just past the limit. Some servers send stray bytes after the stream."""
    whole = io.BytesIO()
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
        try:
            while whole.tell() <= MAX_PAGE_BYTES and whole.write(file.read1(1 << 16)):
                pass
        except gzip.BadGzipFile as error:
            if not str(error).startswith("Not a gzipped file"):
                raise
    return whole.getvalue()
