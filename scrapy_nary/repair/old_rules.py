"""What is kept of the old rules. They have met pages that the few of a repair may not include."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from scrapy_nary.drift.profile import take_profile
from scrapy_nary.learning.filter_tests import is_positional
from scrapy_nary.page.view import View
from scrapy_nary.wrapper.extraction import fill, run
from scrapy_nary.wrapper.fallbacks import is_wording, naming_tests
from scrapy_nary.wrapper.filters import ANY_TAG, OUTSIDE_TEASERS, Test
from scrapy_nary.wrapper.model import Wrapper
from scrapy_nary.wrapper.routes import Hits
from scrapy_nary.wrapper.rules import Cascade, Route, Stage, Value
from scrapy_nary.wrapper.scopes import RouteScope

_PAGE = RouteScope("page")
_HEADERS = ("header", "row-header")


def is_named(route: Route) -> bool:
    """Whether it finds a value by a name, such as a label or a class, and not by its place."""
    return route.nth <= 1 and (route.scope.kind == "json" or all(map(naming_tests, route.filter)))


def goes_by_wording(route: Route) -> bool:
    """Whether that name is in the page's own words."""
    return is_named(route) and any(map(is_wording, naming_tests(route.filter[0])))


def by_name(routes: Iterable[Route], scope: RouteScope = _PAGE) -> list[Route]:
    """The named routes in another scope: as they are, and then for any tag and by the name alone."""
    named = [_in_scope(it, scope) for it in routes if is_named(it)]
    return list(dict.fromkeys([*named, *(loose for it in named for loose in _loosened(it))]))


def _in_scope(route: Route, scope: RouteScope) -> Route:
    return route if route.scope.kind == "json" else replace(route, scope=scope)


def _loosened(route: Route) -> Iterator[Route]:
    clause = route.filter[0]
    if words := [it for it in naming_tests(clause) if is_wording(it)]:
        # All that is around an element may start as it does, and the innermost is meant.
        rest = [Test("child", "starts", it.value, True) for it in words if it[:2] == ("self", "starts")]
        rest += [Test("self", "tag", it, True) for it in ("script", "style") if it != route.tag]
        rest += [OUTSIDE_TEASERS] * (OUTSIDE_TEASERS in clause)
        labels = [it._replace(property="own-label") if it.property in _HEADERS else it for it in words]
        yield from (replace(route, tag=ANY_TAG, filter=((*it, *rest),)) for it in (words, labels))
    elif route.scope.kind != "json":
        yield replace(route, tag=ANY_TAG)


def with_old_rules(new: Wrapper, old: Wrapper, absent: Sequence[int], views: Sequence[View]) -> Wrapper:
    """`new`, with the old routes that agree with it. The pages have no value of the `absent` columns."""
    return profiled([_Merger(it, old, views).cascade(absent) for it in new.cascades], old, absent, views)


