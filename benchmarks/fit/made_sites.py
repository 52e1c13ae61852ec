"""Small generated sites. The corpus has few plain pages, and few rotated and cross tables."""

import json
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

Row = dict[str, str | None]

_SYLLABLES = "ba ce di fo gu han kel lim mor nup pra que ros sta tul ven wid yor".split()


class MadeSite(NamedTuple):
    pages: list[str]
    rows: list[list[Row]]


class Maker:
    """One site. Each layout gives a page's main part and its rows."""

    def __init__(self, seed: int) -> None:
        self.seed, self.draw = seed, Random(seed)
        towns = [self.word() for _ in range(8)]
        kinds: list[Callable[[], str]] = [
            lambda: self.draw.choice(towns),
            lambda: f"£{self.draw.randrange(5, 900)}.{self.draw.randrange(10, 99)}",
            lambda: str(self.draw.randrange(999)),
            lambda: f"{self.draw.randrange(2, 90)} kg",
            lambda: f"{self.draw.randrange(1, 28)} May {self.draw.randrange(2001, 2030)}",
            lambda: f"{self.word()} Ltd",
        ]
        self.kinds = {self.word(): it for it in self.draw.sample(kinds, self.draw.choice([1, 2, 2, 3, 4, 6]))}
        self.size = self.draw.choice([3, 4, 6, 6, 10, 25])
        self.gaps = self.draw.choice([0, 0, 0.25])
        self.title, self.menu = self.word(), [self.word() for _ in range(self.draw.randrange(3, 12))]

    def style(self, name: str, *options):
        """A choice that holds for the whole site."""
        return Random(f"{self.seed} {name}").choice(options)

    def word(self) -> str:
        return "".join(self.draw.sample(_SYLLABLES, self.draw.randrange(2, 4))).title()

    def sentence(self) -> str:
        return " ".join(self.word() for _ in range(self.draw.randrange(8, 25))).capitalize() + "."

    def record(self) -> Row:
        values: Row = {label: make() for label, make in self.kinds.items()}
        if len(values) > 1 and self.draw.random() < self.gaps:
            values[next(iter(values))] = None
        return {"Name": f"{self.word()} {self.word().lower()}", **values}

    def records(self, count: int = 0) -> list[Row]:
        return [self.record() for _ in range(count or self.size)]

    def facts(self, row: Row, *forms: tuple[str, str]) -> str:
        fact, around = self.style("facts", *forms)
        return around.format("".join(fact.format(*it) for it in list(row.items())[1:] if it[1]))

    def card(self, row: Row) -> str:
        name = row["Name"]
        if self.style("linked", True, True, False):
            row["link"] = f"/p/{name.replace(' ', '-')}"
            name = f"<a href='{row['link']}'>{name}</a>"
        head = self.style("head", "<h2>{}</h2>", "<h3>{}</h3>", "<b class=name>{}</b>").format(name)
        facts = {label: value for label, value in row.items() if label != "link"}
        return head + self.facts(facts, *_PLAIN_FACTS, *_PLAIN_FACTS, *_LABELLED_FACTS)

    def cards_of(self, rows: list[Row]) -> str:
        item, around = self.style(
            "cards", ("<li>{}</li>", "<ul>{}</ul>"), ("<div class=card>{}</div>", "<div>{}</div>")
        )
        return around.format("".join(item.format(self.card(it)) for it in rows))

    def cards(self) -> tuple[str, list[Row]]:
        return self.cards_of(rows := self.records()), rows

    def card_grid(self) -> tuple[str, list[Row]]:
        lines = [self.records(3) for _ in range(self.size // 3 + 1)]
        return "".join(f"<div class=row>{self.cards_of(it)}</div>" for it in lines), [
            row for it in lines for row in it
        ]

    def flat(self) -> tuple[str, list[Row]]:
        return self.flat_of(rows := self.records()), rows

    def flat_of(self, rows: list[Row]) -> str:
        forms = ("<p>{}: {}</p>", "{}"), ("<p class={}>{}</p>", "{}"), ("{1}<br>", "{}<hr>")
        return "".join(f"<h3>{it['Name']}</h3>{self.facts(it, *forms)}" for it in rows)

    def lines(self) -> tuple[str, list[Row]]:
        """Items with bare links and loose texts."""
        rows: list[Row] = []
        for it in self.records(3 * self.size):
            name, *facts = it.values()
            rows.append({"Name": name, "link": f"/p/{name}", "fact": facts[-1] or self.word()})
        form = self.style(
            "line",
            "(<a href='/edit{link}'>edit</a>) <a href='{link}'>{Name}</a> ({fact})",
            "<a href='{link}'>{Name}</a> – {fact} <a href='/get{link}'>PDF</a> (new)",
            "[<a href='/a{link}'>view</a>] [<a href='/b{link}'>past</a>] <a href='{link}'>{Name}</a>: {fact}",
            "<a href='{link}'>{Name}</a>, <a href='/of/{fact}'>{fact}</a>.",
        )
        return f"<ul>{''.join(f'<li>{form.format(**it)}</li>' for it in rows)}</ul>", rows

    def chapter(self) -> tuple[str, list[Row]]:
        """A few lines on the page's subject, and then a table that says much more."""
        rows: list[Row] = [
            {"Name": self.word(), "Kind": self.draw.choice(self.menu), "Use": self.sentence()}
            for _ in range(self.draw.randrange(4, 20))
        ]
        name, form = (
            self.word(),
            self.style(
                "chapter", "<td>{}</td><td>{}</td><td>{}</td>", "<td><p><b>{}</b> <i>{}</i></p><p>{}</p></td>"
            ),
        )
        top = "".join(
            f"<p class={it}><b>{it}:</b> {self.word()}</p>" for it in self.menu[: self.style("top", 0, 2, 4)]
        )
        body = "".join(f"<tr>{form.format(*it.values())}</tr>" for it in rows)
        return f"<h1>{name}</h1>{top}<p>{self.sentence()}</p><h2>{name} parts</h2><table>{body}</table>", rows

    def glossary(self) -> tuple[str, list[Row]]:
        def entry(row: Row) -> str:
            words = (
                f"<a href='#{it}'>{it}</a>" if self.draw.random() < self.gaps else it
                for it in row["text"].split()
            )
            return f"<dt>{row['term']}</dt><dd><p>{' '.join(words)}</p></dd>"

        rows: list[Row] = [{"term": self.word(), "text": self.sentence()} for _ in range(self.size + 6)]
        return f"<dl>{''.join(map(entry, rows))}</dl>", rows

    def groups(self) -> tuple[str, list[Row]]:
        html, rows, write = "", [], self.style("members", self.cards_of, self.cards_of, self.flat_of)
        for _ in range(self.draw.randrange(2, 5)):
            name, some = self.word(), self.records(self.style("fixed", 0, 0, 3) or self.draw.randrange(1, 6))
            html += self.style("group", "<section>{}</section>", "{}").format(f"<h2>{name}</h2>{write(some)}")
            rows += [it | {"group": name} for it in some]
        return html, rows

    def notes(self) -> tuple[str, list[Row]]:
        """Lists of sentences under headings. Some have a link in them."""
        html, rows = "", list[Row]()
        for name in (self.word() for _ in range(self.draw.randrange(2, 7))):
            html += f"<h2>{name}</h2><ul>"
            for _ in range(self.draw.randrange(1, 7)):
                words = self.sentence().split()
                rows.append({"group": name, "text": " ".join(words)})
                if self.draw.random() < self.style("linked", 0, 0.3, 0.7):
                    at = self.style("place", 0, -1, 3)
                    words[at] = f"<a href='/{words[at]}'>{words[at]}</a>"
                html += f"<li>{' '.join(words)}</li>"
            html += "</ul>"
        return html, rows

    def in_cells(self) -> tuple[str, list[Row]]:
        """Records in the cells of a calendar, or in a cell beside their group's name."""
        lines, rows = [self.menu[: self.style("days", 2, 2, 7)]], []
        for _ in range(self.draw.randrange(3, 6)):
            is_calendar, name = len(lines[0]) > 2, self.word()
            lines.append([] if is_calendar else [name])
            while len(lines[-1]) < len(lines[0]):
                day = str(7 * len(lines) + len(lines[-1])) if is_calendar else name
                some = self.records(self.draw.randrange(1, 5))[2 * is_calendar :]
                lines[-1].append(f"<div class=day>{day}</div>" * is_calendar + self.cards_of(some))
                rows += [it | {"day": day} for it in some]
        return (_grid(lines, True, "td"), rows) if rows else self.in_cells()

    def table(self) -> tuple[str, list[Row]]:
        rows = self.records()
        head = [list(rows[0])] * self.style("header", True, True, False)
        return _grid(
            [*head, *(list(it.values()) for it in rows)], bool(head), self.style("side", "td", "th")
        ), rows

    def figures(self) -> tuple[str, list[Row]]:
        names = ["Name", *self.menu[: self.style("figures", 2, 3, 6)]]
        rows: list[Row] = [
            {it: str(self.draw.randrange(99)) for it in names} | {"Name": self.word()}
            for _ in range(self.size)
        ]
        head = [names] * self.style("header", True, True, False)
        return _grid(
            [*head, *(list(it.values()) for it in rows)], bool(head), self.style("side", "td", "th")
        ), rows

    def spanned(self) -> tuple[str, list[Row]]:
        """A name beside two lines of cells, which are two records if they are alike and else one."""
        html, rows, are_alike = "", [], self.style("alike", True, False)
        for record in self.records():
            name, *top = record.values()
            other = (
                list(self.record().values())[1:]
                if are_alike
                else [f"{self.draw.randrange(99)}%" for _ in top]
            )
            first, second = ("".join(f"<td>{it or ''}</td>" for it in line) for line in (top, other))
            html += f"<tr><td rowspan=2>{name}</td>{first}</tr><tr>{second}</tr>"
            lines = [top, other] if are_alike else [top + other]
            rows += ({"Name": name} | {str(at): it for at, it in enumerate(line)} for line in lines)
        return f"<table>{html}</table>", rows

    def by_time(self) -> tuple[str, list[Row]]:
        names = self.menu[: self.style("stops", 2, 3)]
        rows: list[Row] = [
            {"Time": f"{hour}:00"} | {it: self.word() for it in names} for hour in range(9, 15)
        ]
        return _grid([list(rows[0]), *(list(it.values()) for it in rows)], True, "td"), rows

    def rotated(self) -> tuple[str, list[Row]]:
        self.kinds.setdefault("Code", self.word)
        self.kinds.setdefault("Count", lambda: str(self.draw.randrange(99)))
        rows = self.records(self.style("compared", 2, 3, 4, 6))
        return _grid(
            [[name, *(it[name] for it in rows)] for name in rows[0]], True, self.style("side", "td", "th")
        ), rows

    def cross(self) -> tuple[str, list[Row]]:
        if self.style("timetable", True, False):
            heads, sides = (
                "Monday Tuesday Wednesday Thursday Friday".split(),
                [f"{it}:00" for it in range(9, 15)],
            )
            lines = [[it, *(self.draw.choice([*self.menu, None]) for _ in heads)] for it in sides]
        else:
            heads = [str(2015 + it) for it in range(self.style("years", 4, 5, 8))]
            lines = [
                [self.word(), *(f"{self.draw.uniform(1, 99):.1f}" for _ in heads)] for _ in range(self.size)
            ]
        cells = ((line[0], *pair) for line in lines for pair in zip(heads, line[1:], strict=True))
        rows = [{"row": side, "column": head, "value": value} for side, head, value in cells if value]
        return _grid([["", *heads], *lines], True, self.style("side", "td", "th")), rows

    def script(self) -> tuple[str, list[Row]]:
        rows = self.records()
        return (
            f"<div id=app></div><script type='application/json'>{json.dumps({'items': rows})}</script>",
            rows,
        )

    def detail(self) -> tuple[str, list[Row]]:
        for name in self.menu[: max(3 - len(self.kinds), 0)]:
            self.kinds[name] = self.word
        row = self.record()
        html = f"<h1>{row['Name']}</h1>{self.facts(row, *_LABELLED_FACTS)}"
        if self.style("story", True, False):
            row["story"] = self.sentence()
            html += f"<p class=story>{row['story']}</p>"
        more = self.style(
            "more", "", "<div class=related>{}</div>", "<h2>More</h2>{}", "<div id=reviews>{}</div>"
        )
        return html + more.format(self.cards_of(self.records(min(self.size, 6)))), [row]

    def page(self, layout: str, number: int) -> tuple[str, list[Row]]:
        main, rows = getattr(self, layout)()
        if layout not in ("detail", "chapter"):
            title = self.style("title", self.title, self.title, f"{self.title}, page {number}", self.word())
            intro = "".join(f"<p>{self.sentence()}</p>" for _ in range(self.style("intro", 0, 0, 0, 1, 4)))
            main = f"<h1>{title}</h1>{intro}{main}"
        links = "".join(f"<li><a href='/{it}'>{it}</a></li>" for it in self.menu)
        notes = "".join(
            f"<div class=note hidden><h4>{it}</h4><p>{self.sentence()}</p></div>" for it in self.menu
        )
        other = self.style(
            "other", "", "", "", f"<aside>{self.cards_of(self.records(3))}</aside>", f"<div>{notes}</div>"
        )
        return f"<html><body><nav><ul>{links}</ul></nav><main>{main}</main>{other}</body></html>", rows


_PLAIN_FACTS = ("<span class={}>{}</span> ", "{}"), ("<p class={}>{}</p>", "<div>{}</div>")
_LABELLED_FACTS = (
    ("<dt>{}</dt><dd>{}</dd>", "<dl>{}</dl>"),
    ("<li><b>{}:</b> {}</li>", "<ul>{}</ul>"),
    ("<tr><th>{}</th><td>{}</td></tr>", "<table>{}</table>"),
)
_LAYOUTS = """cards cards card_grid flat glossary groups groups table table figures figures by_time
    rotated cross script detail detail lines chapter spanned notes in_cells""".split()


def _grid(lines: list[list], has_header: bool, side: str) -> str:
    def cell(row: int, column: int, text: str | None) -> str:
        tag = "th" if has_header and not row else "td" if column else side
        return f"<{tag}>{text or ''}</{tag}>"

    rows = ("".join(cell(r, c, it) for c, it in enumerate(line)) for r, line in enumerate(lines))
    return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"


def made_sites(each: int) -> Iterator[MadeSite]:
    """So many for each layout."""
    for seed, layout in enumerate(_LAYOUTS * each):
        maker = Maker(seed)
        pages, rows = zip(
            *(maker.page(layout, it + 1) for it in range(maker.style("pages", 1, 2, 3, 5))), strict=True
        )
        yield MadeSite(list(pages), list(rows))
