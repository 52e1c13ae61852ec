"""Every test that an element passes, and the features that its cost comes from."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from itertools import combinations

from scrapy_nary.learning.costs import Features
from scrapy_nary.learning.spellings import typed
from scrapy_nary.learning.value_index import ValueIndex
from scrapy_nary.page.document import Element
from scrapy_nary.page.features import PROPERTIES, STEMS, gists, start_of_text, stems
from scrapy_nary.page.labels import plain_captions_of, words_before
from scrapy_nary.page.readings import LINK_ATTRIBUTES
from scrapy_nary.page.signature import NAME_PART, stem
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.filters import AXES, Test, time_rank

_Fact = Callable[[Element, View], Collection[object]]

_NAMES = ("tag", "class", "class-stem", "class-word", "id-stem", "attribute")
_SHORT_WORD = 3
_CACHED_RUNS = 128
_PLACES = ("position", "position-from-end")
_NOT_ASKED = (
    "tag exists header-part table-width hidden inner-class inner-text teaser label label-gist label-word "
    "wording struck after-word next-label"
).split()


def _words_before(element: Element, view: View) -> Collection[str]:
    """A link or a list's item before a value is mostly another value."""
    holder = words_before(element, view).holder
    is_value = holder.tag == "a" or (holder.tag == "li" and holder not in element.iterancestors("li"))
    return () if is_value else PROPERTIES["after"](element, view)


def _starts(element: Element, view: View) -> Collection[str]:
    """The colon of a time ends no label."""
    found = PROPERTIES["starts"](element, view)
    return [
        it for it in found if not (it[-1].isdigit() and _TIME.match(start_of_text(element, view), len(it)))
    ]


# Any text after a value may be its caption, but a rule is made only of one that the page shows to be.
_OFFERED = {**PROPERTIES, "caption": plain_captions_of, "after": _words_before, "starts": _starts}
_OFFERED |= {
    "caption-gist": gists(plain_captions_of),
    **{it: stems(_OFFERED[of]) for of, it in STEMS.items()},
}
_ASKED = {
    "self": tuple(name for name in PROPERTIES if name not in _NOT_ASKED),
    "parent": (*_NAMES, *_PLACES, "children", "own-label", "caption", "starts", "opening", "tooltip"),
    "grandparent": (*_NAMES, *_PLACES, "own-label", "opening"),
    "great-grandparent": (*_NAMES, "position"),
    "ancestor": _NAMES,
    "previous": ("exists", "tag", "class", "kind"),
    "next": ("exists", "tag", "class", "kind", "text"),
    "line": ("starts", "kind", "first-character", "has-digit", "form"),
    "child": ("exists", "tag", "class", "class-stem", "text"),
    "descendant": ("tag", "class", "class-stem"),
}
_OUTSIDE_TABLES = tuple(
    name for name in _ASKED["self"] if not name.startswith(("header", "row", "column", "cell"))
)

_NAMING_ATTRIBUTES = re.compile(
    r"id|itemprop|itemtype|property|name|role|rel|type|key|headers|scope|"
    r"data-(?:test\w*|test-id|qa|cy|label|th|title|field|name|key|col\w*|role|stat)"
)
# These tell a record's place or state in its list, not what it is.
_STATE_CLASS = re.compile(
    r"(?:^|[-_])(?:odd|even|first|last|alt|alternate|active|selected|current|highlight\w*|stripe\w*)(?:$|[-_\d])"
    r"|(?:^|[-_]|lazy)load(?:ed|ing)$|^(?:entered|aos-animate|in-view)$"  # Scripts add these as one scrolls.
    r"|(?:Odd|Even|First|Last|Alt|Active|Selected)(?![a-z])"
)
_LAYOUT_CLASS = re.compile(
    r"clearfix|clear|left|right|center|bold|small|large|hidden|flex|grid|block|nowrap|none|container|wrap(?:per)?"
    r"|(?:col|[mp][trblxy]?|[wh]|d|text|font|bg|float|pull|align|justify|items|flex|gap|border)-.*"
)
_NUMBER = re.compile(r"(?<![\w-])\d")
_TIME = re.compile(r":\d\d")
_FIGURE = re.compile(r"(?<!\S)\d\S*(?= )|(?<= )\d\S*")  # Among words.
_PAGE_TEXT = frozenset(
    "own-label own-label-word own-label-gist caption caption-gist after heading heading-word header "
    "header-word header-gist row-header row-header-word row-header-gist table-header table-row-header text "
    "word starts opening gist unit-after cell-above tooltip".split()
).union(STEMS.values())
_NAMING = frozenset(
    {*_NAMES[1:], *_PAGE_TEXT, "header-level", "link-start", "link-path", "icon", "own-icon", "icon-after"}
    - {"after", "after-stem", "word"}
)
_SHAPES = frozenset({"kind", "first-character", "form", "has-digit", "unit", "placeholder", "filled", "word"})

