"""Reading a wrapper of format 1, which had other keys, and kept training values in clear."""

from dataclasses import replace
from typing import Any

from scrapy_nary.wrapper import schema
from scrapy_nary.wrapper.codecs import COUNT, TEXT, WORD_SET, checked, list_of
from scrapy_nary.wrapper.profile import ColumnProfile, Profile, ValueSummary
from scrapy_nary.wrapper.value_summary import Cells, with_values

_NEW_KEYS = {
    "class_name": "class",
    "option": "edge",
    "cut": "regexp",
    "spares": "fallbacks",
    "foreign": "other_kinds",
    "least": "min_own_values",
    "enough": "min_values_if_untypical",
    "typical": "typical_seed",
    "rescues": "near_records",
}


def decode_version_1(body: dict[str, Any]) -> schema.StoredWrapper:
    columns = body["columns"]
    cascades = _renamed(body["cascades"])
    for cascade in cascades:
        cascade["seed"]["as_written"] = True
        cascade["rules"] = dict(zip(columns, cascade.pop("stages"), strict=True))
    stored = schema.decode({"columns": columns, "cascades": cascades})
    return replace(stored, profile=_profile(body["profile"])) if "profile" in body else stored


def _renamed(data: Any, key: str = "") -> Any:
    if key in ("filter", "typical"):
        return [[_test(*test) for test in clause] for clause in data]
    if isinstance(data, dict):
        return {_NEW_KEYS.get(key, key): _renamed(value, key) for key, value in data.items()}
    return list(map(_renamed, data)) if isinstance(data, list) else data


def _test(axis: str, name: str, value: str, negated: bool) -> str:
    return f"{'not ' * checked(bool, negated)}{axis} {name}={checked(str, value)}"


def _profile(data: dict[str, Any]) -> Profile:
    profile = Profile(
        rows=list_of(COUNT).decode(data["rows"]),
        columns=tuple(map(_column, data["columns"])),
        texts=WORD_SET.decode(data.get("texts", "")),
        markup=WORD_SET.decode(data.get("markup", "")),
        record_paths=WORD_SET.decode(data.get("record_paths", "")),
        other_paths=WORD_SET.decode(data.get("other_paths", "")),
    )
    return with_values(profile, list(map(_cells, data["columns"])))


def _column(data: dict[str, Any]) -> ColumnProfile:
    clues: dict[str, dict[str, int]] = {}
    for family, clue, count in checked(dict, data).get("clues", []):
        clues.setdefault(TEXT.decode(family), {})[TEXT.decode(clue)] = COUNT.decode(count)
    return ColumnProfile(
        filled=COUNT.decode(data.get("filled", 0)),
        places=COUNT.decode(data.get("places", 0)),
        kinds=list_of(TEXT).decode(data.get("kinds", [])),
        clues=clues,
        values=ValueSummary(),
        lookalikes=COUNT.decode(data.get("lookalikes", 0)),
        markup_lookalikes=COUNT.decode(data.get("twins", 0)),
        rank=COUNT.decode(data.get("rank", 0)),
    )


def _cells(column: dict[str, Any]) -> Cells:
    """A cell had a line for each item."""
    return [cell.split("\n") if cell else [] for cell in list_of(TEXT).decode(column.get("values", []))]
