import re

from demo_site.layouts import stock_rows

from scrapy_nary.learning.evaluation import Score, pair_rows
from scrapy_nary.learning.examples import Label
from scrapy_nary.tables.formats import write_rows
from tests.commands.test_extract import stock_page
from tests.support import scrapy


def labelled(folder, rows):
    (folder / "a.html").write_text(stock_page(stock_rows(3)), encoding="utf-8")
    write_rows(folder / "a.csv", list(rows[0]), rows)


def scores(output):
    lines = re.findall(r"^ ?(\w+(?: rows)?) +([\d. ]+)$", output, re.MULTILINE)
    return {name: figures.split() for name, figures in lines}


def test_scores_and_each_kind_of_mistake(stock_wrapper, tmp_path):
    rows = stock_rows(3)
    rows[0]["product"] = "Another name"
    rows[14] = {"code": "LL-0", "product": "Not there", "units": None, "due": None}
    labelled(tmp_path, rows)
    done = scrapy("nary", "evaluate", stock_wrapper, ".", cwd=tmp_path)
    assert done.returncode == 1
    assert scores(done.stdout)["whole rows"] == ["0.867", "0.867", "0.867", "13", "15", "15"]
    assert scores(done.stdout)["units"] == ["0.933", "1.000", "0.966", "14", "15", "14"]
    assert "a.csv:2: wrong: product is 'Fjord desk lamp', not 'Another name'" in done.stdout
    assert "a.csv:16: missed: code='LL-0'" in done.stdout
    assert "a.html: found, but not labelled: code='LL-1045'" in done.stdout


def test_partial_labels_count_only_their_own_rows(stock_wrapper, tmp_path):
    labelled(tmp_path, [{"CODE": row["code"], "units": row["units"]} for row in stock_rows(3)[4:7]])
    done = scrapy("nary", "evaluate", stock_wrapper, tmp_path, "--partial")
    assert done.returncode == 0
    assert scores(done.stdout)["whole rows"] == ["1.000", "1.000", "1.000", "3", "3", "3"]
    assert "not scored, as no label has them: product, due" in done.stderr


def verdicts(labels, found):
    rows = [{"v": value} for value in found]
    pairs = pair_rows([Label({"v": value}, "") for value in labels], rows, ["v"], "")
    return [pair.is_right for pair in pairs]


def test_equal_rows_are_counted_one_by_one():
    assert verdicts(["a", "a", "a"], ["a", "a"]) == [True, True, False]
    assert verdicts(["a"], ["a", "a"]) == [True, False]


def test_a_label_that_a_spreadsheet_respelt_is_right_only_where_one_value_fits():
    assert (
        verdicts(["12.5", "7", "https://x.example/p/1", "a b"], ["12.50", "007", "/p/1", "ab"]) == [True] * 4
    )
    assert verdicts(["7"], ["07", "007"]) == [False] * 3


def test_nothing_wanted_and_nothing_found_is_perfect():
    assert (Score().f1, Score(0, 0, 3).f1, Score(0, 3, 0).f1) == (1, 0, 0)
