"""What a link or a button says of itself: that it leads to the next page, or somewhere else."""

import re
from collections.abc import Iterable
from enum import IntEnum
from itertools import islice

from lxml import etree

from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse, text_of

CONTROLS = ("a", "button", "input")
LONGEST_CAPTION = 60

_NEXT = (
    "next|older|forward|weiter|vor|vorwärts|n(?:ä|ae)chste[rs]?|ältere|suivante?s?|suiv|siguientes?|sig|següent"
    "|seguinte|pr[óo]xim[ao]s?|avançar|successiv[aoei]|seguente|prossim[ao]|avanti|volgende|nästa|neste|næste"
    "|næsta|seuraava|järgmine|nākamā|kitas|następn[aey]|dalej|další|následující|ďalšia|ďalej|nasledujúca"
    "|naslednj[ai]|naprej|sl[ij]*edeća|következő|tovább|următo(?:area|rul|are)|înainte|sonraki|ileri"
    "|επόμεν[ηοα]|далее|дальше|след|следующ(?:ая|ие|ий)|впер[её]д|далі|наступна|следваща|напред|следећа"
    "|التالي|التالية|بعدی|بعد|اگلا|הבא|अगला|अगले|পরবর্তী|berikutnya|selanjutnya|seterusnya|susunod|tiếp|sau"
    "|(?:หน้า)?(?:ถัดไป|ต่อไป)|[下后後]一?[页頁]|次(?:の?ページ|の[0-9]+件|頁)?へ?|다음(?:페이지|으로)?"
)
_BESIDE_NEXT = (
    r"\d+|go|to|the|of|view|show|see|pages?|results?|items|posts|entries|articles|products|zur|seite|nächsten"
    "|beiträge|einträge|aller|à|la|ir|a|para|vai|alla|p[áaà]gina|naar|de|sida|side|sivu|stron[aę]|stran[aka]*"
    "|stránka|stranica|oldal|sayfa|σελίδα|страница|сторінка|الصفحة|صفحه|עמוד|העמוד|पृष्ठ|पेज|halaman|trang"
    "|theo|페이지"
)
_SAYS_NEXT = re.compile(rf"(?:(?:{_BESIDE_NEXT}) )*(?:{_NEXT}) (?:(?:{_NEXT}|{_BESIDE_NEXT}) )*")
_SAYS_MORE = re.compile(
    r"(?:(?:load|show|view|see) (?:\d+ )?)?more (?:\w+ )?|(?:mehr|weitere) (?:\w+ )?(?:laden|anzeigen) "
    r"|(?:voir|afficher|charger) plus (?:de \w+ )?|(?:ver|cargar|carregar|mostrar) (?:más|mais) (?:\w+ )?"
    r"|(?:carica|mostra) altr[io] (?:\w+ )?|(?:toon|laad) meer |meer laden |(?:visa|vis) (?:fler|flere|mer) "
    r"|(?:pokaż|załaduj) więcej |(?:načíst|zobrazit) (?:další|více) |daha fazla (?:\w+ )?"
    r"|(?:показать|загрузить) (?:ещ[её]|больше) (?:\d+ )?"
    r"|(?:加载|查看|显示)更多 |もっと見る |さらに表示 |더 ?보기 "
)
_BACK = (
    "prev|previous|back|first|zurück|vorherige|erste|précédente?|premi[eè]re?|anterior|primera|precedente"
    "|vorige|назад"
)
_SAYS_BACK = re.compile(rf"\b(?:{_BACK})\b|^\s*[<«‹←]")
_SAYS_ELSEWHERE = re.compile(
    rf"\b(?:{_BACK}|last|end|slide|image|photo|month|letzte|ende|derni[eè]re?|[úu]ltim[ao]|laatste"
    r"|последняя|конец)\b|[末尾首]页|最[後初]|마지막"
)
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-¿\u2000-\u2bff\u3000-\u3011\ue000-\uf8ff＜＞]+")
_ARROW = re.compile(r"[>›→❯▶►▸⟩〉＞➔➜⟶]|-+>|chevron_right|navigate_next|arrow_forward")
_DOUBLE_ARROW = re.compile(r"»|≫|[>›] ?[>›]")
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PAGER_NAME = re.compile(r"pagina[tc]|pager|paging|pagenav|\bpages\b|\bpage (?:nav|link|num|item|list)")
_WIDGET_NAME = re.compile(
    r"carousel|slide(?:r|show)|swiper|slick|\b(?:owl|glide|splide|flickity)\b|lightbox|calendar|datepicker"
)
_PLACE_DEPTH = 4


