"""Why a page lacks its table: it is a block page, a login, a shell that a script fills, or another page."""

import re
from collections.abc import Sequence
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_nary.discovery.paging.more_pages import whole_records
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import text_of

BLOCK_ADVICE = "Open it in your browser, save a few of its pages in a folder, and give that folder"
REDIRECT_ADVICE = "If you want that page, give its address. Else give a folder of pages from your browser"

_REFUSAL = re.compile(
    r"captcha|access (?:to this page )?(?:is |has been )?denied|just a moment|attention required"
    r"|(?:you are|you're|are you) (?:not )?(?:a )?(?:human|robot|bot)\b|unusual traffic|too many requests"
    r"|checking your browser|(?:been|request|are|was) (?:blocked|rejected)|security check|403 forbidden"
    r"|pardon our interruption|zugriff verweigert|accès refusé|acceso denegado|доступ (?:запрещ|огранич)",
    re.IGNORECASE,
)
_CHALLENGE = re.compile(r"captcha|challenge-(?:form|platform)|cf-turnstile|_Incapsula_", re.IGNORECASE)
_EMPTY_HOLDER = (
    "//*[self::main or self::tbody or self::app-root or @id='root' or @id='app' or @id='__next'"
    " or @id='__nuxt'][not(*)][string-length(normalize-space()) < 30]"
    " | //*[contains(@class, 'skeleton') or @aria-busy='true'][not(normalize-space())]"
)
_SCRIPTS = "//script[not(contains(@type, 'json'))]"
_WAITING = re.compile(r"(?:enable|requires?|needs?|turn on) javascript|\bloading\b", re.IGNORECASE)
# A button of the page's own, but not that of a search or a newsletter.
_CHOICE = (
    "(//button | //input[@type='submit'] | //a[@role='button'])"
    "[not(ancestor::header | ancestor::nav | ancestor::footer | ancestor::aside)]"
    "[not(ancestor::form[.//input[not(@type) or @type='text' or @type='search' or @type='email']"
    " and not(.//input[@type='password'])])]"
)
_EMPTY_WORDS = {"index", "default", "home", "page", "html", "htm", "php", "asp", "aspx", "jsp"}
_NOTICE = 1000  # The most characters that a page with no content of its own has.


def is_block_page(document: Document) -> bool:
    """Whether it is short, and its title or heading refuses the visitor."""
    headings = " ".join(map(text_of, document.root.iter("title", "h1")))
    return bool(_REFUSAL.search(headings)) and len(_text(document)) < _NOTICE


def is_shell(document: Document) -> bool:
    """Whether the place for its content is left empty for a script."""
    return bool(document.root.xpath(_SCRIPTS) and document.root.xpath(_EMPTY_HOLDER))


def why_no_table(document: Document, *, can_render: bool) -> str | None:
    """For a page on which nothing was found: the cause, and what would work. None if it is just a page."""
    text = _text(document)
    is_short = len(text) < _NOTICE
    if is_block_page(document) or (is_short and _REFUSAL.search(text)):
        return f"is a block page, such as a captcha. {BLOCK_ADVICE}"
    if is_short and document.root.xpath("//input[@type='password']"):
        return (
            "asks for a login. Log in with your browser, save a few pages in a folder, and give that folder"
        )
    if len(text) < _NOTICE / 5 and _CHALLENGE.search(document.text):
        return f"is a block page, such as a captcha. {BLOCK_ADVICE}"
    is_waiting = len(text) < _NOTICE / 5 or (is_short and _WAITING.search(text))
    if can_render and (is_shell(document) or (is_waiting and document.root.xpath(_SCRIPTS))):
        return "seems to be built by JavaScript, so it has no table yet. Give its address with --render"
    return None


def _text(document: Document) -> str:
    return text_of(next(document.root.iter("body"), document.root))


def why_other_page(
    document: Document, asked: str, records: Sequence[Element], *, is_paged: bool
) -> str | None:
    """For a page that `asked` was redirected to: what shows that it stands in the way, or in its place.

    `records` holds an element of each row that was found on it.
    """
    own, there = urlsplit(asked), urlsplit(document.url or asked)
    if not is_moved(asked, there.geturl()):
        return None
    fields = [*(value for _, value in parse_qsl(there.query)), *document.root.xpath("//form//input/@value")]
    is_return = any(it in (asked, asked.partition(own.netloc)[2], own.path) and it for it in fields)
    rows = set(whole_records(list(records)) if records else ())
    choices = {it for row in rows for it in row.xpath("descendant-or-self::a/@href")}
    is_chooser = len(own.path) > 1 and 2 * sum(unquote(it).endswith(own.path) for it in choices) > len(
        records
    )
    if is_return or is_chooser:
        return "which stands before the page, as a consent or login page does"
    lost = _words(own.path) - _words(there.path)
    if lost and lost <= _words(" ".join(map(text_of, document.root.iter("title", "h1")))):
        return None
    if lost and _words(there.path) < _words(own.path):
        return "as if the page were gone"
    buttons = (it for it in document.root.xpath(_CHOICE) if rows.isdisjoint(it.iterancestors()))
    if not is_paged and 2 * len(choices) <= len(records) and next(buttons, None) is not None:
        return "which asks for a choice, as a consent or login page does"
    return None


def is_moved(asked: str, url: str) -> bool:
    """Whether a redirect has done more than to add a language, a slash, a session or the like."""
    own, there = (_words(urlsplit(it).path) for it in (asked, url))
    return not own <= there if own else bool(there)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", unquote(text).lower())) - _EMPTY_WORDS
