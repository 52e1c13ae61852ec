"""Forms that wait while the session ends."""

import pytest

from tests.flow.driver import Answer, crawl

LOGIN = '<login><http url="SITE/login"/></login>'


class Site:
    """Each login has its own token, and is good for `life` requests."""

    def __init__(self, name, life, *, masked=False):
        self.name, self.life, self.masked = name, life, masked
        self.logins = self.left = 0

    def __call__(self, sent):
        if sent.target == "/login":
            self.logins, self.left = self.logins + 1, self.life
            return ""
        self.left -= 1
        if self.left < 0:
            return Answer(status=401)
        if sent.target == "/":
            return self.start()
        fields = sent.form or sent.query
        if fields[self.name].partition("-")[0] != f"s{self.logins}":
            return "<p>Bad token"
        return self.results(fields)

    def form(self, inside, method="post"):
        token = f"s{self.logins}-{self.left * self.masked}"
        hidden = f"<input type=hidden name={self.name} value={token}>"
        return f"<form action=/r method={method}>{hidden}{inside}</form>"

    def start(self):
        return self.form("<input type=hidden name=page value=1><input type=hidden name=q value=all>")

    def results(self, fields):
        page = min(int(fields["page"]), 9)
        following = f"<input type=hidden name=page value={page + 1}><button>Next</button>"
        return f"<p>{fields.get('q', 'all')} {page}</p>{self.form(following) * (page < 9)}"


def flow(steps):
    return f'{LOGIN}<http url="SITE/">{steps}</http>'


ROWS = '<for-each css="p" as="p"><item><text name="v">${p}</text></item></for-each>'


@pytest.mark.parametrize(("name", "method"), [("t", "post"), ("csrf", "get")])
def test_waiting_forms_get_the_token_of_the_new_login(name, method):
    site = Site(name, life=5)
    search = f'<form method="{method}"><http-param name="q">${{n}}</http-param>{ROWS}</form>'
    done = crawl(flow(f'<for-each range="1..12" as="n">{search}</for-each>'), {"*": site})
    assert done.values == [f"{n} 1" for n in range(1, 13)]
    assert done.targets.count("/") == site.logins == 3


@pytest.mark.parametrize("way", ['next-text="Next"', 'param="page"'])
@pytest.mark.parametrize(("name", "masked"), [("t", False), ("csrfmiddlewaretoken", True)])
def test_paging_below_a_form_keeps_its_place(way, name, masked):
    site = Site(name, life=4, masked=masked)
    done = crawl(flow(f"<form><paginate {way}>{ROWS}</paginate></form>"), {"*": site})
    assert done.values == [f"all {n}" for n in range(1, 10)] and site.logins >= 3


def test_a_row_keeps_its_own_hidden_fields_when_the_page_has_changed():
    class Shifting(Site):
        def start(self):
            rows = range(self.logins, self.logins + 5)
            return "".join(self.form(f"<input type=hidden name=page value={n}>") for n in rows)

    done = crawl(flow(f'<for-each css="form"><form>{ROWS}</form></for-each>'), {"*": Shifting("t", life=3)})
    assert done.values == [f"all {n}" for n in range(1, 6)]
