"""Routes for the forms that a value takes in other records, though no labelled one shows them."""

from dataclasses import replace

from scrapy_nary.learning.filter_tests import is_own
from scrapy_nary.learning.route_results import RouteResults
from scrapy_nary.learning.value_index import SUBTITLE_TAGS
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS, Test
from scrapy_nary.wrapper.rules import Route

_AFTER_LABEL = r"^[^:：]*+[:：]\s*+(.+)"


def unlinked(route: Route, results: RouteResults) -> list[Route]:
    """For "Source: <a>Name</a>", a route to the same line where the name is no link."""
    labels = [test for test in route.filter[0] if is_own(test, "own-label") and not test.negated]
    hits = (results.hit(route, row) for row in results.seed_set.seeds)
    tags = {hit.element.getparent().tag for hit in hits if hit and labels}
    if (route.tag, route.reading, route.regexp, route.nth, len(tags)) != ("a", "text", "", 1, 1):
        return []
    tests = (Test("self", "starts", labels[0].value), *{OUTSIDE_TEASERS} & {*route.filter[0]})
    line = replace(route, tag=tags.pop(), filter=(tests,), regexp=_AFTER_LABEL)
    return [line] if results.agree_on_labels(line, route) else []


def at_any_level(route: Route, results: RouteResults) -> list[Route]:
    """For a title that is no ``h1``, the first heading: its tag and class follow its place in a book."""
    if not results.seed_set.is_detail or route.tag not in SUBTITLE_TAGS:
        return []
    hits = ((row.page.index, results.hit(route, row)) for row in results.seed_set.seeds)
    if not all(hit and [hit.element] == index.titles for index, hit in hits):
        return []
    clauses = tuple((Test("self", "tag", tag), OUTSIDE_TEASERS) for tag in SUBTITLE_TAGS)
    return [replace(route, tag=ANY_TAG, filter=clauses)]


def as_paragraphs(route: Route, results: RouteResults) -> list[Route]:
    """For a paragraph, the box of several that unlabelled records have between the same neighbours."""
    if (route.tag, route.reading, route.regexp, route.nth) != ("p", "text", "", 1):
        return []
    hits = ((row.page, results.hit(route, row)) for row in results.seed_set.seeds)
    tests = [page.features.of(hit.element) for page, hit in hits if hit]
    common = frozenset.intersection(*tests) if tests else frozenset()
    beside = [it for it in common if it.axis in ("previous", "next") and it.property in ("tag", "class")]
    box = replace(route, tag="div", filter=((*sorted(beside), Test("child", "tag", "p")),))
    if len(beside) < 2 or any(results.hit(box, row) for row in results.seed_set.seeds):
        return []
    found = [hit.element for hit in results.results(box).values() if hit]
    return [box] if found and all(len(it) > 1 and it[0].tag == "p" for it in found) else []
