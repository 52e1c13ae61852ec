"""Submitting a form as a browser does (HTML Standard, "Form submission")."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from lxml import etree
from w3lib.encoding import resolve_encoding

from scrapy_nary.flow.tasks import Pairs, Request
from scrapy_nary.flow.web.page import Reply
from scrapy_nary.flow.web.requests import MULTIPART, NO_FILE, PLAIN, URL_ENCODED, merged, query_of
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.page.document import Element, parse
from scrapy_nary.page.text import collapse

_CONTROLS = ("input", "select", "textarea", "button")
_END_TAG = re.compile(r"</form\s*>", re.IGNORECASE)
_END_MARK = "data-nary-form-end"
_SWITCHED_OFF = etree.XPath(
    "boolean(@disabled | ancestor::template | ancestor::datalist"
    " | ancestor-or-self::*[parent::fieldset/@disabled][not(self::legend[not(preceding-sibling::legend)])])"
)


def is_submit(element: Element) -> bool:
    kind = element.get("type", "").strip().lower()
    if element.tag == "button":
        return kind not in ("button", "reset")
    return element.tag == "input" and kind in ("submit", "image")


def is_disabled(control: Element) -> bool:
    return bool(_SWITCHED_OFF(control))


@lru_cache(maxsize=1)
def owners(page: Reply) -> dict[Element, Element]:
    """The form of each control that has one, in page order."""
    root = page.document.root
    by_id = {form.get("id"): form for form in reversed(list(root.iter("form")))}
    found = {
        control: by_id.get(control.get("form"))
        if control.get("form")
        else next(control.iterancestors("form"), None)
        for control in root.iter(*_CONTROLS)
    }
    if by_id and None in found.values() and not page.document.is_xml:
        for control, form in _by_source_order(page):
            if found[control] is None and not control.get("form"):
                found[control] = form
    return {control: form for control, form in found.items() if form is not None}


def _by_source_order(page: Reply) -> Iterator[tuple[Element, Element]]:
    """A stray end tag closes a form early in the tree, but a browser keeps it open until ``</form>``."""
    marked = parse(_END_TAG.sub(f"<input {_END_MARK}></form>", page.text)).root
    originals = page.document.root.iter("form", *_CONTROLS)
    form = None
    for twin in marked.iter("form", *_CONTROLS):
        if twin.get(_END_MARK) is not None:
            form = None
        elif (element := next(originals, None)) is None or element.tag != twin.tag:
            return
        elif element.tag == "form":
            form = element
        elif form is not None:
            yield element, form


class Form:
    def __init__(self, element: Element, page: Reply) -> None:
        self._element, self._page = element, page
        self._controls = [control for control, form in owners(page).items() if form is element]
        charsets = (
            resolve_encoding(name) for name in re.findall(r"[\w-]+", element.get("accept-charset", ""))
        )
        self._encoding = next(filter(None, charsets), page.encoding)

    @property
    def names(self) -> set[str]:
        return {name for control in self._controls if (name := control.get("name"))}

    def default_button(self, given: Pairs) -> Element | None:
        """The button that `given` names, else the first, which is the one that Enter presses."""
        buttons = [control for control in self._controls if is_submit(control)]
        values = dict(given)
        named = [button for button in buttons if button.get("name") in values]
        exact = [button for button in named if button.get("value") == values[button.get("name")]]
        return next(iter(exact or named or buttons), None)

    def submit(
        self,
        button: Element | None,
        secrets: Secrets,
        *,
        given: Pairs = (),
        omitted: Collection[str] = (),
        method: str | None = None,
    ) -> Request:
        entries = tuple(pair for control in self._controls for pair in self._entries(control, button))
        given = tuple((name, self._option_value(name, value)) for name, value in given)
        fields = tuple(pair for pair in merged(entries, given) if pair[0] not in omitted)
        action = self._setting("action", button).strip()
        url = (self._page.resolve(action) if action else self._page.url or "").partition("#")[0]
        method = method or ("POST" if self._setting("method", button).strip().lower() == "post" else "GET")
        if method == "GET":
            query = query_of(fields, secrets, self._encoding)
            return Request(f"{url.partition('?')[0]}?{query}".removesuffix("?"), encoding=self._encoding)
        kind = self._setting("enctype", button).strip().lower()
        content_type = kind if kind in (MULTIPART, PLAIN) else URL_ENCODED
        return Request(url, method, fields=fields, content_type=content_type, encoding=self._encoding)

    def _setting(self, name: str, button: Element | None) -> str:
        usual = self._element.get(name, "")
        return usual if button is None else button.get(f"form{name}", usual)

    def _entries(self, control: Element, button: Element | None) -> Iterator[tuple[str, str]]:
        name, kind = control.get("name", ""), control.get("type", "").strip().lower()
        is_pressed = control is button
        if is_pressed and kind == "image":
            yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif not name or is_disabled(control):
            return
        elif is_pressed:
            yield name, control.get("value", "Submit" if control.tag == "input" else "")
        elif control.tag == "select":
            yield from ((name, _value(option)) for option in _selected(control))
        elif control.tag == "textarea":
            yield name, re.sub(r"\A\r?\n", "", "".join(control.itertext()))
        elif kind in ("checkbox", "radio"):
            if control.get("checked") is not None and (kind == "checkbox" or self._is_last_checked(control)):
                yield name, control.get("value", "on")
        elif kind == "file":
            yield name, NO_FILE
        elif kind == "hidden":
            yield name, self._encoding.upper() if name == "_charset_" else control.get("value", "")
        elif control.tag == "input" and kind not in ("submit", "image", "reset", "button"):
            yield name, re.sub("[\r\n]", "", control.get("value", ""))

    def _is_last_checked(self, radio: Element) -> bool:
        group = (other for other in reversed(self._controls) if other.get("name") == radio.get("name"))
        return next(other for other in group if other.get("checked") is not None) is radio

    def _option_value(self, name: str, value: str) -> str:
        """An option can be given by the text that the page shows for it."""
        selects = (c for c in self._controls if c.tag == "select" and c.get("name") == name)
        options = [option for select in selects for option in select.iter("option")]
        if any(_value(option) == value for option in options):
            return value
        return next((_value(option) for option in options if _label(option) == value), value)


def _selected(select: Element) -> list[Element]:
    options = list(select.iter("option"))
    enabled = [o for o in options if o.get("disabled") is None and o.getparent().get("disabled") is None]
    chosen = [option for option in options if option.get("selected") is not None]
    if select.get("multiple") is None:
        is_menu = select.get("size", "1").strip() in ("", "0", "1")
        chosen = chosen[-1:] or (enabled[:1] if is_menu else [])
    return list(filter(set(enabled).__contains__, chosen))


def _label(option: Element) -> str:
    return collapse("".join(option.itertext()))


def _value(option: Element) -> str:
    return option.get("value", _label(option))
