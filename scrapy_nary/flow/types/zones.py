"""Time zones as pages name them, from CLDR and the tz database."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import regex

from scrapy_nary.flow.types.locales import (
    UNSPACED,
    WORD,
    Unclear,
    folded,
    leaves,
    locale_or_english,
    name_key,
    territory_of,
)

# A zone of the tz database, and whether its "standard", "daylight" or "generic" time is meant.
Meaning = tuple[str, str]

_OFFSET = r"(?P<sign>[-+−]) ?(?P<hours>\d\d?)(?:[:.]?(?P<minutes>[0-5]\d))?(?!\d|[:./]\d)"
_TZ_NAME = re.compile(r"\b[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+){1,2}")
_UNIVERSAL = frozenset({"UTC", "GMT", "UT", "Z"})
_MORE_NAMES = {"北京时间": "Asia/Shanghai", "北京時間": "Asia/Shanghai", "мск": "Europe/Moscow"}
_CAPITALS = regex.compile(r"(?<![\p{L}\p{M}])\p{Lu}{2,5}(?![\p{L}\p{M}])")

_zone_info, _known = cache(ZoneInfo), cache(available_timezones)


@dataclass(frozen=True, slots=True)
class Zone:
    """A fixed `offset`, or what a name may mean."""

    offset: timedelta | None = None
    meanings: frozenset[Meaning] = frozenset()

    def place(self, moment: datetime) -> datetime:
        offsets = {self.offset} if self.offset is not None else _offsets(self.meanings, moment)
        if len(offsets) != 1:
            raise Unclear(
                'has a zone with no one meaning on that day; name the country, as in locale="en-IN", '
                "or rewrite it as an offset with <regexp replace>",
                "ambiguous",
            )
        return moment.replace(tzinfo=timezone(offsets.pop()))


def _offsets(meanings: Iterable[Meaning], moment: datetime) -> set[timedelta]:
    """People write EST for New York's time in summer too, so there it has two readings."""
    found: dict[bool, set[timedelta]] = {True: set(), False: set()}
    for name, variant in meanings:
        winter, summer = _seasons(name, moment.year)
        actual = {_offset(name, moment.replace(fold=fold)) for fold in (0, 1)}
        if variant == "generic":
            # Eastern Time is New York's, though Panama is in that zone and keeps no summer time.
            found[winter != summer] |= actual
        elif variant == "standard":
            found[True] |= {winter} if winter in actual else {winter, *actual}
        elif winter != summer and summer in actual:
            found[True].add(summer)
    return found[True] or found[False]


def _offset(name: str, moment: datetime) -> timedelta:
    return _zone_info(name).utcoffset(moment) or timedelta()


@lru_cache(maxsize=4096)
def _seasons(name: str, year: int) -> tuple[timedelta, timedelta]:
    offsets = [_offset(name, datetime(year, month, 15)) for month in (1, 7)]
    return min(offsets), max(offsets)


@cache
def _zones_by(table: str) -> dict[str, list[str]]:
    """The zones of each metazone, such as Europe_Central, or of each country."""
    from babel.core import get_global

    zones = defaultdict(list)
    for name, group in get_global("meta_zones" if table == "metazone" else "zone_territories").items():
        if name in _known():
            zones[group].append(name)
    return dict(zones)


@cache
def _metazone(name: str) -> list[str]:
    """Its zones, less the few that Babel lists there though they have moved to another."""
    zones, year = _zones_by("metazone").get(name, []), datetime.now(UTC).year
    usual = Counter(_seasons(zone, year)[0] for zone in zones)
    return [zone for zone in zones if usual[_seasons(zone, year)[0]] == max(usual.values())]


def _cldr_names(tag: str | None, width: str) -> Iterator[tuple[str, Meaning]]:
    locale = locale_or_english(tag)
    for names in (locale.meta_zones, locale.time_zones):
        for (key, *path), name in leaves(names):
            if path[0] == width and WORD.search(name):
                zones = [key] if key in _known() and "/" in key else _metazone(key)
                # Greenwich Mean Time is itself in summer too.
                for zone in ["UTC"] if key == "GMT" else zones:
                    yield name, (zone, path[1])


@lru_cache(maxsize=16)
def _long_names(tag: str | None) -> dict[str, set[Meaning]]:
    """Such as "Central European Time" and "Moscow time". The longest come first."""
    found: dict[str, set[Meaning]] = {name: {(zone, "generic")} for name, zone in _MORE_NAMES.items()}
    for language in ("en", tag):
        locale, names, places = locale_or_english(language), defaultdict(set), defaultdict(set)
        for name, meaning in _cldr_names(language, "long"):
            names[name_key(name)].add(meaning)
        # Abbreviations in other scripts have no capitals to be told by.
        for name, meaning in _cldr_names(language, "short"):
            if name.lower() == name.upper():
                names[name_key(name)].add(meaning)
        for country, zones in _zones_by("country").items():
            for zone in zones:
                city = locale.time_zones.get(zone, {}).get("city") or zone.rpartition("/")[2].replace(
                    "_", " "
                )
                for place in {city, locale.territories.get(country, city) if len(zones) == 1 else city}:
                    places[name_key(locale.zone_formats["region"] % place)].add((zone, "generic"))
        found |= places | names
    return dict(sorted(found.items(), key=lambda item: -len(item[0])))


