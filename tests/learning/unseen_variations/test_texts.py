"""Values that are a part of a text, or a text in several parts."""

import pytest

from tests.learning.harness import assert_survives, fill, maybe, sometimes, with_gaps
from tests.learning.layouts import html, phrase, record, word


def search_words_in_bold(rng, later):
    rows = [{"title": phrase(rng), "link": f"/{word(rng)}", "text": phrase(rng, 8, 12)} for _ in range(7)]
    marked = [
        {
            key: sometimes(rng, later, value.replace(" ", " <b>", 1) + "</b>", value)
            if key != "link"
            else value
            for key, value in row.items()
        }
        for row in rows
    ]
    return html(
        fill('<li class="hit"><a href="{link}">{title}</a><br>{text}<br><cite>web</cite></li>', marked)
    ), rows


def numbers_below_zero_and_with_decimals(rng, later):
    rows = [
        {
            "name": phrase(rng),
            "change": sometimes(rng, later, rng.choice(["-4.5", "-12", "0.25"]), str(rng.randint(1, 99))),
        }
        for _ in range(7)
    ]
    return html(fill("<p class='quote'><b>{name}</b> <span>{change}% today</span></p>", rows)), rows


def one_reply_and_many_replies(rng, later):
    rows = [
        {
            "title": phrase(rng),
            "replies": sometimes(rng, later, "1", str(rng.randint(2, 99))),
            "author": word(rng),
        }
        for _ in range(7)
    ]
    written = [{**row, "noun": "reply" if row["replies"] == "1" else "replies"} for row in rows]
    return html(
        fill(
            "<div class='topic'><a href='#'>{title}</a>"
            "<small>{replies} {noun} | started by {author}</small></div>",
            written,
        )
    ), rows


def a_separator_inside_the_value(rng, later):
    rows = [
        {
            "title": sometimes(rng, later, f"{phrase(rng)} - {phrase(rng)}", phrase(rng)),
            "date": record(rng)["date"],
        }
        for _ in range(7)
    ]
    return html(f"<ul class='news'>{fill('<li>{title} - {date}</li>', rows)}</ul>"), rows


def brackets_inside_the_value(rng, later):
    rows = [
        {
            "title": phrase(rng) + sometimes(rng, later, " (Part two)", ""),
            "year": str(rng.randint(1950, 2020)),
        }
        for _ in range(7)
    ]
    return html(f"<ul class='films'>{fill('<li>{title} ({year})</li>', rows)}</ul>"), rows


def a_second_paragraph(rng, later):
    parts = [[phrase(rng, 4, 8) + "." for _ in range(rng.randint(1, 3) if later else 1)] for _ in range(7)]
    rows = [{"author": word(rng), "text": " ".join(texts)} for texts in parts]
    written = [{**row, "text": "<br><br>".join(texts)} for row, texts in zip(rows, parts, strict=True)]
    return html(
        fill("<div class='review'><b>{author}</b><div class='text'>{text}</div></div>", written)
    ), rows


def labelled_facts_in_a_card(rng, later):
    rows = [
        {"name": phrase(rng), "beds": str(rng.randint(1, 4)), "baths": str(rng.randint(1, 4))}
        for _ in range(7)
    ]
    if later:
        with_gaps(rng, rows, "beds")
    homes = (
        f"<div class='home'><h3>{row['name']}</h3>"
        f"{maybe('<span>{} beds</span> ', row['beds'])}<span>{row['baths']} baths</span></div>"
        for row in rows
    )
    return html("".join(homes)), rows


SITES = [
    search_words_in_bold,
    numbers_below_zero_and_with_decimals,
    one_reply_and_many_replies,
    a_separator_inside_the_value,
    brackets_inside_the_value,
    a_second_paragraph,
    labelled_facts_in_a_card,
]


@pytest.mark.parametrize("site", SITES)
def test_three_rows_a_page(site):
    assert_survives(site)
