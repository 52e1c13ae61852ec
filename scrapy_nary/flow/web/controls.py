"""The value that a form's control has before anyone touches it (HTML Standard, "The input element")."""

import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import ROUND_FLOOR, Decimal

from lxml import etree

from scrapy_nary.page.document import Element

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
