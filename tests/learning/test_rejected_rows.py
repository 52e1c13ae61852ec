"""Rows that the user rejects in the labeller."""

from dataclasses import replace

from scrapy_nary.learning.examples import from_pairs
from scrapy_nary.learning.learner import learn
from tests.learning.layouts import html

ITEMS = [
    ("tool", "Saw"),
    ("part", "Bolt"),
    ("tool", "File"),
    ("part", "Nut"),
    ("tool", "Awl"),
    ("part", "Pin"),
]
PAGE = html("<ul>" + "".join(f"<li class='item {kind}'>{name}</li>" for kind, name in ITEMS) + "</ul>")


def names(rejected):
    (example,) = from_pairs([(PAGE, [{"name": "Saw"}])])
    wrapper = learn([replace(example, rejected=rejected)], quick=True)
    return [row["name"] for row in wrapper.extract(PAGE)]


def test_a_rejected_row_takes_the_others_of_its_class_with_it():
    assert names(()) == [name for _, name in ITEMS]
    assert names(({"name": "Bolt"},)) == ["Saw", "File", "Awl"]


def test_a_rejected_row_with_a_badge_takes_the_others_with_that_badge():
    words = "Saw Bolt File Nut Awl Pin Vice Rasp Plane Drill".split()
    paid = words[1::3]
    items = (f"<li><b>{word}</b>{'<i>Annons</i>' * (word in paid)}</li>" for word in words)
    page = html(f"<ul>{''.join(items)}</ul>")
    (example,) = from_pairs([(page, [{"name": "Saw"}])])
    wrapper = learn([replace(example, rejected=({"name": paid[0]},))], quick=True)
    assert [row["name"] for row in wrapper.extract(page)] == [word for word in words if word not in paid]
