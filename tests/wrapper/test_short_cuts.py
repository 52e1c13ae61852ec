"""Each quick way to find elements agrees with a plain reading of the rule, on random pages."""

import gc
import json
from itertools import islice
from random import Random

import lxml.html
import pytest
from lxml import etree
from scrapy import Selector
from scrapy.http import HtmlResponse

from scrapy_nary import Wrapper
from scrapy_nary.drift.monitor import observe
from scrapy_nary.page.document import parse
from scrapy_nary.page.features import PROPERTIES
from scrapy_nary.page.view import View
from scrapy_nary.wrapper import filters
from scrapy_nary.wrapper.anchors import Anchor
from scrapy_nary.wrapper.extraction import run
from scrapy_nary.wrapper.filters import AXES, PASS_ALL, bind
from scrapy_nary.wrapper.lookup import search
from scrapy_nary.wrapper.rules import Cascade, Route, Seed, Stage
from scrapy_nary.wrapper.scopes import Frame, RouteScope, candidates
from tests.repair.shop import cards, detail, products, table, trained

TAGS = ["div", "div", "span", "span", "b", "a", "p"]
TEXTS = ["", "", " ", "\u2003", ":", "Price:", "Net weight", "Price: 4", "12 kg", "Größe", "<!--x-->"]
# The space keeps a script out of the middle of a word, which a search for that word is known to miss.
TEXTS += [" <script>Price</script>", '<i class="pin"></i>', '<svg><use href="#bed"></use></svg>']
ATTRIBUTES = ["", "", 'class="a"', 'class="ab  a"', 'class="a-b c1"', 'class="c22 label"', 'id="n7"']
ATTRIBUTES += ['itemprop="x"', 'title="it\'s"', 'href="/p/1"', 'href="//s.test/p/2"', "hidden"]
ATTRIBUTES += ['style="display: none"']
# The properties that have a short cut, and some that have none.
NAMES = """tag class classes class-stem class-word id-stem attribute link-start link-path position hidden
label own-label after caption text starts word kind row-header row-header-word row-header-gist
header table-header children icon icon unit""".split()


