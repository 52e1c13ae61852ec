"""Values that other elements interrupt, surround or break into lines."""

import json

import pytest

import scrapy_nary

TREES = "alder birch cedar elm fir hazel larch maple oak pine rowan willow".split()
MARK, QUOTE = (
    "<sup class=note><a href=#n>[7]</a></sup>",
    "<blockquote><p>As was said before.</p></blockquote>",
)
# The markup of a text of three words, with and without what the value leaves out.
FORMS = {
    "marks": ["{} <a href=/w>{}</a>" + MARK + " {}", "{} {} {}", "{} <i>{}" + MARK + "</i> {}" + MARK],
    "quotes": [QUOTE + "{} <b>{}</b>" + QUOTE + "{}", "{} {} {}", "{}" + QUOTE + "<b>{}</b> {}"],
    "badges": ["<span class=new>New</span> {} <i>{}</i> {}", "{} {} {} <small>2 MB</small>", "{} {} {}"],
}


def page(forms, start):
    words = [[TREES[(start + n * step) % len(TREES)] for step in (1, 5, 7)] for n in range(9)]
    rows = [{"user": f"user{start}{n}", "text": " ".join(it)} for n, it in enumerate(words)]
    posts = (
        f"<article><h4>{row['user']}</h4><div class=text>{forms[n % 3].format(*words[n])}</div></article>"
        for n, row in enumerate(rows)
    )
    return f"<main>{''.join(posts)}</main>", rows


@pytest.mark.parametrize("forms", FORMS.values(), ids=FORMS)
def test_what_the_labels_leave_out_is_left_out_wherever_it_stands(forms):
    wrapper = scrapy_nary.train([(html, rows[:3]) for html, rows in (page(forms, 0), page(forms, 1))])
    html, rows = page(forms[::-1], 2)
    assert scrapy_nary.Wrapper.loads(wrapper.dumps(), "saved").extract(html) == rows
    assert "text-without-any(" in wrapper.describe()


def test_loose_lines_after_a_heading_are_one_value():
    def news(start):
        texts = [[f"On {TREES[start + n]} {it}." for it in TREES[: n % 3 + 1]] for n in range(6)]
        rows = [{"title": TREES[start + n].title(), "text": " ".join(it)} for n, it in enumerate(texts)]
        parts = (f"<h3>{row['title']}</h3>{'<br>'.join(it)}<hr>" for row, it in zip(rows, texts, strict=True))
        return f"<div>{''.join(parts)}</div>", rows

    wrapper = scrapy_nary.train([(html, rows[:3]) for html, rows in (news(0), news(3))])
    assert wrapper.extract(news(6)[0]) == news(6)[1]


def test_html_in_json_is_read_as_its_text():
    def job(words):
        data = json.dumps(
            {"@type": "JobPosting", "description": "".join(f"<p>{it} &amp; co</p>" for it in words)}
        )
        rows = [{"description": " ".join(f"{it} & co" for it in words)}]
        return f"<script type='application/ld+json'>{data}</script>", rows

    wrapper = scrapy_nary.train([job(TREES[:1]), job(TREES[1:2])])
    assert wrapper.extract(job(TREES[2:5])[0]) == job(TREES[2:5])[1]
