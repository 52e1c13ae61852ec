"""Why a page has no table: it is a block page, a login, or a shell that a script fills."""

import re

from scrapy_nary.page.document import Document
from scrapy_nary.page.text import text_of

BLOCK_ADVICE = "Open it in your browser, save a few of its pages in a folder, and give that folder"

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