# Sets of tests are compared all the time, which is much quicker if equal tests are one object.
_test = lru_cache(maxsize=1 << 17)(Test)


def _markup(element: Element, view: View) -> Collection[object]:
    return element.tag, *element.items()


def _text(element: Element, view: View) -> Collection[object]:
    return (start_of_text(element, view),)


# Properties that follow from one fact about an element. Their tests are made once for each such fact.
_FOLLOW_FROM: dict[_Fact, str] = {
    _markup: "tag exists class classes class-stem class-word id-stem attribute has-attribute link-start "
    "link-path tooltip",
    _text: "text text-stem gist word starts starts-stem kind first-character form has-digit unit placeholder",
    **{
        _OFFERED[name]: f"{name} {name}-gist {name}-word {name}-stem"
        for name in ("own-label", "caption", "heading", "header", "row-header", "after")
    },
}
_FACTS = {name: fact for fact, names in _FOLLOW_FROM.items() for name in names.split()}


class ElementTests:
    def __init__(self, index: ValueIndex) -> None:
        self._index = index
        self._axes = {axis: _AxisTests(axis, names, index.view) for axis, names in _ASKED.items()}
        self._ancestor, self._in_cell = self._axes.pop("ancestor"), self._axes.pop("self")
        self._outside_tables = _AxisTests("self", _OUTSIDE_TABLES, index.view)
        self._one = cache(frozenset[Test])  # Equal sets become one object.
        self._above: dict[Element | None, frozenset[Test]] = {None: frozenset()}
        self._parts: dict[Element, list[frozenset[Test]]] = {}
        self._all: dict[Element, frozenset[Test]] = {}
        self.places = lru_cache(maxsize=_CACHED_RUNS)(self._places)  # Many columns have the same candidates.

    def of(self, element: Element) -> frozenset[Test]:
        if (tests := self._all.get(element)) is None:
            tests = self._all[element] = frozenset().union(*self.parts(element))
        return tests

    def parts(self, element: Element) -> list[frozenset[Test]]:
        """Its tests, in sets that it shares with other elements."""
        if (parts := self._parts.get(element)) is None:
            own = self._in_cell if self._index.is_in_data_cell(element) else self._outside_tables
            near = {seen[node] for axis, seen in self._axes.items() for node in AXES[axis](element)}
            parts = self._parts[element] = [self.around(element), *own.parts(element), *near]
        return parts

    def _places(self, elements: tuple[Element, ...]) -> dict[frozenset[Test], int]:
        """Each of their sets of tests, with a bit for each element that has it."""
        found: dict[frozenset[Test], int] = defaultdict(int)
        for number, element in enumerate(elements):
            bit = 1 << number
            for part in self.parts(element):
                found[part] |= bit
        return found

    def around(self, element: Element) -> frozenset[Test]:
        """The tests on its ancestors that an element passes."""
        trail = []
        while (element := element.getparent()) not in self._above:
            trail.append(element)
        tests = self._above[element]
        for node in reversed(trail):
            new = self._ancestor[node]
            tests = self._above[node] = tests if new <= tests else self._one(tests | new)
        return tests


class _AxisTests(dict[Element, frozenset[Test]]):
    """The tests that a node makes true for an element that has it on `axis`."""

    def __init__(self, axis: str, names: Sequence[str], view: View) -> None:
        self._axis, self._view = axis, view
        self._union = cache(frozenset[Test]().union)
        groups = defaultdict(list)
        for name in names:
            groups[_FACTS.get(name, _OFFERED[name])].append(name)
        self._groups = [(fact, its, dict[object, frozenset[Test]]()) for fact, its in groups.items()]

    def __missing__(self, node: Element) -> frozenset[Test]:
        tests = self[node] = self._union(*self.parts(node))
        return tests

    def parts(self, node: Element) -> list[frozenset[Test]]:
        axis, view, found = self._axis, self._view, list[frozenset[Test]]()
        if node.tag == "html" or (node.tag == "body" and axis != "parent"):
            return found  # What is true of the whole page tells nothing apart.
        for fact, names, known in self._groups:
            if key := tuple(fact(node, view)):
                if (tests := known.get(key)) is None:
                    tests = known[key] = frozenset(
                        [
                            _test(axis, name, it)
                            for name in names
                            for it in _OFFERED[name](node, view)
                            if it != "tbody"
                        ]
                    )
                found.append(tests)
        return found


