"""Keeping secrets out of the log, whichever library writes to it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from scrapy_nary.excerpts import REDACTORS
from scrapy_nary.flow.web.secrets import redact_all


@contextmanager
def redacting_logs() -> Iterator[None]:
    """Filters belong to one logger or handler, and Scrapy replaces its handler, so records are made safe."""
    make_record = logging.getLogRecordFactory()

    def make_safe_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if REDACTORS:
            with suppress(Exception):  # A handler reports a record that cannot be formatted.
                _redact(record)
        return record

    logging.setLogRecordFactory(make_safe_record)
    try:
        yield
    finally:
        if logging.getLogRecordFactory() is make_safe_record:  # Or another crawl's depends on it.
            logging.setLogRecordFactory(make_record)


def _redact(record: logging.LogRecord) -> None:
    """Only the parts that hold a secret are changed."""
    if record.exc_info and (text := logging.Formatter().formatException(record.exc_info)) != _safe(text):
        record.exc_info, record.exc_text = None, _safe(text)
    if (message := record.getMessage()) != (safe := _safe(message)):
        args = record.args or ()
        record.args = (
            {k: _safe(v) for k, v in args.items()} if isinstance(args, Mapping) else (*map(_safe, args),)
        )
        with suppress(TypeError):  # A secret number has become text.
            message = record.getMessage()
        if message != _safe(message):
            record.msg, record.args = safe, ()


def _safe(value: Any) -> Any:
    return value if (safe := redact_all(text := str(value))) == text else safe
