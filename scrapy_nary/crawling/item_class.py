"""Rows as items of the project's own class: ``NARY_ITEM_CLASS``, or a spider's `item_class`."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from itemadapter import ItemAdapter
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from scrapy_nary.errors import FlowError, suggestion
from scrapy_nary.excerpts import excerpt
from scrapy_nary.flow import nodes
from scrapy_nary.flow.expressions.function import described, not_loaded


class ItemClass:
    """`given` is the class or its import path, and `place` is what has named it."""

    def __init__(self, given: Any, place: str) -> None:
        self.place = place
        try:
            self._class = load_object(given)
        except (Exception, SystemExit) as error:  # Importing runs the project's code.
            raise FlowError(f"{place}: {given!r} {not_loaded(error)}") from error
        if not (isinstance(self._class, type) and ItemAdapter.is_item_class(self._class)):
            raise FlowError(
                f"{place}: {given!r} is not an item class; name a subclass of scrapy.Item or dict, "
                "a dataclass, or an attrs or Pydantic class"
            )

    def items_of(self, rows: Iterable[Mapping[str, Any]], lose: Callable[[str], None]) -> list[Any]:
        """`lose` is told why, for each row that the class refuses."""
        items = []
        for row in rows:
            try:
                items.append(self._class(**row))
            except Exception as error:
                values = ", ".join(f"{name}={value!r}" for name, value in row.items())
                lose(f"{self._class.__name__}({excerpt(values, 200)}) raised {described(error)}")
        return items

    def check(self, flow: nodes.Flow) -> None:
        """Raises FlowError if no row of the flow could become an item."""
        name, (fields, required) = f"{self._class.__name__} ({self.place})", self._fields(flow.columns)
        items = [step for step in flow.walk() if isinstance(step, nodes.Item)]
        faults = [
            f"{_place_of(column, items)}: {name} has no field {column!r}; {suggestion(column, fields)}"
            for column in flow.columns
            if fields is not None and column not in fields
        ]
        if items and not faults and all(item.has_known_columns for item in items):
            faults = [
                f"{items[0].place}: {name} needs {field!r}; add that column, or give the field a default"
                for field in required
                if field not in flow.columns
            ]
        if faults:
            raise FlowError("\n".join(faults))

    def _fields(self, columns: Sequence[str]) -> tuple[Sequence[str] | None, Sequence[str]]:
        """The names that it takes, or None for any, and those that it must have."""
        if issubclass(self._class, Mapping):
            return ItemAdapter.get_field_names_from_class(self._class), ()
        if fields := getattr(self._class, "__pydantic_fields__", None):  # Its signature shows one alias.
            config = getattr(self._class, "model_config", getattr(self._class, "__pydantic_config__", {}))
            names = {name: _pydantic_names(name, it, config) for name, it in fields.items()}
            lacking = [
                it[0] for key, it in names.items() if fields[key].is_required() and not {*it} & {*columns}
            ]
            return None if config.get("extra") == "allow" else [*chain(*names.values())], lacking
        parameters = inspect.signature(self._class).parameters.values()
        named = [it for it in parameters if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)]
        takes_any = any(it.kind == it.VAR_KEYWORD for it in parameters)
        required = [it.name for it in named if it.default is it.empty]
        return (None, ()) if takes_any else ([it.name for it in named], required)


def item_class_of(settings: BaseSettings, of_spider: Any = None) -> ItemClass | None:
    if of_spider:
        return ItemClass(of_spider, "item_class")
    return ItemClass(given, "NARY_ITEM_CLASS") if (given := settings["NARY_ITEM_CLASS"]) else None


def _pydantic_names(name: str, field: Any, config: Mapping[str, Any]) -> list[str]:
    alias = field.validation_alias or field.alias or name
    aliases = [getattr(it, "path", [it])[0] for it in getattr(alias, "choices", [alias])]
    return [*aliases, name] if config.get("populate_by_name") or config.get("validate_by_name") else aliases


def _place_of(column: str, items: Sequence[nodes.Item]) -> str:
    item = next(it for it in items if column in it.columns)
    return next((it.place for it in item.children if getattr(it, "name", None) == column), item.place)
