"""The rows that a job keeps, and which of them each feed of a resume still lacks."""

import sys
from collections.abc import Iterator, MutableMapping
from functools import reduce
from typing import Any

from itemadapter import ItemAdapter

from scrapy_nary.crawling.feeds.storages import DatabaseFile, LineFile, Storage, Stream, WholeFile
from scrapy_nary.crawling.stores.base import FeedProgress, Store
from scrapy_nary.errors import OutputError
from scrapy_nary.flow.tasks import decode, encode


def lacking_items(storage: Storage, store: Store) -> Iterator[Any]:
    """The items of earlier runs that this run must write to a feed. It is refused if they cannot be had."""
    total, progress = store.counts()["rows"], store.progress(storage.key)
    if isinstance(storage, DatabaseFile):
        goes_on, progress = True, FeedProgress(storage.rows_of_job(), None)
    elif isinstance(storage, LineFile):
        goes_on = bool(storage.size)
        if goes_on and progress and progress.options not in (None, storage.options):
            raise OutputError(
                f"{storage.current_name}: the job began this file with another format or other feed "
                "options; undo the change, or name a new file"
            )
    elif isinstance(storage, Stream):
        goes_on = storage.is_prompt and (not storage.is_replaced or store.last_rows(total) is None)
    else:
        goes_on = not (storage.is_replaced or isinstance(storage, WholeFile))
    rows = store.last_rows(total - progress.rows if goes_on and progress else total)
    if rows is None:
        names = ", ".join(str(path) for path, span in store.spans().items() if span.size)
        raise OutputError(
            f"{storage.name}: it would lack the job's first rows, which an older scrapy-nary did not keep; "
            f"go on with {names or 'standard output'}, or give JOBDIR a new folder to start again"
        )
    return map(item_from_text, rows)


def item_to_text(item: Any) -> str:
    """An item's class is kept too, for `item_classes` and for the serializers of its fields."""
    if type(item) is dict and all(it is None or type(it) is str for it in item.values()):
        return encode(item)
    values, kind = ItemAdapter(item).asdict(), type(item)
    return encode(values if kind is dict else [kind.__module__, kind.__qualname__, values])


def item_from_text(text: str) -> Any:
    """No module is imported on a job file's word. An item whose class has gone is a dict."""
    if isinstance(data := decode(text), dict):
        return data
    module, name, values = data
    kind: Any = reduce(
        lambda found, part: getattr(found, part, None), name.split("."), sys.modules.get(module)
    )
    if not (isinstance(kind, type) and ItemAdapter.is_item_class(kind)):
        return values
    if issubclass(kind, MutableMapping):
        (item := kind()).update(values)
        return item
    if hasattr(kind, "model_construct"):  # Pydantic.
        return kind.model_construct(**values)
    bare = object.__new__(kind)  # Its converters have run once already.
    for field, value in values.items():
        object.__setattr__(bare, field, value)
    return bare
