"""Values that have no class and no label before them. A later gap must not shift them."""

import pytest

from tests.learning.harness import assert_extracts, learn, maybe, pages, three, unseen
from tests.learning.layouts import html

WORDS = "alder birch cedar delta ember fjord grove harbor iris jade kelp lotus maple north ochre".split()
COUNTS = ("stars", "forks", "views")


def title(rng):
    return " ".join(rng.sample(WORDS, 3)).capitalize()


def optional(rng, value):
    return value if rng.random() < 0.7 else None


def icon(name):
    return f"<svg><path d='M{name}'></path></svg>"


def assert_learns_from_three(site):
    assert_extracts(learn([(page, three(rows)) for page, rows in pages(site)]), unseen(site))


def learn_details(body, *rows):
    return learn([(html(f"<h1>{row['name']}</h1>{body(row)}"), [row]) for row in rows])


def assert_reads(wrapper, body, row):
    assert wrapper.extract(html(f"<h1>{row['name']}</h1>{body(row)}"), warn=False) == [row]


@pytest.mark.parametrize(
    "count",
    [
        "{icon} {value} <span>•</span>",
        "<span class='s'>{value} {icon}</span>",
        "<span class='s'><b>{value}</b>{icon}</span>",
        "<a class='s' title='{value} {name}'><span>{value}</span></a>",
    ],
)
def test_a_count_is_known_by_its_icon_or_tooltip(count):
    def card(row):
        counts = (count.format(icon=icon(it), value=row[it], name=it) for it in COUNTS if row[it])
        return f"<article><h3>{row['name']}</h3><div>{''.join(counts)}</div></article>"

    def site(rng):
        rows = [
            {"name": title(rng)} | {it: optional(rng, str(rng.randint(2, 999))) for it in COUNTS}
            for _ in range(9)
        ]
        return html("".join(map(card, rows))), rows

    assert_learns_from_three(site)


def test_a_line_is_known_by_its_own_text_where_another_may_come_before_it():
    def site(rng):
        rows = [
            {"name": title(rng), "street": f"{rng.randint(1, 99)} {rng.choice(WORDS).title()} Road"}
            for _ in range(9)
        ]
        lines = (
            f"<b>{row['name']}</b><br>{maybe('Contact: {}<br>', n % 4 == 1 and title(rng))}"
            f"{row['street']}<br><br>"
            for n, row in enumerate(rows)
        )
        return html(f"<div class='text'>{''.join(lines)}</div>"), rows

    assert_learns_from_three(site)


def test_the_first_of_some_lines_is_read_like_the_others():
    def site(rng):
        rows = [
            {"title": title(rng), "length": f"{rng.randint(2, 7)}:{rng.randint(10, 59)}"} for _ in range(8)
        ]
        return page(rows), rows

    def page(rows):
        lines = (f"{n}. {row['title']}{maybe(' ({})', row['length'])}" for n, row in enumerate(rows, 1))
        return html(f"<h3>Tracks</h3><p class='tracks'>{'<br>'.join(lines)}</p>")

    wrapper = learn([(it, three(rows)) for it, rows in pages(site)])
    rows = [{"title": "Slow dawn", "length": None}, {"title": "Late dusk", "length": "3:10"}]
    assert wrapper.extract(page(rows), warn=False) == rows


def test_a_fixed_word_stays_in_its_column_where_the_value_before_it_is_missing():
    def site(rng, has_gaps=False):
        rows = [
            {
                "title": title(rng),
                "place": None
                if has_gaps and n % 3 == 1
                else f"{rng.choice(WORDS).title()} {rng.choice(WORDS)}",
                "hours": rng.choice(["Full-time", "Part-time"]),
            }
            for n in range(9)
        ]
        cards = (
            f"<div class='job'><h3>{row['title']}</h3><ul>{maybe('<li>{}</li>', row['place'])}"
            f"<li>{row['hours']}</li><li>Apply</li></ul></div>"
            for row in rows
        )
        return html("".join(cards)), rows

    wrapper = learn([(page, three(rows)) for page, rows in pages(site)])
    assert_extracts(wrapper, unseen(lambda rng: site(rng, True)))


def test_two_columns_with_the_same_few_words_keep_them():
    def site(rng):
        rows = [
            dict(zip(("home", "away"), rng.sample(["Ajax", "Celtic", "Lyon"], 2), strict=True))
            for _ in range(14)
        ]
        rows = [{"day": title(rng)} | it for it in rows]
        games = (
            f"<li><b>{it['day']}</b><span>{it['home']}</span><span>{it['away']}</span></li>" for it in rows
        )
        return html(f"<ul class='games'>{''.join(games)}</ul>"), rows

    assert_learns_from_three(site)


def test_rows_of_labels_and_of_values_take_turns():
    def body(row):
        pairs = [(key.title(), value) for key, value in {"type": "Ferry", **row}.items() if value][:1]
        pairs += [(key.title(), value) for key, value in row.items() if value and key != "name"]
        lines = (zip(*pairs[at : at + 2], strict=True) for at in range(0, len(pairs), 2))
        cells = ("".join(f"<td>{it}</td>" for it in texts) for line in lines for texts in line)
        return "<table>" + "".join(f"<tr>{it}</tr>" for it in cells) + "</table>"

    wrapper = learn_details(
        body,
        {"name": "Aurora", "maker": "Meyer", "flag": "Malta", "owner": "Stena"},
        {"name": "Borea", "maker": "Damen", "flag": "Norway", "owner": "Color"},
    )
    assert_reads(wrapper, body, {"name": "Cirrus", "maker": None, "flag": "Italy", "owner": "Moby"})


