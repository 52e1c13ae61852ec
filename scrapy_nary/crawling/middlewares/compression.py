"""Unpacking a response, and flagging a compressed stream that was cut short."""

import sys
import zlib
from collections.abc import Callable

import brotli
from scrapy import Request, Spider
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import DecompressionError
from scrapy.http import Response

from scrapy_nary.flow.web.gzip_files import gunzip

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Flags of a response, beside Scrapy's own.
BROKEN_STREAM = "broken stream"
WHOLE_STREAM = "whole stream"

STREAM_ERRORS = (OSError, EOFError, zlib.error, brotli.error, zstd.ZstdError)


class CompressionMiddleware(HttpCompressionMiddleware):
    """Unpacks as Scrapy's does, which gives what there is of a stream, and flags whether that was all."""

    async def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        header = b",".join(response.headers.getlist("Content-Encoding"))
        if not header:
            return response
        codings = header.lower().replace(b",", b" ").split()
        try:
            unpacked = await super().process_response(request, response)
            assert isinstance(unpacked, Response)
        except DecompressionError:
            response.flags.append(BROKEN_STREAM)
            return response
        if response.body and all(coding in _UNPACKERS for coding in codings):
            is_whole = _is_whole(response.body, codings, unpacked)
            unpacked.flags.append(WHOLE_STREAM if is_whole else BROKEN_STREAM)
        return unpacked


def _is_whole(packed: bytes, codings: list[bytes], unpacked: Response) -> bool:
    """Scrapy has been through the stream, so it is within the limit of size."""
    if codings == [b"gzip"] and packed[-8:] == _gzip_trailer(unpacked.body):
        return True
    try:
        for coding in reversed(codings):
            packed = _UNPACKERS[coding](packed)
    except EOFError:  # Some servers never finish their streams.
        return unpacked.body[-64:].rstrip().lower().endswith(b"</html>")
    except STREAM_ERRORS:
        return False
    return True


def _gzip_trailer(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little") + (len(data) % 2**32).to_bytes(4, "little")


def _inflate(data: bytes) -> bytes:
    """Some servers leave out zlib's header."""
    try:
        return zlib.decompress(data)
    except zlib.error:
        return zlib.decompress(data, -zlib.MAX_WBITS)


_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"gzip": gunzip,
    b"x-gzip": gunzip,
    b"deflate": _inflate,
    b"br": brotli.decompress,
    b"zstd": zstd.decompress,
}
