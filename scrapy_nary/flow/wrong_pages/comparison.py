"""What is odd about a page, beside the earlier pages of its step and of the site."""

from dataclasses import dataclass
from typing import NamedTuple

from scrapy_nary.flow import nodes
from scrapy_nary.flow.wrong_pages.samples import PageSample, SampleGroup
from scrapy_nary.flow.wrong_pages.structure import Structure

EMPTY = "the reply is empty"
BARE_PARTS = 6  # No real page is smaller than this, though many a notice is.
_STRAYED = "it was redirected to a list that lacks what was asked for"
_FEWEST_PARTS = 3  # A smaller template is no evidence against a page that says "no results".
_LEAST_SHARED = 0.25  # Pages of one site share at least this much: their header and footer.


class Suspicion(NamedTuple):
    """`is_unlike`: the page is not of the step's template, though that may be too small to be certain."""

    cause: str
    is_certain: bool = False
    is_unlike: bool = False


@dataclass(frozen=True, slots=True)
class Comparison:
    """`site` is the template of the page before. `usual` are the step's other pages."""

    step: nodes.Fetch
    site: frozenset[int]

    def suspicion(self, page: PageSample, usual: SampleGroup) -> Suspicion | None:
        if strayed := self._strayed(page, usual):
            return strayed
        if not usual:
            return self._without_samples(page)
        parts, gaps = page.structure.parts, usual.filled & page.missed
        if not (page.is_empty or gaps):
            return None if page.is_specific else self._found_by_chance(page, usual)
        if page.is_empty and any(
            it.records > 1 and parts == it.structure.template != set() for it in usual.samples
        ):
            return None  # It is an earlier page without its records.
        if gaps and _only_lacks(parts, usual, len(gaps)):
            return None
        lack = f"the flow finds {'none' if page.is_empty else 'only some'} of its values there"
        return (
            self._other_kind(page, usual)
            or self._other_template(page, usual, lack)
            or (Suspicion(lack) if page.is_empty or 2 * len(gaps) >= len(usual.filled) else None)
        )

    def _strayed(self, page: PageSample, usual: SampleGroup) -> Suspicion | None:
        """A search that the session holds is redirected every time."""
        own = [sample for sample in usual.samples if sample.step == page.step]
        if not (page.has_strayed and page.records) or (
            own and 2 * sum(it.has_strayed for it in own) >= len(own)
        ):
            return None
        is_list = page.records > 1 and not isinstance(self.step, nodes.Paginate)
        return Suspicion(_STRAYED, is_list and (bool(own) or page.is_unfiltered), bool(own))

    def _without_samples(self, page: PageSample) -> Suspicion | None:
        structure, is_mostly_missed = page.structure, len(page.missed) >= max(len(page.filled), 1)
        if page.is_empty and page.is_redirected and structure.has_password:
            return Suspicion("it was redirected to a login page", True, True)
        if not page.is_specific and _is_bare_beside(structure, self.site):
            is_document = structure.kind == "HTML" and not structure.is_fragment  # Not an API's response.
            return self._unlike(
                "it is built like none of the site's other pages", is_document and is_mostly_missed
            )
        if page.is_empty or (self.step.in_loop and is_mostly_missed):
            return Suspicion("the flow does not find its values there")
        return None

    def _found_by_chance(self, page: PageSample, usual: SampleGroup) -> Suspicion | None:
        """The steps ask only for what a notice may have too, such as a heading."""
        if _is_bare_beside(page.structure, usual.template):
            return self._unlike("it is built like none of the step's other pages", is_certain=True)
        if self._lacks_main_part(page, usual) and page.filled:
            return Suspicion("it lacks the main part of the step's other pages")
        return None

    def _other_kind(self, page: PageSample, usual: SampleGroup) -> Suspicion | None:
        structure, known = page.structure, [sample.structure for sample in usual.samples]
        if structure.kind == "empty":  # So ends a list that comes in fragments.
            is_fragment = all(it.is_fragment for it in known) and any(it.records for it in usual.samples)
            return Suspicion(EMPTY, not is_fragment, True)
        if usual.kinds and structure.kind not in usual.kinds:
            return self._unlike(
                f"it is {structure.kind}, and the step's other pages are not", is_certain=True
            )
        if structure.has_password and not any(it.has_password for it in known):
            return self._unlike("it asks for a password, and the step's other pages do not", is_certain=True)
        if structure.kind == "JSON" and page.is_empty:
            has_new_keys, lacks_keys = (
                bool(structure.parts - usual.parts),
                bool(usual.template - structure.parts),
            )
            cause = f"the flow finds none of its values there{', and it has other keys' * has_new_keys}"
            return self._unlike(cause, lacks_keys) if has_new_keys else Suspicion(cause)
        return None

    def _other_template(self, page: PageSample, usual: SampleGroup, lack: str) -> Suspicion | None:
        parts, template = page.structure.parts, usual.template
        is_list = any(sample.records > 1 for sample in usual.samples) or (page.is_empty and not page.missed)
        if _is_unlike(parts, template):
            is_telling = len(template) >= _FEWEST_PARTS or (page.is_empty and not is_list)
            # A page that has only lost the elements of its values, and gained none, just lacks those values.
            is_telling &= page.is_empty or len(template - parts) > _FEWEST_PARTS or not parts <= template
            return self._unlike(f"{lack}, and it is not built like the step's other pages", is_telling)
        if not is_list and self._lacks_main_part(page, usual):
            # A link promises a record, so the site's header and footer are not enough.
            is_promised = len(usual) > 1 and not isinstance(self.step, nodes.Form | nodes.Paginate)
            cause = f"{lack}, and it lacks the main part of the step's other pages"
            return Suspicion(cause, is_promised and not self._is_mixed)
        if is_list and usual.holders and usual.holders.isdisjoint(parts):
            return Suspicion(
                f"{lack}, and it lacks the list that the step's other pages have", is_unlike=True
            )
        return None

    def _lacks_main_part(self, page: PageSample, usual: SampleGroup) -> bool:
        own = usual.template - self.site
        return (
            bool(self.site) and len(own) >= _FEWEST_PARTS and 2 * len(own & page.structure.parts) < len(own)
        )

    def _unlike(self, cause: str, is_certain: bool) -> Suspicion:
        return Suspicion(cause, is_certain and not self._is_mixed, True)

    @property
    def _is_mixed(self) -> bool:
        """A step that takes every page of a site meets many templates."""
        step = self.step
        if isinstance(step, nodes.Follow):
            return not (step.links or step.match)
        return isinstance(step, nodes.Sitemap) and not step.match


def _only_lacks(parts: frozenset[int], usual: SampleGroup, values: int) -> bool:
    """Whether a page has nothing new, and has lost no more than an element and a label for each value."""
    lost = len(usual.template - parts)
    return parts <= usual.parts and lost <= 2 * values and 2 * lost < len(usual.template)


def _is_unlike(parts: frozenset[int], template: frozenset[int]) -> bool:
    shared = len(parts & template)
    return 2 * shared < min(2 * _FEWEST_PARTS, len(template)) or shared < _LEAST_SHARED * min(
        len(parts), len(template)
    )


def _is_bare_beside(structure: Structure, template: frozenset[int]) -> bool:
    is_smaller = len(template) >= max(BARE_PARTS, 2 * len(structure.parts))
    return is_smaller and _is_unlike(structure.parts, template)
