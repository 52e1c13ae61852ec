"""When two elements are alike."""

import pytest

from scrapy_nary.page.document import parse
from scrapy_nary.page.signature import is_alike


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("<li><a class=name>b</a></li>", True),
        ("<li><b><a class=name>b</a></b></li>", True),
        ("<li><a class=price>b</a></li>", False),
        ("<li><h2><a class=name>b</a></h2></li>", False),
    ],
)
def test_styling_aside_the_path_and_the_classes_count(other, expected):
    root = parse(f"<ul><li><a class=name>a</a></li>{other}</ul>").root
    assert is_alike(*root.iter("a")) == expected
