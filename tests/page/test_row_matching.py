"""Which found row each label stands for."""

from scrapy_nary.page.row_matching import RowMatcher, row_pattern


def patterns(*labels):
    return dict(enumerate(map(row_pattern, labels)))


def test_a_row_serves_one_label_and_the_fuller_label_chooses_first():
    matcher = RowMatcher([{"a": "x", "b": "1"}, {"a": "x", "b": None}, {"a": "y", "b": None}])
    assert matcher.match_equal(patterns({"a": "x"}, {"a": "x", "b": "1"}, {"a": "x"})) == {1: 0, 0: 1}
    assert list(matcher.free) == [2]


def test_a_missing_value_is_not_one_left_unlabelled():
    assert RowMatcher([{"a": "x", "b": "1"}]).match_equal(patterns({"a": "x", "b": None})) == {}


def test_a_label_takes_its_own_spelling_before_another():
    matcher = RowMatcher([{"a": "12.50"}, {"a": "12.5"}])
    label = {"a": [["12.5", "12.50"]]}
    assert matcher.match_equal({0: label, 1: label}) == {0: 1, 1: 0}


def test_lists_are_compared_whole_and_without_white_space():
    matcher = RowMatcher([{"a": ["x y"]}, {"a": ["x y", "z"]}])
    assert matcher.match_equal(patterns({"a": ("xy", "z")}, {"a": "xy"})) == {0: 1, 1: 0}


def test_the_nearest_row_goes_to_the_label_that_shares_most():
    matcher = RowMatcher([{"a": "x", "b": "1", "c": "p"}])
    labels = patterns({"a": "x", "b": "2", "c": "q"}, {"a": "x", "b": "1", "c": "q"})
    assert matcher.match_nearest(labels) == {1: 0}
    assert matcher.differences(labels[1], 0) == ["c"]


def test_a_score_picks_among_any_number_of_equal_rows():
    matcher = RowMatcher([{"a": "x"}] * 500)
    assert matcher.match_nearest(patterns({"a": "x"}), lambda _, row: 1 + (row == 400)) == {0: 400}