class NextEvidence(IntEnum):
    """Why a control is taken to lead to the next page, the best reason first."""

    REL = 1
    WORDS = 2
    NAME = 3
    MORE = 4
    ARROW = 5
    DOUBLE_ARROW = 6  # As often it leads to the last page.


def control_at(element: Element) -> Element | None:
    """The link or button that a click on this element would work."""
    return next((it for it in (element, *element.iterancestors()) if it.tag in CONTROLS), None)


def caption_of(control: Element) -> str:
    return text_of(control) or collapse(control.get("value") or next(iter(_descriptions(control)), ""))


def evidence_for(control: Element) -> NextEvidence | None:
    """None if it does not look like a Next link, or is that of a carousel or a calendar."""
    evidence = _own_evidence(control)
    return None if evidence is None or place_of(control) == "widget" else evidence


def _own_evidence(control: Element) -> NextEvidence | None:
    rels, caption = control.get("rel", "").lower().split(), caption_of(control)
    if "next" in rels:
        return NextEvidence.REL
    if len(caption) > LONGEST_CAPTION or {"prev", "last", "first"}.intersection(rels):
        return None
    said = [_SEPARATORS.sub(" ", it.lower()).strip() + " " for it in (caption, *_descriptions(control))]
    if any(map(_SAYS_ELSEWHERE.search, said)):
        return None
    own, around = names_of(control.iter(etree.Element)).split(), names_of(control.xpath("..")).split()
    names = next((it for it in (own, around) if {"next", "prev", "previous", "last"}.intersection(it)), [])
    if {"prev", "previous"}.intersection(own if "next" in names else names):
        return None
    if any(_SAYS_NEXT.fullmatch(it) for it in said if len(it) <= LONGEST_CAPTION):
        return NextEvidence.WORDS
    if "next" in names and "prev" not in names and (said[0] == " " or place_of(control) == "pager"):
        return NextEvidence.NAME
    if any(map(_SAYS_MORE.fullmatch, said)):
        return NextEvidence.MORE
    if "last" in names:
        return None
    is_icon = said[0] == " " and "right" in own and {"chevron", "arrow", "angle", "caret"}.intersection(own)
    if _DOUBLE_ARROW.fullmatch(caption) or (is_icon and {"double", "angles"}.intersection(own)):
        return NextEvidence.DOUBLE_ARROW
    return NextEvidence.ARROW if is_icon or _ARROW.fullmatch(caption) else None


def leads_back(control: Element) -> bool:
    """Whether it says that it is for an earlier page."""
    said = " ".join(
        [control.get("rel", ""), caption_of(control), *_descriptions(control), names_of([control])]
    )
    return bool(_SAYS_BACK.search(said.lower()))


def _descriptions(control: Element) -> list[str]:
    names = ("aria-label", "title", "alt")
    return [value for it in control.iter(etree.Element) for name in names if (value := it.get(name))]


def names_of(elements: Iterable[Element]) -> str:
    """The words of their classes, ids and icons, in lower case."""
    attributes = ("class", "id", "data-testid", "data-icon")
    written = " ".join(it.get(name, "") for it in elements for name in attributes)
    return " ".join(_NAME_WORDS.findall(written)).lower()


def place_of(element: Element) -> str | None:
    """Whether the markup close around it names a "pager", or a "widget" such as a carousel."""
    for it in (element, *islice(element.iterancestors(), _PLACE_DEPTH)):
        if it.tag in ("body", "html"):
            break
        names = f"{names_of([it])} {it.get('aria-label', '')} {it.get('aria-roledescription', '')}".lower()
        if _WIDGET_NAME.search(names):
            return "widget"
        if _PAGER_NAME.search(names):
            return "pager"
    return None


def is_switched_off(control: Element) -> bool:
    return (
        control.get("disabled") is not None
        or control.get("aria-disabled") == "true"
        or bool(
            control.xpath("(. | ..)[contains(@class, 'disabled') and not(contains(@class, 'disabled:'))]")
        )
    )


def link_of(control: Element) -> str | None:
    """The address that it has, unless that is only a handle for a script."""
    address = control.get("href", "").strip()
    return None if not address or address.lower().startswith(("#", "javascript:")) else address


def is_postback(control: Element) -> bool:
    return "PostBack" in control.get("href", "") + control.get("onclick", "")


def needs_script(control: Element) -> bool:
    """Whether a crawl could not follow it."""
    if link_of(control) or is_postback(control):
        return False
    kind = control.get("type", "submit" if control.tag == "button" else "").lower()
    return not (kind in ("submit", "image") and control.xpath("ancestor::form"))
