"""Telling an error page, or one that is not the site's, from a page that has no records."""

from scrapy_nary.drift.check import PageCheck, quoted
from scrapy_nary.drift.profile import markup_of, path_digest
from scrapy_nary.page.vocabulary import failures_in, names_error_status

_LONGEST_NOTICE = 500  # Characters. A page that says more may just be about errors.
_SITE_TEXTS, _SITE_MARKUP = 0.1, 0.5  # A page with no more of the template's than this is not in its frame.


def why_wrong(check: PageCheck) -> str:
    """Empty unless the page stands in the place of another."""
    index, profile, root = check.page.index, check.profile, check.document.root
    texts = {it.digest for it in check.page.unread_texts}
    is_foreign = len(texts & profile.texts) <= _SITE_TEXTS * len(profile.texts) and (
        len(markup_of(root) & profile.markup) < _SITE_MARKUP * len(profile.markup)
    )
    if check.rows and not is_foreign:
        return ""
    own = [
        node
        for it in check.page.unread_texts
        if it.digest not in profile.texts and index.tree_of((node := index.nodes[it.number]).holder) == "page"
    ]
    says_none = check.says_nothing_found()
    for node in own if sum(len(it.text) for it in own) <= _LONGEST_NOTICE else ():
        # A page with no results may repeat a search for such words.
        if names_error_status(node.text) or (failures_in(node.text) and (is_foreign or not says_none)):
            return f"it is an error page, which says {quoted(node.text)}"
    paths = {path_digest(it.holder) for it in own if it.holder.tag != "title"}
    is_known = paths <= profile.other_paths if paths else check.document.is_xml or not profile.texts
    if is_foreign and not (check.rows or check.drifts or says_none or is_known):
        return "it gives no rows, and is unlike the pages of training, as a captcha would be"
    return ""
