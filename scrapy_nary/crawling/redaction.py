"""Keeping secrets out of the log, whichever library writes to it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class _Redacted:
    """A message that is put together only if a handler wants it."""

    __slots__ = ("_arguments", "_redact", "_template")

    def __init__(self, record: logging.LogRecord, redact: Callable[[str], str]) -> None:
        self._template, self._arguments, self._redact = record.msg, record.args, redact

    def __str__(self) -> str:
        text = str(self._template)
        return self._redact(text % self._arguments if self._arguments else text)


@contextmanager
def redacting_logs(redact: Callable[[str], str]) -> Iterator[None]:
    """Filters belong to one logger or handler, and Scrapy replaces its handler, so records are made safe."""
    make_record = logging.getLogRecordFactory()

    def make_safe_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        record.msg, record.args = _Redacted(record, redact), ()
        if record.exc_info and record.exc_info[1]:
            record.exc_text = redact(logging.Formatter().formatException(record.exc_info))
        return record

    logging.setLogRecordFactory(make_safe_record)
    try:
        yield
    finally:
        if logging.getLogRecordFactory() is make_safe_record:  # Or another crawl's depends on it.
            logging.setLogRecordFactory(make_record)
