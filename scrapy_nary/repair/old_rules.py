"""What is kept of the old rules. They have met pages that the few of a repair may not include."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from scrapy_nary.drift.profile import take_profile
from scrapy_nary.model import Wrapper
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import fill, run
from scrapy_nary.wrapper.fallbacks import is_wording, naming_tests
from scrapy_nary.wrapper.filters import ANY_TAG, Test
from scrapy_nary.wrapper.rules import Cascade, Route, Stage, Value
from scrapy_nary.wrapper.scopes import RouteScope

_PAGE = RouteScope("page")
_HEADERS = ("header", "row-header")


def by_name(routes: Iterable[Route], scope: RouteScope = _PAGE) -> list[Route]:
    """The routes that go by a name, such as a label or a class, in another scope and then for any tag."""
    routes = [it for it in routes if it.nth <= 1]
    named = [replace(it, scope=scope) for it in routes if wordings(it) or all(map(naming_tests, it.filter))]
    in_json = [it for it in routes if it.scope.kind == "json"]
    return list(dict.fromkeys([*in_json, *named, *(loose for it in named for loose in _loosened(it))]))


def wordings(route: Route) -> list[Test]:
    """Its tests of what the page calls a value, of a word of that, or of a link's own text."""
    plain = {it: it._replace(axis="", property=it.property.removesuffix("-word")) for it in route.filter[0]}
    return [test for test, it in plain.items() if is_wording(it) and not it.negated]


def _loosened(route: Route) -> Iterator[Route]:
    """By its words alone, if it has some. A header may have become a label."""
    words = wordings(route)
    # All that is around an element may start as it does, and the innermost is meant.
    rest = [Test("child", "starts", it.value, True) for it in words if it[:2] == ("self", "starts")]
    labels = [it._replace(property="own-label") if it.property in _HEADERS else it for it in words]
    for tests in words, labels:
        yield replace(route, tag=ANY_TAG, filter=((*tests, *rest),) if tests else route.filter)


def with_old_routes(new: Cascade, old: Wrapper, views: Sequence[View]) -> Cascade:
    """An old route stays if it reads the same, by its words or with new names in its tests.

    An absent column keeps all that read nothing.
    """
    seeds = {view: [it.seed for it in run([new], view)] for view in views}

    def values(*routes: Route) -> list[Value | None]:
        records = (it for view, some in seeds.items() for it in fill([Stage(routes)], some, view))
        return [hit.value if hit else None for record in records for hit in record.hits]

    own = (route.scope for it in new.stages if not it.shared for route in it.routes)
    usual = next((it for it in own if it.kind not in ("self", "json")), RouteScope("inside"))
    stages = []
    for now, was in zip(new.stages, old.cascades[0].stages, strict=True):
        scope = now.routes[0].scope if now.routes else usual
        routes, wanted = by_name(was.routes, scope if new.seed.tag else _PAGE), values(*now.routes)
        agreeing = tuple(it for it in routes if values(it) == wanted)
        lost = set(map(_form, was.routes[:1])).difference(map(_form, now.routes))
        renamed = (it for it in now.rivals if _form(it) in lost)
        kept = chain(filter(wordings, agreeing), (it for it in renamed if values(it) == wanted))
        if not now.routes:
            now = Stage(agreeing, kinds=was.kinds, shared=was.shared)
        elif route := next(kept, None):
            rivals = tuple(now.routes[0] if it == route else it for it in now.rivals)
            now = replace(now, routes=(route,), fallbacks=(), rivals=rivals, votes=())
        stages.append(now)
    return replace(new, stages=tuple(stages))


def _form(route: Route) -> object:
    """What new names for classes and tags leave of it."""
    tests = frozenset(it._replace(value="") for clause in route.filter for it in clause)
    return tests, route.reading, route.regexp, route.nth


def profiled(
    cascades: Sequence[Cascade], old: Wrapper, absent: Collection[str], views: Sequence[View]
) -> Wrapper:
    """An absent column keeps its profile, and the old rows follow the new, for drift and a later repair."""
    before = old.profile
    profile = take_profile(cascades, views, salt=before.salt if before else "")
    if profile and before and absent:
        columns = []
        for name, now, was in zip(old.columns, profile.columns, before.columns, strict=True):
            column = replace(was, is_unchecked=True) if name in absent else now
            digests = now.values.digests + was.values.digests
            columns.append(replace(column, values=replace(column.values, digests=digests)))
        profile = replace(profile, columns=tuple(columns))
    return Wrapper(old.columns, cascades, profile)