def markup(rng, depth=3):
    parts = [rng.choice(TEXTS)]
    for _ in range(rng.randint(1, 3) if depth else 0):
        if rng.random() < 0.1:
            rows = ("".join(f"<td>{markup(rng, rng.randint(0, 1))}</td>" for _ in "ab") for _ in "abc")
            parts.append(f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>")
        else:
            tag, inner = rng.choice(TAGS), markup(rng, rng.randrange(depth))
            parts.append(f"<{tag} {rng.choice(ATTRIBUTES)}>{inner}</{tag}>{rng.choice(TEXTS[:8])}")
    return "".join(parts)


def page(rng):
    view = View(parse(f"<body>{''.join(markup(rng) for _ in range(8))}"))
    return view, list(view.document.root.iter(etree.Element))


def rule_for(rng, element, view):
    """Tests that hold for the element, some of them negated."""

    def tests():
        while True:
            axis, name = rng.choice(["self"] * 12 + list(AXES)), rng.choice(NAMES)
            for node in islice(AXES[axis](element), 1):
                if values := sorted(PROPERTIES[name](node, view)):
                    yield filters.Test(axis, name, rng.choice(values), rng.random() < 0.15)

    return tuple(tuple(islice(tests(), rng.randint(1, 2))) for _ in range(rng.choice([1, 1, 1, 2])))


def passes(rule, element, view):
    def has(test, node):
        if test.property == "link-start":  # A rule asks for any start; the property offers only some.
            return node.get("href", "").startswith(test.value)
        return test.value in PROPERTIES[test.property](node, view)

    def holds(test):
        return any(has(test, node) for node in AXES[test.axis](element)) != test.negated

    return any(all(map(holds, clause)) for clause in rule)


@pytest.mark.parametrize("seed", range(8))
def test_a_search_finds_what_passes(seed):
    view, elements = page(rng := Random(seed))
    root = elements[0]
    for element in rng.choices(elements[2:], k=60):
        rule, tag = rule_for(rng, element, view), rng.choice([element.tag, "*"])
        wanted = [it for it in root.iter(tag) if passes(rule, it, view)]
        assert list(filter(bind(rule, view), root.iter(tag))) == wanted, rule
        assert list(search(root, tag, rule, view)) == wanted, rule
        in_any_order = search(root, tag, rule, View(view.document), in_order=False)
        assert sorted(in_any_order, key=elements.index) == wanted, rule


@pytest.mark.parametrize("seed", range(8))
def test_a_scope_gives_those_of_its_elements_that_pass(seed):
    view, elements = page(rng := Random(seed))
    frame = Frame(view, sorted(rng.sample(elements[2:], 8), key=elements.index))
    for element in rng.choices(elements[2:], k=40):
        rule, tag = rule_for(rng, element, view), rng.choice([element.tag, "*"])
        kind = rng.choice(["inside", "within", "after", "before", "above", "below"])
        scope = RouteScope(kind, None if kind == "inside" else Anchor(rng.choice(["body", "div"])))
        asked = rng.choice([None, [1, 4, 5]])
        every = candidates(scope, Frame(View(view.document), frame.seeds), tag, PASS_ALL)[0]
        if len(set(map(id, every))) < len(every):
            continue  # Seeds share an iterator.
        wanted = [[it for it in every[n] if passes(rule, it, view)] for n in asked or range(8)]
        if rng.random() < 0.2:
            list(search(elements[0], tag, rule, view))  # As seeds are sought, which may index the page.
        found, keep = candidates(scope, frame, tag, rule, asked)
        assert [[it for it in each if not keep or keep(it)] for each in found] == wanted, (scope, rule)


@pytest.mark.parametrize("seed", range(10))
def test_above_and_below_are_all_of_the_anchor_but_its_seeds(seed):
    view, elements = page(rng := Random(seed))
    seeds = sorted(rng.sample(elements[2:], 8), key=elements.index)
    for tag, nth in ("span", 1), ("*", 1), ("div", 2):
        below, above = (
            candidates(RouteScope(kind, Anchor("div", nth)), Frame(view, seeds), tag, PASS_ALL)[0]
            for kind in ("below", "above")
        )
        for start, later, earlier in zip(seeds, below, above, strict=True):
            divs = [it for it in (start, *start.iterancestors()) if it.tag == "div"][nth - 1 : nth]
            nodes = [it for div in divs for it in div.iter(tag) if it not in seeds]
            before = [it for it in nodes if elements.index(it) < elements.index(start)]
            assert list(later) == nodes[len(before) :]
            assert list(earlier) == [*before, *start.iterdescendants(tag)][::-1]


@pytest.mark.parametrize("row", ["<input type=hidden><td>Price<td>5", "<form><th>Price<td>5</form>"])
def test_a_row_header_need_not_be_the_first_thing_in_its_row(row):
    view = View(parse(f"<table><tr>{row}</table>"))
    rule = ((filters.Test("self", "row-header", "Price"),),)
    assert [it.text for it in search(view.document.root, "td", rule, view)] == ["5"]


@pytest.mark.parametrize("name", ["link-start", "link-path"])
def test_a_search_asks_the_parent_for_its_link(name):
    view = View(parse('<a href="/about"><b>About</b></a><a href="/p/1"><b>Lamp</b></a>'))
    rule = ((filters.Test("parent", name, "/p/"),),)
    assert [it.text for it in search(view.document.root, "b", rule, view)] == ["Lamp"]


def test_the_first_caption_of_a_page_comes_first():
    view = View(parse("<div><p>4</p><p><i></i>Bedrooms</p></div><div><p>1</p><b>Bedrooms</b></div>"))
    rule = ((filters.Test("self", "caption", "Bedrooms"),),)
    assert [it.text for it in search(view.document.root, "p", rule, view, in_order=False)] == ["4", "1"]


@pytest.mark.parametrize("inner", ["5", "<table><tr><td>Net weight<td>5</table>"])
def test_a_column_gives_its_cells_beside_a_header(inner):
    rows = "<tr><td>Sizes<td>1<tr><td rowspan=2>Net weight<td>2<tr><td>3<tr><td>Size (cm)<td>4"
    view = View(parse(f"<table>{rows}<tr><td><td>{inner}</table>"))
    frame = Frame(view, [view.document.root.find(".//td[2]")])
    for name, value in ("row-header", "Net weight"), ("row-header-word", "Net"), ("row-header-gist", "size"):
        rule = ((filters.Test("self", name, value),),)
        (every,), _ = candidates(RouteScope("column"), frame, "td", PASS_ALL)
        (found,), keep = candidates(RouteScope("column"), frame, "td", rule)
        wanted = [it for it in every if passes(rule, it, view)]
        assert list(filter(keep, found)) == wanted and len(wanted) > 1


@pytest.mark.parametrize("seed", range(10))
def test_after_a_seed_is_all_up_to_the_next_bound(seed):
    view, elements = page(rng := Random(seed))
    seeds = sorted(rng.sample(elements[2:], 8), key=elements.index)
    for tag, stop in ("span", ""), ("*", "b"), ("div", "div"), ("a", "p"):
        found, _ = candidates(RouteScope("after", Anchor("html"), stop), Frame(view, seeds), tag, PASS_ALL)
        for start, nodes in zip(seeds, found, strict=True):
            rest = elements[elements.index(start) + 1 :]
            end = next((n for n, it in enumerate(rest) if it in seeds or it.tag == stop), None)
            assert nodes == [it for it in rest[:end] if tag in (it.tag, "*")]


def data(rng, depth=4):
    if not depth or rng.random() < 0.2:
        return rng.choice(["", "A &amp; B", 7, None, True])
    if rng.random() < 0.3:
        return [data(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    keys = rng.sample(["name", "@name", "a b", "offers", "price", "item"], rng.randint(0, 3))
    return {key: data(rng, depth - 1) for key in keys} | rng.choice([{}, {"@type": "Book"}])


@pytest.mark.parametrize("seed", range(10))
def test_the_json_that_a_wrapper_leaves_out_changes_no_value(seed):
    rng, filled = Random(seed), 0
    tests = [("parent", "tag", "offers"), ("ancestor", "attribute", "type=Book"), ("self", "position", "2")]
    for _ in range(40):
        texts = [json.dumps(data(rng)) for _ in range(3)]
        texts[1] = rng.choice([texts[1].replace("name", r"n\u0061me"), texts[1].replace("}", ",}")])
        document = parse("".join(f'<script type="application/json">{it}</script>' for it in texts))
        rule = rng.choice([PASS_ALL, *(((filters.Test(*it),),) for it in tests)])
        tags = rng.sample(["name", "a_20b", "price", "item", "type"], 2)
        stages = tuple(Stage((Route(RouteScope("json"), it, rule, nth=rng.randrange(3)),)) for it in tags)
        wrapper = Wrapper(tags, [Cascade(Seed(), stages)])
        wanted = [[hit and hit.value for hit in it.hits] for it in run(wrapper.cascades, View(document))]
        assert [list(row.values()) for row in wrapper.extract(document)] == wanted
        filled += len(wanted)
    assert filled > 3


@pytest.mark.parametrize(
    "body",
    [
        *(
            f"{start}<p>é\0 <base href=/b/><pre>x{end}".encode()
            for start, end in [("", ""), (" \n", "<br> \n")]
        ),
        "\xa0<p>é</p>".encode(),
        "<pre>é<br>\xa0".encode(),
        "\ufeff<p>é</p>".encode(),
        b"<p>\xe9\xff</p>",
        pytest.param(b"<p>" + b"</q>" * 150 + b"\xe2\x82 </p>", id="after many errors"),
        b'<meta charset="koi8-r"><p>\xc3\xa9</p>',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_spider_gets_the_selector_that_scrapy_would_make_without_a_second_parse(body, encoding):
    ours, theirs = (HtmlResponse("http://s.test/", body=body, encoding=encoding) for _ in range(2))
    assert theirs.text  # Scrapy then makes its selector from the text.
    assert parse(ours).root is ours.selector.root
    assert type(ours.selector) is Selector and ours.selector.response is ours
    assert (ours.selector.get(), ours.selector.root.base) == (
        theirs.selector.get(),
        theirs.selector.root.base,
    )


@pytest.mark.parametrize("design", [cards, table, detail])
def test_a_spider_gets_the_elements_of_lxml_html_after_a_wrapper_has_run(design):
    text = detail(3)[0] if design is detail else design(products(3))
    response = HtmlResponse("http://s.test/", body=text.encode())
    wrapper = Wrapper.loads(trained(design).dumps(), "shop")
    gc.disable()
    try:
        assert wrapper.extract(response)
        assert observe(wrapper, parse(response), []).is_checked
        assert all(isinstance(it, lxml.html.HtmlElement) for it in response.selector.root.iter(etree.Element))
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "head", ["<tr><th>A<th>B<th>C", "<tr><td>A<td>B<td>C", "<tr><th rowspan=2>A<th colspan=2>D<tr><th>B<th>C"]
)
def test_the_cells_under_a_header_are_those_of_the_grid(head):
    body = "<tr><td>1<td><b>2</b><td>3<tr><th>4<td>5<td>6<tr><td colspan=2>7<td>8"
    view = View(parse(f"<table>{head}{body}</table>"))
    rows = list(view.document.root.iter("tr"))
    for name, value in ("header", "B"), ("header-gist", "c"), ("column", "2"), ("column", "3"):
        rule = ((filters.Test("self", name, value),),)
        for tag in "td", "th", "b":
            found, _ = candidates(RouteScope("inside"), Frame(View(view.document), rows), tag, rule)
            assert list(map(list, found)) == [
                [it for it in row.iter(tag) if passes(rule, it, view)] for row in rows
            ]