@cache
def _tz_abbreviations() -> dict[str, set[Meaning]]:
    """Those that the tz database has in use."""
    found: dict[str, set[Meaning]] = defaultdict(set)
    year = datetime.now(UTC).year
    for zones in _zones_by("country").values():
        for zone in zones:
            for moment in (datetime(year, 1, 15), datetime(year, 7, 15)):
                if (name := _zone_info(zone).tzname(moment) or "").isalpha():
                    is_summer = _offset(zone, moment) > _seasons(zone, year)[0]
                    found[name.upper()].add((zone, "daylight" if is_summer else "standard"))
    return dict(found)


@lru_cache(maxsize=256)
def _abbreviated(name: str, tag: str | None) -> frozenset[Meaning]:
    """What the abbreviation means in the locale's country, or else in its language, or else anywhere."""
    at_home = _zones_by("country").get(territory_of(tag) or "", [])
    anywhere = _tz_abbreviations().get(name, set())
    own, english = (
        {it for short, it in _cldr_names(language, "short") if short.upper() == name}
        for language in (tag, "en")
    )
    if local := {meaning for meaning in anywhere | own if meaning[0] in at_home}:
        return frozenset(local)
    if territory_of(tag) == "AU" and anywhere:  # Australians write EST for their AEST too.
        anywhere = anywhere | _tz_abbreviations().get(f"A{name}", set())
        own = own and anywhere
    # The tz database has no letters for Bangladesh Standard Time, but people there write BST.
    lettered = {zone for meanings in _tz_abbreviations().values() for zone, _ in meanings}
    initials = {
        meaning
        for long, meaning in _cldr_names("en", "long")
        if meaning[0] in at_home and meaning[0] not in lettered and "".join(re.findall("[A-Z]", long)) == name
    }
    return frozenset((anywhere and initials) or (tag and own) or anywhere or english)


@lru_cache(maxsize=64)
def _named_offset(tag: str | None) -> regex.Pattern[str]:
    """GMT+2, in the locale's words too."""
    lead, _, trail = (
        regex.escape(name_key(it)) for it in locale_or_english(tag).zone_formats["gmt"].partition("%s")
    )
    own = rf"{lead}\.? ?{_OFFSET}" if lead else rf"{_OFFSET} ?{trail}"
    return regex.compile(rf"(?<![a-z])(?:gmt|utc?) ?{_OFFSET}|{own}")


def fixed_zone(match: regex.Match[str]) -> Zone | None:
    offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
    return Zone(offset if match["sign"] == "+" else -offset) if offset <= timedelta(hours=14) else None


BARE_OFFSET = regex.compile(rf"[ ,]*[(\[]?{_OFFSET}[)\]]?")


def abbreviated_zone(word: str, locale: str | None) -> Zone | None:
    if word.upper() in _UNIVERSAL:
        return Zone(timedelta())
    meanings = _abbreviated(word.upper(), locale) if 2 <= len(word) <= 6 else None
    return Zone(meanings=meanings) if meanings else None


def take_spelt_zone(text: str, locale: str | None) -> tuple[Zone | None, str]:
    """A zone that can be told wherever it stands, and the text without it. An offset overrules a name."""
    zone = None
    if (match := _named_offset(locale).search(folded(text))) and (zone := fixed_zone(match)):
        text = f"{text[: match.start()]} {text[match.end() :]}"
    if "/" in text and (name := _TZ_NAME.search(text)) and name[0] in _known():
        return zone or Zone(meanings=frozenset({(name[0], "generic")})), text.replace(name[0], " ")
    lower = folded(text)
    if not text.isascii() or regex.search(r"\p{L}{4}", text):
        for long, meanings in _long_names(locale).items():
            if long in lower and (UNSPACED.match(long) or not WORD.match(lower[: lower.index(long)][-1:])):
                start, at_home = lower.index(long), _zones_by("country").get(territory_of(locale) or "", [])
                local = [
                    it for it in meanings if it[0] in at_home and len({kind for _, kind in meanings}) == 1
                ]
                zone = zone or Zone(meanings=frozenset(local or meanings))
                return zone, f"{text[:start]} {text[start + len(long) :]}"
    return zone, text


def take_zone(text: str, locale: str | None) -> tuple[Zone | None, str]:
    """The zone of a text that is known to have one, and the text without it."""
    zone, text = take_spelt_zone(text, locale)
    for match in [] if zone else reversed(list(_CAPITALS.finditer(text))):
        if zone := abbreviated_zone(match[0], locale):
            return zone, text[: match.start()] + text[match.end() :]
    return zone, text