def features_of(test: Test, data: Collection[str], repeated: bool) -> Features:
    """`data` is `TrainingSet.data`. `repeated` says that the test was seen to hold on different pages."""
    name, value = test.property, test.value
    features: dict[str, float] = {f"property.{name}": 1, "test.negated": test.negated}
    features["test.time_rank"] = time_rank(test)
    if test.axis != "self":
        features[f"axis.{test.axis}"] = 1
    if name == "attribute":
        attribute, _, value = value.partition("=")
        features["test.naming_attribute"] = bool(_NAMING_ATTRIBUTES.fullmatch(attribute))
        features["test.numbered_id"] = attribute == "id" and stem(value) != value
        features["test.labelled_value"] = any(typed(it) in data for it in (value, *_FIGURE.findall(value)))
        features["test.names_value"] = _names_value(value, data)
        features["test.one_link"] = attribute in LINK_ATTRIBUTES
        features["test.text_with_number"] = (
            attribute != "style" and " " in value and bool(_NUMBER.search(value))
        )
    elif name.startswith("class"):
        features["test.state_or_layout_class"] = is_style(value)
        features["test.names_value"] = _names_value(value, data)
        if name == "class-stem":
            features["test.wordless_class_stem"] = not re.search(r"[^\W\d_]{4}", value)
        elif stem(value) != value:
            features["test.numbered_class" if re.fullmatch(r"\D+\d\d?", value) else "test.hashed_class"] = 1
    elif name.startswith("link"):
        features["test.names_value"] = _names_value(value, data)
        features["test.link_depth"] = len(NAME_PART.findall(value.rpartition("//")[2].partition("/")[2])[1:])
    elif name in (*_PLACES, "row"):
        features["test.later_position"] = min(int(value) - 1, 6)
    elif name in _PAGE_TEXT:
        is_word = name.endswith("word")
        features["test.labelled_value"] = typed(value) in data or (is_word and f" {typed(value)}" in data)
        features["test.names_value"] = _names_value(value, data)
        features["test.text_with_number"] = bool(_NUMBER.search(value))
        features["test.text_without_letters"] = not any(map(str.isalpha, value))
        features["test.long_text"] = max(value.count(" ") - 3, 0)
        features["test.text_of_one_page"] = not repeated and name not in (
            "own-label",
            "caption",
            "starts",
            "header",
        )
    return features


def _names_value(name: str, data: Collection[str]) -> bool:
    """Whether a class, a link or a text spells a labelled value, as ``in-stock`` may."""
    words = NAME_PART.findall(name.casefold())
    runs = ("".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
    return any(
        run in data
        for run in (*runs, *map(typed, name.split()))
        if len(run) > _SHORT_WORD and not run.isdigit()
    )


def is_style(name: str) -> bool:
    """Whether a class tells an element's state or looks, and not what it is."""
    return bool(_STATE_CLASS.search(name) or _LAYOUT_CLASS.fullmatch(name))


def is_own(test: Test, *properties: str) -> bool:
    """Whether the test asks the element itself for one of these."""
    return test.axis == "self" and test.property in properties


def is_naming(test: Test) -> bool:
    """Whether the test says what the element is, as a class or a label does."""
    return test.property in _NAMING and not test.negated and not is_positional(test)


@lru_cache(maxsize=1 << 15)
def is_positional(test: Test) -> bool:
    """Whether a record or a value that comes or goes nearby changes the answer."""
    if test.property in (*_PLACES, "row", "column", "children", "after", "after-stem") or test.axis in (
        "previous",
        "next",
    ):
        return True
    return test.property.startswith("class") and bool(_STATE_CLASS.search(test.value))


def is_about_text(test: Test) -> bool:
    """Whether the test looks at the value itself."""
    return test.property in _SHAPES
