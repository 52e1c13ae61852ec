"""Secrets stay out of what a crawl writes."""

import json
import logging
from urllib.parse import quote, quote_plus

import pytest

from scrapy_nary.crawling.redaction import redacting_logs
from scrapy_nary.excerpts import REDACTORS
from scrapy_nary.flow.web.secrets import Secrets
from tests.crawling.running import crawl, everything_in, free_port, read_rows
from tests.crawling.site import ONE_PAGE, PASSWORD, Response, Site, redirect


def test_secrets_are_in_no_log_and_no_file(tmp_path):
    flow = """<flow name="api"><param name="site"/><param name="key" secret="true"/>
      <login success="token">
        <http url="${site}/token?key=${key}"><jmespath name="token">token</jmespath></http>
      </login>
      <http-header name="Authorization">Bearer ${login.token}</http-header>
      <http url="${site}/moved?key=${key}&amp;token=${login.token}">
        <log level="warning">Using ${key} and ${login.token} at ${page.url}</log>
        <for-each xpath="//a" as="link">
          <http url="${link}"><item><xpath name="title">//h1</xpath></item></http>
        </for-each>
      </http></flow>"""
    tokens = []

    def token(hit):
        tokens.append(f"token-{len(tokens)}-abcdef")
        return Response(json.dumps({"token": tokens[-1]}), 200, {"Content-Type": "application/json"})

    def good(hit):
        is_new = hit.headers["Authorization"] == "Bearer token-1-abcdef" and hit.values["key"] == PASSWORD
        return "<h1>Good</h1>" if is_new else Response("", 401)

    links = (
        f"<a href='/good?key={quote_plus(PASSWORD)}'>a</a><a href='/bad?key={quote(PASSWORD, safe='')}'>b</a>"
    )
    pages = {"/token": token, "/list": links, "/good": good, "/bad": Response("", 500)}
    with Site({**pages, "/moved": lambda hit: redirect(hit.target.replace("/moved", "/list"))}) as site:
        options = ["-sJOBDIR=job", "-sHTTPCACHE_ENABLED=1", "-sRETRY_TIMES=1", "--lost", "lost.jsonl"]
        done = crawl(
            tmp_path, site, "-a", f"key={PASSWORD}", "-LDEBUG", *options, "-o", "rows.jsonl", flow=flow
        )
    assert {"title": "Good"} in read_rows(tmp_path / "rows.jsonl")
    assert "Crawled (200)" in done.stderr and "Redirecting" in done.stderr and "Using ***" in done.stderr
    left = done.stderr.encode() + everything_in(tmp_path)
    assert b"xyzzy" not in left and b"abcdef" not in left


@pytest.mark.parametrize(
    "option",
    [
        "-Oftp://me:xyzzy/plugh@127.0.0.1:{port}/a.csv",
        "-Oftp://me:/xyzzy#plugh@127.0.0.1:{port}/a.csv",
        "-Oftp://me:xyzzy/plugh@127.0.0.1:{port}/a.unknown",
        "-sNARY_REDIS_URL=redis://:123/xyzzy@127.0.0.1:{port}",
    ],
)
def test_a_password_that_breaks_its_address_is_refused_and_not_shown(tmp_path, option):
    with Site() as site:
        done = crawl(tmp_path, site, option.format(port=free_port()), "-LDEBUG", flow=ONE_PAGE)
    assert (done.returncode, site.hits) == (2, [])
    assert "xyzzy" not in done.stderr and "plugh" not in done.stderr


def test_a_log_record_keeps_its_arguments_less_the_secrets(caplog):
    (secrets := Secrets((), "")).hide("xyzzy-plugh")
    with redacting_logs():
        logging.warning("%(item)s from %(url)s", {"item": {"a": 1}, "url": "/?key=xyzzy-plugh"})
        logging.warning("%d of %s-%s", 3, "a", "b")
        logging.warning("%s-%s", "xyzzy", "plugh")
    assert [it.args for it in caplog.records] == [{"item": {"a": 1}, "url": "/?key=***"}, (3, "a", "b"), ()]
    assert caplog.messages == ["{'a': 1} from /?key=***", "3 of a-b", "***"]
    REDACTORS.discard(secrets)
