"""Submitting a form as a browser does (HTML Standard, "Form submission")."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache

from lxml import etree
from w3lib.encoding import resolve_encoding

from scrapy_nary.flow.tasks import Pairs, TaskRequest
from scrapy_nary.flow.web.requests import MULTIPART, NO_FILE, PLAIN, URL_ENCODED, merged, query_of
from scrapy_nary.flow.web.response import FetchedPage
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.page.document import Element, parse_as_written
from scrapy_nary.page.text import collapse

# The Encoding Standard's names for Python's codecs, where those are not the same in capitals.
_CHARSETS = {"cp932": "Shift_JIS", "gb18030": "GBK", "cp949": "EUC-KR", "big5hkscs": "Big5"}
_SWITCHED_OFF = etree.XPath(
    "boolean(@disabled | ancestor::template"
    " | ancestor-or-self::*[parent::fieldset/@disabled][not(self::legend[not(preceding-sibling::legend)])])"
)


def is_submit(element: Element) -> bool:
    kind = type_of(element)
    if element.tag == "button":
        return kind not in ("button", "reset")
    return element.tag == "input" and kind in ("submit", "image")


def is_disabled(control: Element) -> bool:
    return bool(_SWITCHED_OFF(control))


def _accepted_encoding(form: Element) -> str | None:
    """The first of ``accept-charset`` that is known. One that does not keep ASCII as it is means UTF-8."""
    for name in re.findall(r"[\w-]+", form.get("accept-charset", "")):
        with suppress(LookupError, UnicodeError):
            if encoding := resolve_encoding(name):
                return encoding if "a+\\".encode(encoding) == b"a+\\" else "utf-8"
    return None


def _charset_name(encoding: str) -> str:
    name = encoding.upper().replace("_", "-").replace("ISO8", "ISO-8").replace("CP", "windows-")
    return _CHARSETS.get(encoding, name)


def _is_in_noscript(control: Element) -> bool:
    return next(control.iterancestors("noscript"), None) is not None


class HtmlForm:
    def __init__(self, element: Element, page: FetchedPage) -> None:
        forms = owners(page)
        self._element, self._page = forms.get(element, element), page
        self._controls = [it for it, form in forms.items() if form is self._element and it.tag != "form"]
        self._encoding = _accepted_encoding(self._element) or page.encoding

    @property
    def names(self) -> set[str]:
        return {name for control in self._controls if (name := control.get("name"))}

    def default_button(self, given: Pairs) -> Element | None:
        """The button that `given` names, else the first, which is the one that Enter presses."""
        buttons = [control for control in self._controls if is_submit(control)]
        values = dict(given)
        named = [button for button in buttons if button.get("name") in values]
        exact = [button for button in named if button.get("value") == values[button.get("name")]]
        return next(iter(exact or named or [it for it in buttons if not _is_in_noscript(it)]), None)

    def submit(
        self,
        button: Element | None,
        secrets: Secrets,
        *,
        given: Pairs = (),
        omitted: Collection[str] = (),
        method: str | None = None,
    ) -> TaskRequest:
        entries = tuple(pair for control in self._controls for pair in self._entries(control, button))
        given = tuple((name, self._option_value(name, value)) for name, value in given)
        fields = tuple(pair for pair in merged(entries, given) if pair[0] not in omitted)
        action = self._setting("action", button).strip()
        url = (self._page.resolve(action) if action else self._page.url or "").partition("#")[0]
        method = method or ("POST" if self._setting("method", button).lower() == "post" else "GET")
        if method == "GET":
            query = query_of(fields, secrets, self._encoding)
            return TaskRequest(f"{url.partition('?')[0]}?{query}".removesuffix("?"), encoding=self._encoding)
        kind = self._setting("enctype", button).lower()
        content_type = kind if kind in (MULTIPART, PLAIN) else URL_ENCODED
        return TaskRequest(url, method, fields=fields, content_type=content_type, encoding=self._encoding)

    def _setting(self, name: str, button: Element | None) -> str:
        usual = self._element.get(name, "")
        return usual if button is None else button.get(f"form{name}", usual)

    def _entries(self, control: Element, button: Element | None) -> Iterator[tuple[str, str]]:
        name, kind = control.get("name", ""), type_of(control)
        is_pressed = control is button
        if is_pressed and kind == "image":
            yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif not name or is_disabled(control) or (_is_in_noscript(control) and not is_pressed):
            return
        elif is_pressed:
            yield name, control.get("value", "Submit" if control.tag == "input" else "")
        elif control.tag == "select":
            yield from ((name, option_value(option)) for option in selected(control))
        elif control.tag == "textarea":
            yield from _typed_in(control, re.sub(r"\A\r?\n", "", "".join(control.itertext())))
        elif control.tag != "input":
            return
        elif kind in ("checkbox", "radio"):
            if control.get("checked") is not None and (kind == "checkbox" or self._is_last_checked(control)):
                yield name, control.get("value", "on")
        elif kind == "file":
            yield name, NO_FILE
        elif kind == "hidden":
            is_charset = name.lower() == "_charset_"
            yield name, _charset_name(self._encoding) if is_charset else control.get("value", "")
        elif kind not in ("submit", "image", "reset", "button"):
            yield from _typed_in(control, input_value(control))

    def _is_last_checked(self, radio: Element) -> bool:
        group = (other for other in reversed(self._controls) if other.get("name") == radio.get("name"))
        return next(it for it in group if "checked" in it.attrib and type_of(it) == "radio") is radio

    def _option_value(self, name: str, value: str) -> str:
        """An option can be given by the text that the page shows for it."""
        selects = (c for c in self._controls if c.tag == "select" and c.get("name") == name)
        options = [option for select in selects for option in options_of(select)]
        if any(option_value(option) == value for option in options):
            return value
        shown = (option for option in options if collapse(option_text(option)) == value)
        return next(map(option_value, shown), value)


def _typed_in(control: Element, value: str) -> Iterator[tuple[str, str]]:
    yield control.get("name"), value
    if name := control.get("dirname"):
        yield name, direction(control)


_SPACE = " \t\n\f\r"
_NUMBER = re.compile(r"-?(?:[0-9]{1,30}(?:\.[0-9]{1,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?")
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?"
_MOMENTS: dict[str, tuple[str, Callable[[str], object]]] = {
    "date": (_DAY, date.fromisoformat),
    "month": (r"\d{4}-\d\d", lambda text: date.fromisoformat(f"{text}-01")),
    "week": (r"\d{4}-W\d\d", date.fromisoformat),
    "time": (_TIME, time.fromisoformat),
    "datetime-local": (f"{_DAY}[T ]{_TIME}", datetime.fromisoformat),
}
_OPTION_TEXTS = etree.XPath("descendant::text()[not(parent::script)]")


def type_of(control: Element) -> str:
    return control.get("type", "").lower()


def input_value(control: Element) -> str:
    """Of an input that is typed in or slid. A value that its type cannot hold is lost."""
    kind, value = type_of(control), control.get("value", "")
    if kind == "range":
        return _slider_value(control)
    if kind == "number":
        return value if _NUMBER.fullmatch(value) else ""
    if kind == "color":
        return _colour(value.strip(_SPACE).lower())
    if kind in _MOMENTS:
        return _moment(kind, value)
    value = re.sub("[\r\n]", "", value)
    if kind == "email" and "multiple" in control.attrib:
        return ",".join(address.strip(_SPACE) for address in value.split(","))
    return value.strip(_SPACE) if kind in ("email", "url") else value


def _colour(value: str) -> str:
    if re.fullmatch("#[0-9a-f]{3}", value):
        return "#" + "".join(digit * 2 for digit in value[1:])
    return value if re.fullmatch("#[0-9a-f]{6}", value) else "#000000"


def _moment(kind: str, value: str) -> str:
    shape, read = _MOMENTS[kind]
    try:
        read(value)
    except ValueError:
        return ""
    if not re.fullmatch(shape, value):
        return ""
    return re.sub(r"(T.....):00(?:\.0+)?$", r"\1", value.replace(" ", "T"))


def _slider_value(slider: Element) -> str:
    """The nearest step within the bounds, starting from the middle."""

    def number(name: str, default: Decimal | int) -> Decimal:
        written = slider.get(name, "")
        return Decimal(written if _NUMBER.fullmatch(written) else default)

    low = number("min", 0)
    high = max(low, number("max", 100))
    value = min(max(number("value", (low + high) / 2), low), high)
    if slider.get("step", "").lower() != "any":
        step, start = max(number("step", 1), Decimal(0)) or Decimal(1), number("min", number("value", 0))
        nearest = start + ((value - start) / step + Decimal("0.5")).to_integral_value(ROUND_FLOOR) * step
        value = next((it for it in (nearest, nearest - step, nearest + step) if low <= it <= high), value)
    return f"{value.normalize():f}"


def options_of(select: Element) -> list[Element]:
    """A select that is left open ends where the next begins."""
    return [option for option in select.iter("option") if next(option.iterancestors("select")) is select]


def selected(select: Element) -> list[Element]:
    options = options_of(select)
    enabled = [o for o in options if o.get("disabled") is None and o.getparent().get("disabled") is None]
    chosen = [option for option in options if option.get("selected") is not None]
    if select.get("multiple") is None:
        is_menu = not re.match(r"\s*\+?0*(?:[2-9]|1[0-9])", select.get("size", ""))
        chosen = chosen[-1:] or (enabled[:1] if is_menu else [])
    return list(filter(set(enabled).__contains__, chosen))


def option_text(option: Element) -> str:
    return re.sub(f"[{_SPACE}]+", " ", "".join(_OPTION_TEXTS(option))).strip(" ")


def option_value(option: Element) -> str:
    return option.get("value") if "value" in option.attrib else option_text(option)


def direction(control: Element) -> str:
    """What its ``dirname`` field says."""
    written = (element.get("dir", "").lower() for element in (control, *control.iterancestors()))
    return next((it for it in written if it in ("ltr", "rtl")), "ltr")


_CONTROLS = ("input", "select", "textarea", "button")
_START_TAG = re.compile(r"<form(?=[\s/>])", re.IGNORECASE)
_END_TAG = re.compile(r"</form\s*>", re.IGNORECASE)
_START, _END = "data-nary-form-start", "data-nary-form-end"
_TABLE_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr"})
_SCOPES = frozenset({"table", "caption", "td", "th", "object", "marquee"})  # No end tag reaches out of these.
_IMPLIED_ENDS = frozenset({"p", "li", "dd", "dt", "option", "optgroup"})


@lru_cache(maxsize=1)
def owners(page: FetchedPage) -> dict[Element, Element]:
    """The form of each control that has one, in page order, and the form that each ``<form>`` stands for."""
    root = page.document.root
    found = {
        element: element if element.tag == "form" else next(element.iterancestors("form"), None)
        for element in root.iter("form", *_CONTROLS)
        if not _is_inert(element)
    }
    if not page.document.is_xml and not page.request.render:  # A rendered page is the browser's own tree.
        found.update(_by_source_order(page))
    if pointing := [control for control in found if control.tag != "form" and "form" in control.attrib]:
        by_id = {element.get("id"): element for element in reversed(root.xpath("//*[@id != '']"))}
        for control in pointing:
            named = by_id.get(control.get("form"))
            found[control] = named if named is not None and found.get(named) is named else None
    return {element: form for element, form in found.items() if form is not None}


def _is_inert(element: Element) -> bool:
    """No control at all: a part of a template or a picture, or a select that only ends the one around it."""
    if element.tag == "select" and next(element.iterancestors("select"), None) is not None:
        return True
    around = next(element.iterancestors("template", "svg", "foreignobject"), None)
    return around is not None and around.tag != "foreignobject"


def _by_source_order(page: FetchedPage) -> Iterator[tuple[Element, Element | None]]:
    """Walks a twin of the page, in which an input marks the place of each of the forms' tags."""
    marked = _END_TAG.sub(f"<input {_END}>", _START_TAG.sub(f"<input {_START} ", page.text))
    originals = page.document.root.iter("form", *_CONTROLS)
    form, start = None, None
    left_open: dict[Element | None, Element | None] = {}
    twins = parse_as_written(f"<!---->{marked}")  # With a comment first, it is never XML.
    for twin in twins.root.iter(*_CONTROLS):
        if _END in twin.attrib:
            if start is not None and not _is_inert(twin):
                left_open[_left_open(start, twin)] = form
                form = start = None
            continue
        element = next(originals, None)
        if element is None or element.tag != ("form" if _START in twin.attrib else twin.tag):
            return
        if _is_inert(element):
            continue
        if form is not None:
            yield element, form
        elif element.tag == "form":
            form, start = element, twin
        else:
            yield element, next((left_open[it] for it in twin.iterancestors() if it in left_open), None)


def _left_open(start: Element, end: Element) -> Element | None:
    """The element whose further content is still inside the form, because ``</form>`` did not end it."""
    parent, around = start.getparent(), list(end.iterancestors())
    if parent not in around or parent.tag in _TABLE_PARTS:
        return None
    inside = around[: around.index(parent)]
    tags = {element.tag for element in inside}
    return parent if tags & _SCOPES else inside[-1] if tags - _IMPLIED_ENDS else None
