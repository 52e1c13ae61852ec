"""What is odd about a page, beside the earlier pages of its step and of the site.

To look different is only a doubt. A page is wrong if there is evidence that the site gave something else:
a redirect to another page, another type of reply, a login, or a page from outside the site's frame.
"""

from dataclasses import dataclass
from typing import NamedTuple

from scrapy_nary.flow import nodes
from scrapy_nary.flow.analysis import reads_list
from scrapy_nary.flow.wrong_pages.samples import PageSample, SampleGroup

EMPTY = "the reply is empty"
BARE_PARTS = 6  # No real page is smaller than this, though many a notice is.
_FEWEST_PARTS = 3  # A smaller template is no evidence against a page that says "no results".
_LEAST_SHARED = 0.25  # Pages of one site share at least this much: their header and footer.


class Suspicion(NamedTuple):
    cause: str
    is_certain: bool = False


@dataclass(frozen=True, slots=True)
class Comparison:
    """`usual` are the step's other pages, and `site` those of the step before."""

    step: nodes.Fetch
    page: PageSample
    usual: SampleGroup
    site: SampleGroup

    def suspicion(self) -> Suspicion | None:
        if cause := self._other_kind():
            return Suspicion(cause, is_certain=True)
        if cause := self._other_list() or self._other_page() or self._notice():
            return Suspicion(cause, is_certain=not self._is_mixed)
        return Suspicion(self._lack) if self._is_in_doubt() else None

    @property
    def failure(self) -> str | None:
        """The page's own word that the site has failed. One that other pages have is part of their frame."""
        known = (*self.usual.samples, *self.site.samples)
        own = self.page.failures.difference(*(it.failures for it in known))
        return f"it says {min(own)!r}" if own and self.usual else None

    def _other_kind(self) -> str | None:
        page, structure = self.page, self.page.structure
        if page.is_specific:
            return None
        known = [sample.structure for sample in self.usual.samples]
        if structure.kind == "empty":  # So may end a list that comes in fragments.
            is_fragment = all(it.is_fragment for it in known) and any(it.records for it in self.usual.samples)
            return EMPTY if known and self._lacks_values and not is_fragment else None
        asks_for_login = structure.has_password and not any(it.has_password for it in known)
        if self._is_mixed or not self._lacks_values or page.is_titled:
            return None
        if asks_for_login and (page.redirect or known):
            return "it asks for a password"
        if known and structure.kind not in {it.kind for it in known}:
            return f"it is {structure.kind}, and the step's other pages are not"
        return None

    def _other_list(self) -> str | None:
        """A search that the session holds is redirected every time."""
        page = self.page
        if page.records < 2 or not page.drops_query or isinstance(self.step, nodes.Paginate):
            return None
        own = [sample.drops_query for sample in self.usual.samples if sample.step == page.step]
        is_odd = 2 * sum(own) < len(own) if own else page.redirect == "unfiltered"
        return "it was redirected to a list that lacks what was asked for" if is_odd else None

    def _other_page(self) -> str | None:
        """As when a product is gone, and its address leads to its category or to the home page."""
        page, parts = self.page, self.page.structure.parts
        if page.redirect in ("", "same") or page.is_titled or self.usual.is_list:
            return None
        is_list_before = self.site.is_list and self.site.template <= parts <= self.site.parts
        if self.usual:
            lost = len(self.usual.template - parts)
            is_other = lost > 0 if page.has_rivals else lost > 1 and (page.redirect == "up" or is_list_before)
        else:
            is_other = is_list_before and page.has_rivals and not page.records
        return "it was redirected to another page" if is_other or self._lacks_label else None

    def _notice(self) -> str | None:
        """Only of a page with nothing that a notice could not have by chance."""
        page, usual, structure = self.page, self.usual, self.page.structure
        if page.is_specific or page.is_titled or structure.kind == "empty":
            return None
        if self.failure and self._lacks_values and not isinstance(self.step, nodes.Paginate):
            return self.failure
        if structure.kind == "JSON":
            has_other_keys = structure.parts - usual.parts and usual.template - structure.parts
            is_error = page.is_empty and has_other_keys and not structure.says_none
            return f"{self._lack}, and it has other keys" if is_error else None
        template = usual.template if usual else self.site.template
        is_bare = len(template) >= max(BARE_PARTS, 2 * len(structure.parts))
        if not usual:  # A fragment may be an API's reply.
            is_telling = is_bare and self._lacks_values and not structure.is_fragment
        elif all(it.structure.is_fragment for it in usual.samples) and usual.is_list:
            is_telling = not structure.is_fragment
        else:
            is_telling = is_bare or (self._lacks_values and len(template) >= _FEWEST_PARTS)
        if is_telling and _is_unlike(structure.parts, template):
            return "it is built like none of the site's other pages"
        # A record's own address promises that record. A search may find none.
        is_record = page.lacks_label or "?" not in page.url
        is_absent = self._lacks_label or (page.is_empty and is_record and page.is_plain_get)
        if is_absent and self._lacks_values and self._lacks_main_part and not reads_list(self.step):
            return f"{self._lack}, and it is not about what was asked for"
        return None

    def _is_in_doubt(self) -> bool:
        page, usual, parts = self.page, self.usual, self.page.structure.parts
        if not usual:
            is_bare = not page.is_specific and page.filled and _is_unlike(parts, self.site.template)
            has_strayed = page.drops_query and page.records
            return page.is_empty or (self.step.in_loop and self._lacks_values) or bool(is_bare or has_strayed)
        is_familiar = parts <= usual.parts
        if page.is_empty:  # Unless it is an earlier page without its records, or a value and its label.
            lost = len(usual.template - parts)
            return not (is_familiar and lost <= 2 * len(page.missed) and 2 * lost < len(usual.template))
        is_by_chance = bool(page.filled and self.site) and not page.is_specific and self._lacks_main_part
        return not is_familiar and (self._lacks_values or is_by_chance)

    @property
    def _lack(self) -> str:
        if self.page.structure.kind == "empty":
            return EMPTY
        if not self._lacks_values:
            return "it lacks the main part of the site's other pages"
        return f"the flow finds {'none' if self.page.is_empty else 'few'} of its values there"

    @property
    def _lacks_values(self) -> bool:
        """Whether it lacks all that the steps look for, or half of the values that are to be expected."""
        page = self.page
        expected = self.usual.filled if self.usual else page.filled | page.missed
        return page.is_empty or 2 * len(expected & page.missed) >= len(expected) > 0

    @property
    def _lacks_label(self) -> bool:
        """The step's other pages have their link's words for a title, and this one has them nowhere."""
        titled = sum(sample.is_titled for sample in self.usual.samples)
        return self.page.lacks_label and 2 * titled > len(self.usual)

    @property
    def _lacks_main_part(self) -> bool:
        """With no other step's pages to show the site's frame: more than the values and their labels."""
        own = self.usual.template - self.site.template
        lost = len(own - self.page.structure.parts)
        return lost >= _FEWEST_PARTS and (
            2 * lost > len(own) if self.site else lost > 2 * len(self.page.missed)
        )

    @property
    def _is_mixed(self) -> bool:
        """A step that takes every page of a site meets many templates."""
        step = self.step
        if isinstance(step, nodes.Follow):
            return not (step.links or step.match)
        return isinstance(step, nodes.Sitemap) and not step.match


def _is_unlike(parts: frozenset[int], template: frozenset[int]) -> bool:
    shared = len(parts & template)
    least = max(min(_FEWEST_PARTS, len(template) / 2), _LEAST_SHARED * min(len(parts), len(template)))
    return shared < least
