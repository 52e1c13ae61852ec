"""Secrets stay out of what a crawl writes."""

import json
from urllib.parse import quote, quote_plus

from tests.crawling.running import crawl, everything_in, read_rows
from tests.crawling.site import PASSWORD, Response, Site, redirect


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
