"""Why a page lacks its table: it is a block page, a login, a shell that a script fills, or another page."""

import re
from collections.abc import Sequence
from urllib.parse import parse_qsl, unquote, urlsplit

from scrapy_nary.discovery.paging.more_pages import whole_records
from scrapy_nary.discovery.paging.next_link import find_next
from scrapy_nary.page.document import Document, Element
from scrapy_nary.page.text import text_of
from scrapy_nary.page.vocabulary import has_currency

BLOCK_ADVICE = "Open it in your browser, save a few of its pages in a folder, and give that folder"
_LOGIN_ADVICE = "Give your browser's cookies with --cookies FILE, or a flow's login with --login FLOW.xml"
REDIRECT_ADVICE = "If you want that page, give its address. To get past it, use --cookies or --login"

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
_CONSENT = re.compile(r"cookie|consent|priva[ct]|datenschutz", re.IGNORECASE)
_IN_THE_WAY = "which seems to stand before the page, as a consent or login page does"
_FEW_ROWS = 10  # A notice has fewer points than this.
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
        return f"asks for a login. {_LOGIN_ADVICE}"
    if len(text) < _NOTICE / 5 and _CHALLENGE.search(document.text):
        return f"is a block page, such as a captcha. {BLOCK_ADVICE}"
    is_waiting = len(text) < _NOTICE / 5 or (is_short and _WAITING.search(text))
    if can_render and (is_shell(document) or (is_waiting and document.root.xpath(_SCRIPTS))):
        return "seems to be built by JavaScript, so it has no table yet. Give its address with --render"
    return None


def _text(document: Document) -> str:
    return text_of(next(document.root.iter("body"), document.root))


def why_other_page(
    document: Document, asked: str, records: Sequence[Element], *, is_permanent: bool
) -> str | None:
    """For a page that `asked` has moved to: what shows that it stands in the way, or in its place.

    `records` holds an element of each row that was found on it, if it is a list.
    """
    own, there = urlsplit(asked), urlsplit(document.url or asked)
    rows = set(whole_records(list(records)) if records else ())
    fields = [*(value for _, value in parse_qsl(there.query)), *document.root.xpath("//form//input/@value")]
    links = {unquote(it) for row in rows for it in row.xpath("descendant-or-self::a/@href")}
    ways_back = {asked, asked.partition(own.netloc)[2], own.path} - {""}
    has_rows_back = len(own.path) > 1 and 2 * sum(it.endswith(own.path) for it in links) > len(rows)
    if has_rows_back or not ways_back.isdisjoint(fields):
        return _IN_THE_WAY
    words = _words(own.path)
    if words and words <= _words(" ".join(map(text_of, document.root.iter("title", "h1")))):
        return None
    if _words(there.path) < words:
        return "as if the page were gone"
    if is_permanent or find_next(document):
        return None
    asks = any(rows.isdisjoint(it.iterancestors()) for it in document.root.xpath(_CHOICE))
    if rows:
        is_prose = 2 * sum(bool(re.search(r"\d", text_of(it))) for it in rows) < len(rows)
        is_notice = is_prose and (len(rows) < _FEW_ROWS or (asks and 2 * len(links) < len(rows)))
    else:
        keys = re.findall(r"\w*\d\w*", f"{own.path} {own.query}")
        is_notice = asks and not (has_currency(_text(document)) or any(it in there.geturl() for it in keys))
    is_about_consent = asks and any(_CONSENT.search(text_of(it)) for it in document.root.iter("title", "h1"))
    return _IN_THE_WAY if is_notice or is_about_consent else None


def is_moved(asked: str, url: str) -> bool:
    """Whether a redirect has done more than to add a language, a slash, a number or the like."""
    return _words(urlsplit(asked).path) != _words(urlsplit(url).path)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", unquote(text).lower())) - _EMPTY_WORDS