def test_a_heading_that_names_the_one_labelled_item_is_no_label():
    def body(row):
        about = maybe(f"<h2>About {row['name']}</h2><p>{{}}</p>", row["about"])
        return f"{about}<h2>How to buy</h2><p>Ask any dealer.</p>"

    wrapper = learn_details(
        body, {"name": "Amber design", "about": "A lamp of glass."}, {"name": "Birch", "about": None}
    )
    assert_reads(wrapper, body, {"name": "Cedar", "about": "A desk of wood."})


@pytest.mark.parametrize(
    ("trained", "later", "values"),
    [
        (
            "<p class='m'>3 May 2020 | {}</p>",
            "<p class='m'>4 May 2021 | {} | Explicit</p>",
            ["Jazz", "Folk rock", "Soul"],
        ),
        (
            "<p class='m'>{}; 2nd edition (1999)</p>",
            "<p class='m'>{} (2004)</p>",
            ["Gale", "Orbit books", "Tor"],
        ),
        ("<p class='m'>{} · 16+</p>", "<p class='m'>{} · Film · 12+</p>", ["Le Samouraï", "Ran", "Stalker"]),
        ("<pre>From: Ann\nState: {}\nSize: 3</pre>",) * 2 + (["Open", "Fixed", "Will not fix"],),
    ],
)
def test_a_cut_takes_one_whole_part_of_its_text(trained, later, values):
    rows = [
        {"name": name, "x": value} for name, value in zip(("Alder", "Birch", "Cove"), values, strict=True)
    ]
    wrapper = learn_details(lambda row: trained.format(row["x"]), *rows[:2])
    assert_reads(wrapper, lambda row: later.format(row["x"]), rows[2])


def test_another_columns_value_is_no_mark_for_a_cut():
    def body(row):
        return f"<address>{row['city']}, {row['state']} {row['area']}</address>"

    wrapper = learn_details(
        body,
        {"name": "Alder", "city": "Troy", "state": "NY", "area": "East side"},
        {"name": "Birch", "city": "New Paltz", "state": "NY", "area": "Old town"},
    )
    assert_reads(wrapper, body, {"name": "Cove", "city": "Reno", "state": "NV", "area": "North end"})


def test_a_dash_that_is_labelled_as_no_value_is_none_in_the_other_columns_too():
    def page(*rows):
        lines = ("".join(f"<td>{it or '–'}</td>" for it in row.values()) for row in rows)
        return html(
            f"<table><tr><th>Name<th>Won<th>Lost<th>Behind{''.join(f'<tr>{it}</tr>' for it in lines)}</table>"
        )

    def row(*values):
        return dict(zip(("name", "won", "lost", "behind"), values, strict=True))

    rows = [row("Ajax", "9", "1", "–"), row("Lyon", None, "4", "3"), row("Porto", "5", "6", "7")]
    later = [row("Roma", "8", None, "–"), row("Celtic", None, "2", "1")]
    assert learn([(page(*rows), rows)]).extract(page(*later), warn=False) == later


def test_a_text_runs_on_from_its_label_through_the_next_paragraphs():
    def body(row):
        first, *rest = row["duties"].split(" | ")
        more = "".join(f"<p>{it}</p>" for it in rest)
        return f"<div><p><b>Duties:</b> {first}</p>{more}<p><b>Pay:</b> By the hour.</p></div>"

    def page(name, *paragraphs):
        text = html(f"<h1>{name}</h1>" + body({"duties": " | ".join(paragraphs)}))
        return text, [{"name": name, "duties": " ".join(paragraphs)}]

    wrapper = learn(
        [
            page("Cook", "You will cook for forty guests each evening.", "You will also buy the food."),
            page("Porter", "You will carry the luggage of all our guests."),
        ]
    )
    assert_extracts(
        wrapper, [page("Clerk", "Greet the guests.", "Take their keys.", "Answer the telephone.")]
    )


@pytest.mark.parametrize(
    "line",
    [
        "<p><b>Type:</b> {} | <b>ID:</b> 12</p>",
        "<ul><li><i class='fa fa-map'></i> {}<br>Upper Street</li><li><i class='fa fa-tag'></i> £5</li></ul>",
    ],
)
def test_a_name_that_was_a_link_in_training_is_read_without_one(line):
    rows = [{"name": "Alder", "x": "Red hall"}, {"name": "Birch", "x": "Barn"}]
    wrapper = learn_details(lambda row: line.format(f"<a href='/{len(row['x'])}'>{row['x']}</a>"), *rows)
    assert_reads(wrapper, lambda row: line.format(row["x"]), {"name": "Cove", "x": "Old mill"})


def test_a_fact_that_its_box_lacks_is_not_taken_from_another_box():
    def table(facts):
        return (
            f"<table>{''.join(f'<tr><th>{k}:</th><td>{v}</td></tr>' for k, v in facts.items() if v)}</table>"
        )

    def body(row, part=None):
        own = table({"Purpose": row["purpose"], "Since": row["since"]})
        return f"<div id='summary'>{own}</div><div>{table({'Purpose': 'A part of it', 'Since': part})}</div>"

    wrapper = learn_details(
        body,
        {"name": "Alder", "purpose": "Sorts the mail", "since": "Version 2"},
        {"name": "Birch", "purpose": "Counts words", "since": None},
    )
    assert_reads(
        wrapper, lambda row: body(row, "Version 5"), {"name": "Cove", "purpose": "Packs", "since": None}
    )
