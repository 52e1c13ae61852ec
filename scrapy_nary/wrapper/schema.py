"""The keys of the wrapper file, as docs/wrapper-file.md lists them.

A key's name and default are the format, and never change with the code. To store a new attribute, add a
`Key` with a default: files without it still load, and wrappers that do not use it are written as before.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from scrapy_nary.wrapper.anchors import Anchor
from scrapy_nary.wrapper.codecs import (
    COUNT,
    FLAG,
    TEXT,
    WORD_SET,
    Codec,
    Key,
    by_name,
    checked,
    list_of,
    mapping_of,
    object_of,
)
from scrapy_nary.wrapper.filters import PASS_ALL, Test
from scrapy_nary.wrapper.profile import ColumnProfile, Profile, ValueSummary
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import RouteScope


@dataclass(frozen=True, slots=True)
class StoredWrapper:
    columns: tuple[str, ...]
    cascades: tuple[Cascade, ...]
    profile: Profile | None = None


def _encode_test(test: Test) -> str:
    return f"{'not ' * test.negated}{test.axis} {test.property}={test.value}"


def _decode_test(data: Any) -> Test:
    subject, _, value = checked(str, data).partition("=")
    axis, _, name = subject.removeprefix("not ").partition(" ")
    return Test(axis, name, value, negated=subject.startswith("not "))


def _decode_digests(data: Any) -> tuple[tuple[str, ...], ...]:
    return tuple(() if cell == "-" else tuple(cell.split("+")) for cell in checked(str, data).split())


_TEXTS = list_of(TEXT)
_FILTER = list_of(list_of(Codec(_encode_test, _decode_test)))
_CLUES = mapping_of(mapping_of(COUNT))
_DIGESTS = Codec(lambda cells: " ".join("+".join(cell) or "-" for cell in cells), _decode_digests)


def _counted_in(total: str, make: Callable[..., Any], *keys: Key) -> Codec:
    """An object whose `clues` are counted among a `total`. What holds for "all" stays so with more labels."""
    plain = object_of(make, *keys)

    def swapped(data: dict[str, Any], old: object, new: object) -> dict[str, Any]:
        clues = {
            family: {clue: new if count == old else count for clue, count in counts.items()}
            for family, counts in data.get("clues", {}).items()
        }
        return {**data, "clues": clues} if clues else data

    return Codec(
        lambda held: swapped(data := plain.encode(held), data.get(total), "all"),
        lambda data: plain.decode(swapped(data, "all", data.get(total))),
    )


_ANCHOR = object_of(
    Anchor,
    Key("tag", "tag", TEXT),
    Key("class", "class_name", TEXT, ""),
    Key("nth", "nth", COUNT, 1),
)
_SCOPE = object_of(
    RouteScope,
    Key("kind", "kind", TEXT),
    Key("anchor", "anchor", _ANCHOR, None),
    Key("edge", "option", TEXT, ""),
)
_ROUTE = object_of(
    Route,
    Key("scope", "scope", _SCOPE),
    Key("tag", "tag", TEXT),
    Key("filter", "filter", _FILTER, PASS_ALL),
    Key("nth", "nth", COUNT, 1),
    Key("reading", "reading", TEXT, "text"),
    Key("regexp", "regexp", TEXT, ""),
    Key("separator", "separator", TEXT, ""),
    Key("joined", "joined", FLAG, False),
)
_STAGE = object_of(
    Stage,
    Key("routes", "routes", list_of(_ROUTE)),
    Key("fallbacks", "fallbacks", list_of(_ROUTE), ()),
    Key("kinds", "kinds", _TEXTS, ()),
    Key("other_kinds", "other_kinds", _TEXTS, ()),
    Key("shared", "shared", FLAG, False),
    Key("rivals", "rivals", list_of(_ROUTE), ()),
    Key("votes", "votes", list_of(COUNT), ()),
)
_SEED = object_of(
    Seed,
    Key("tag", "tag", TEXT, ""),
    Key("filter", "filter", _FILTER, PASS_ALL),
    Key("tree", "tree", TEXT, "page"),
    Key("table_heading", "table_heading", TEXT, ""),
    Key("as_written", "as_written", FLAG, False),
    Key("mends_end_tags", "mends_end_tags", FLAG, False),
    Key("reads_frameworks", "reads_frameworks", FLAG, False),
)
_VALUES = _counted_in(
    "size",
    ValueSummary,
    Key("example", "example", TEXT, ""),
    Key("form", "form", TEXT, ""),
    Key("shortest", "shortest", COUNT, 0),
    Key("longest", "longest", COUNT, 0),
    Key("wordy", "is_wordy", FLAG, False),
    Key("separators", "separators", _TEXTS, ()),
    Key("overlaps", "overlaps", list_of(COUNT), ()),
    Key("in_menus", "is_in_menus", FLAG, False),
    Key("template_texts", "template_texts", WORD_SET, frozenset()),
    Key("template_openings", "template_openings", WORD_SET, frozenset()),
    Key("size", "size", COUNT, 0),
    Key("clues", "clues", _CLUES, {}),
    Key("digests", "digests", _DIGESTS),
)
_COLUMN_PROFILE = _counted_in(
    "places",
    ColumnProfile,
    Key("filled", "filled", COUNT, 0),
    Key("places", "places", COUNT, 0),
    Key("rank", "rank", COUNT, 0),
    Key("kinds", "kinds", _TEXTS, ()),
    Key("lookalikes", "lookalikes", COUNT, 0),
    Key("markup_lookalikes", "markup_lookalikes", COUNT, 0),
    Key("label_words", "label_words", WORD_SET, frozenset()),
    Key("probes", "probes", WORD_SET, frozenset()),
    Key("paths", "paths", WORD_SET, frozenset()),
    Key("label_paths", "label_paths", WORD_SET, frozenset()),
    Key("unchecked", "is_unchecked", FLAG, False),
    Key("values", "values", _VALUES),
    Key("clues", "clues", _CLUES, {}),
)
_PROFILE = object_of(
    Profile,
    Key("rows", "rows", list_of(COUNT)),
    Key("salt", "salt", TEXT),
    Key("columns", "columns", list_of(_COLUMN_PROFILE)),
    Key("texts", "texts", WORD_SET, frozenset()),
    Key("markup", "markup", WORD_SET, frozenset()),
    Key("record_paths", "record_paths", WORD_SET, frozenset()),
    Key("other_paths", "other_paths", WORD_SET, frozenset()),
    Key("unmet", "unmet", COUNT, 0),
    Key("has_one_list", "has_one_list", FLAG, False),
)


def _wrapper(columns: Sequence[str]) -> Codec:
    cascade = object_of(
        Cascade,
        Key("seed", "seed", _SEED),
        Key("min_own_values", "min_own_values", COUNT, 1),
        Key("min_values_if_untypical", "min_values_if_untypical", COUNT, 0),
        Key("typical_seed", "typical_seed", _FILTER, PASS_ALL),
        Key("near_records", "near_records", FLAG, False),
        Key("each_slot", "each_slot", FLAG, False),
        Key("rules", "stages", by_name(columns, _STAGE)),
    )
    return object_of(
        StoredWrapper,
        Key("columns", "columns", _TEXTS),
        Key("cascades", "cascades", list_of(cascade)),
        Key("profile", "profile", _PROFILE, None),
    )


def encode(stored: StoredWrapper) -> dict[str, Any]:
    return _wrapper(stored.columns).encode(stored)


def decode(body: dict[str, Any]) -> StoredWrapper:
    return _wrapper(_TEXTS.decode(body.get("columns"))).decode(body)
