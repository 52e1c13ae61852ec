"""A POST that may change something is sent once, and the steps that rely on it wait."""

import pytest

from scrapy_nary.flow.tasks import Task
from tests.faulty_shop import FAULTS, list_page, page
from tests.flow.driver import Answer, Crawl, crawl

BASKET = '<http url="SITE/basket"><item><css name="lines">b</css></item></http>'
ADD = '<http url="SITE/add" method="post"><http-param name="sku">${sku}</http-param>{}</http>'
FORMS = "".join(f"<form method='post' action='/add'><input name='sku' value='{it}'></form>" for it in "ABC")


def add(steps=""):
    return ADD.replace("{}", steps)


def loop(steps, values="A,B,C"):
    return f'<for-each values="{values}" as="sku">{steps}</for-each>'


def shop(*replies):
    basket, replies = [], iter(replies)

    def put(sent):
        basket.append(sent.form["sku"])
        return next(replies, page("<h1>Added</h1><p class='line'>1</p><p class='line'>2</p>"))

    return {
        "/add": put,
        "/basket": lambda _: f"<b>{''.join(basket)}</b>",
        "/": page(f"{FORMS}<i>/basket</i>"),
    }


@pytest.mark.parametrize("reply", ["<html><p>Added", "", FAULTS["captcha"][2], Answer(status=500), {"ok": 1}])
@pytest.mark.parametrize(
    "steps",
    [
        "",
        BASKET,
        '<item><css name="order">.line</css></item>',
        '<for-each css=".line"><item><css name="line">p</css></item></for-each>',
        "<expect condition=\"//h1[. = 'Added']\"/>",
    ],
)
@pytest.mark.parametrize("place", [0, 2])
def test_no_reply_makes_a_post_go_twice(steps, reply, place):
    usual = page("<h1>Added</h1><p class='line'>1</p><p class='line'>2</p>")
    done = Crawl(f'<http url="SITE/">{loop(add(steps))}</http>', shop(*[usual] * place, reply), retries=5)
    assert [sent.form["sku"] for sent in done.sent if sent.method == "POST"] == list("ABC")


def test_a_post_that_the_site_turned_away_is_sent_again():
    assert crawl(loop(add(BASKET), "A"), shop(Answer(status=429)), retries=5).targets.count("/add") == 2


@pytest.mark.parametrize(
    "steps",
    [
        loop(add()) + BASKET,
        loop(f"<if condition='$sku'><once key='${{sku}}'>{add()}</once></if>") + BASKET,
        f'<http url="SITE/"><for-each css="form"><form/></for-each></http>{BASKET}',
        '<http url="SITE/"><for-each css="form"><form/></for-each><for-each css="i" as="link">'
        + BASKET.replace("SITE/basket", "${link}")
        + "</for-each></http>",
    ],
    ids=["loop", "condition", "below a fetch", "steps that read the page"],
)
def test_later_steps_wait_for_a_loop_of_fetches_with_no_output(steps):
    done = crawl(steps, shop(), retries=5)
    assert (done.values, done.longest_queue) == (["ABC"], 1)


def test_they_wait_for_a_loop_that_is_longer_than_one_task():
    done = crawl(f'<for-each range="1..450" as="sku">{add()}</for-each>{BASKET}', shop())
    assert done.values == ["".join(map(str, range(1, 451)))]


def test_they_are_not_run_after_a_loss_and_their_keys_stay_unfinished():
    done = Crawl(loop(f"<once key='${{sku}}'>{add()}</once>") + BASKET, shop("", Answer(status=500)))
    [lost] = done.lost
    assert (done.rows, lost.once) == ([], ("flow/1/B", "flow/1/C")) and "were not run" in lost.cause


def test_a_waiting_task_of_an_earlier_release_still_runs():
    done = crawl(f'<text name="sku">A</text>{add()}{BASKET}', shop())
    post, rest = (Task.from_json(it) for it in done.stored[:2])
    old = Task(post.id, post.step, post.request, state={"then": rest.to_json()})
    assert [it.id for it in done.interpreter.run(old, done._download(old)) if isinstance(it, Task)] == [
        rest.id
    ]


def test_a_site_that_is_down_is_noticed_without_posting_again():
    steps = add('<for-each css=".card"><item><css name="name">a</css></item></for-each>')
    homes, notice = iter([page(FORMS)]), FAULTS["maintenance"][2]
    pages = shop(list_page("rug", 1), notice) | {"/": lambda _: next(homes, notice)}
    done = Crawl(
        f'<http url="SITE/"><if condition="//form">{loop(steps, "A,B")}</if></http>', pages, retries=5
    )
    assert done.targets.count("/add") == 2 and "now looks the same" in done.lost[0].cause