class _Merger:
    def __init__(self, new: Cascade, old: Wrapper, views: Sequence[View]) -> None:
        self.new, self.old = new, old
        self.seeds = {view: [it.seed for it in run([new], view)] for view in views}

    def cascade(self, absent: Sequence[int]) -> Cascade:
        numbers = range(len(self.new.stages))
        stages = (self._unchecked(n) if n in absent else self._checked(n) for n in numbers)
        return replace(self.new, stages=tuple(stages)) if any(self.seeds.values()) else self.new

    def _read(self, stage: Stage) -> Hits:
        return [it.hits[0] for view, seeds in self.seeds.items() for it in fill([stage], seeds, view)]

    def _values(self, stage: Stage) -> list[Value | None]:
        return [hit.value if hit else None for hit in self._read(stage)]

    def _checked(self, number: int) -> Stage:
        """The old first route leads if it reads the same. Those for other layouts follow, if they agree."""
        stage, was = self.new.stages[number], self._old_stage(number)
        if not was.routes or not any(wanted := self._values(stage)):
            return stage
        is_tested = not (self.old.profile and self.old.profile.columns[number].is_unchecked)
        followers = by_name(was.routes[1:] if is_tested else (), stage.routes[0].scope)
        forms = (it for it in self._forms(was, stage) if self._values(Stage(it.routes)) == wanted)
        stage = next((it for it in forms if self._values(it) == wanted), stage)
        agreeing = (it for it in followers if self._values(Stage((*stage.routes, it))) == wanted)
        return replace(stage, routes=tuple(dict.fromkeys([*stage.routes, *agreeing])))

    def _forms(self, was: Stage, now: Stage) -> Iterator[Stage]:
        """The old stage, with its own tag and scope or those of the new values. Not one that only counts."""
        route, found = was.routes[0], next(filter(None, self._read(now))).element
        if route.nth > 1 or any(is_positional(test) for clause in route.filter for test in clause):
            return
        tags = [route.tag, found.tag, *(it.tag for it in islice(found.iterancestors(), 1))]
        scopes = [route.scope] * any(it.seed == self.new.seed for it in self.old.cascades)
        scopes += [now.routes[0].scope] * (now.routes[0].scope.kind not in ("self", "json"))
        for scope, tag in dict.fromkeys(product(scopes, tags)):
            first, *fallbacks = (
                _in_scope(replace(it, tag=tag) if it.tag == route.tag else it, scope)
                for it in (route, *filter(is_named, was.fallbacks))
            )
            kinds = tuple(dict.fromkeys(was.kinds + now.kinds))
            rivals = tuple(it for it in (now.routes[0], *now.rivals) if it != first)
            yield Stage((first,), tuple(fallbacks), kinds, was.other_kinds, now.shared, rivals)

    def _old_stage(self, number: int) -> Stage:
        """Of a cascade with the same seeds, if there is one."""
        return min(self.old.cascades, key=lambda it: it.seed != self.new.seed).stages[number]

    def _unchecked(self, number: int) -> Stage:
        """Only names are trusted. A route that finds something on these pages finds another thing."""
        was = self._old_stage(number)
        scope = self._scope_for(number)

        def is_silent(route: Route) -> bool:
            return not any(self._read(Stage((_in_scope(route, scope),))))

        routes = by_name(was.routes, scope)
        if not routes and all(map(is_silent, was.routes)):
            routes = by_name([*was.fallbacks, *was.rivals][:1], scope)
        return Stage(tuple(filter(is_silent, routes)), kinds=was.kinds, shared=was.shared)

    def _scope_for(self, number: int) -> RouteScope:
        """That of the column which stood nearest to this one."""
        if not self.new.seed.tag or self.old.profile is None:
            return _PAGE
        was, ranks = self.old.cascades[0].stages, [it.rank for it in self.old.profile.columns]
        others = sorted(
            (n for n, it in enumerate(self.new.stages) if it.routes and was[n].shared <= was[number].shared),
            key=lambda n: (was[n].shared != was[number].shared, abs(ranks[n] - ranks[number])),
        )
        scopes = (self.new.stages[n].routes[0].scope for n in others)
        return next((it for it in scopes if it.kind not in ("self", "json")), RouteScope("inside"))


def profiled(
    cascades: Sequence[Cascade], old: Wrapper, absent: Sequence[int], views: Sequence[View]
) -> Wrapper:
    """An absent column keeps its profile, and the old rows follow the new, for drift and a later repair."""
    before = old.profile if absent else None
    profile = take_profile(cascades, views, salt=before.salt if before else "")
    if profile and before:
        columns = []
        for number, (now, was) in enumerate(zip(profile.columns, before.columns, strict=True)):
            column = replace(was, is_unchecked=True) if number in absent else now
            digests = now.values.digests + was.values.digests
            columns.append(replace(column, values=replace(column.values, digests=digests)))
        profile = replace(profile, columns=tuple(columns))
    return Wrapper(old.columns, cascades, profile)
