"""Submitting a form as a browser does (HTML Standard, "Form submission")."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from lxml import etree
from w3lib.encoding import resolve_encoding

from scrapy_nary.flow.tasks import Pairs, Request
from scrapy_nary.flow.web import controls
from scrapy_nary.flow.web.form_owners import owners
from scrapy_nary.flow.web.page import Reply
from scrapy_nary.flow.web.requests import MULTIPART, NO_FILE, PLAIN, URL_ENCODED, merged, query_of
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.page.document import Element
from scrapy_nary.page.text import collapse

# The Encoding Standard's names for Python's codecs, where those are not the same in capitals.
_CHARSETS = {"cp932": "Shift_JIS", "gb18030": "GBK", "cp949": "EUC-KR", "big5hkscs": "Big5"}
_SWITCHED_OFF = etree.XPath(
    "boolean(@disabled | ancestor::template"
    " | ancestor-or-self::*[parent::fieldset/@disabled][not(self::legend[not(preceding-sibling::legend)])])"
)


def is_submit(element: Element) -> bool:
    kind = controls.type_of(element)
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


class Form:
    def __init__(self, element: Element, page: Reply) -> None:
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
    ) -> Request:
        entries = tuple(pair for control in self._controls for pair in self._entries(control, button))
        given = tuple((name, self._option_value(name, value)) for name, value in given)
        fields = tuple(pair for pair in merged(entries, given) if pair[0] not in omitted)
        action = self._setting("action", button).strip()
        url = (self._page.resolve(action) if action else self._page.url or "").partition("#")[0]
        method = method or ("POST" if self._setting("method", button).lower() == "post" else "GET")
        if method == "GET":
            query = query_of(fields, secrets, self._encoding)
            return Request(f"{url.partition('?')[0]}?{query}".removesuffix("?"), encoding=self._encoding)
        kind = self._setting("enctype", button).lower()
        content_type = kind if kind in (MULTIPART, PLAIN) else URL_ENCODED
        return Request(url, method, fields=fields, content_type=content_type, encoding=self._encoding)

    def _setting(self, name: str, button: Element | None) -> str:
        usual = self._element.get(name, "")
        return usual if button is None else button.get(f"form{name}", usual)

    def _entries(self, control: Element, button: Element | None) -> Iterator[tuple[str, str]]:
        name, kind = control.get("name", ""), controls.type_of(control)
        is_pressed = control is button
        if is_pressed and kind == "image":
            yield from ((f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif not name or is_disabled(control) or (_is_in_noscript(control) and not is_pressed):
            return
        elif is_pressed:
            yield name, control.get("value", "Submit" if control.tag == "input" else "")
        elif control.tag == "select":
            yield from ((name, controls.option_value(option)) for option in controls.selected(control))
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
            yield from _typed_in(control, controls.input_value(control))

    def _is_last_checked(self, radio: Element) -> bool:
        group = (other for other in reversed(self._controls) if other.get("name") == radio.get("name"))
        return next(it for it in group if "checked" in it.attrib and controls.type_of(it) == "radio") is radio

    def _option_value(self, name: str, value: str) -> str:
        """An option can be given by the text that the page shows for it."""
        selects = (c for c in self._controls if c.tag == "select" and c.get("name") == name)
        options = [option for select in selects for option in controls.options_of(select)]
        if any(controls.option_value(option) == value for option in options):
            return value
        shown = (option for option in options if collapse(controls.option_text(option)) == value)
        return next(map(controls.option_value, shown), value)


def _typed_in(control: Element, value: str) -> Iterator[tuple[str, str]]:
    yield control.get("name"), value
    if name := control.get("dirname"):
        yield name, controls.direction(control)
