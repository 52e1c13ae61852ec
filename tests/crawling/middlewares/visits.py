"""Visiting many pages in one crawl, so that a test's cases share a process."""

from xml.sax.saxutils import quoteattr

from tests.crawling.running import crawl, read_rows

END = "<h1>End</h1>"


def visit(folder, site, urls, *options, steps=""):
    """The title of each page that came, and the cause of each that was lost."""
    item = '<item><text name="url">{}</text><css name="title">h1</css></item>'
    pages = "".join(f"<http url={quoteattr(url)}>{item.format(url)}</http>" for url in urls)
    options = "-sRETRY_TIMES=1", "--lost", "lost.jsonl", "-O", "rows.jsonl", *options
    done = crawl(folder, site, *options, flow=f'<flow><param name="site"/>{pages}{steps}</flow>')
    assert "Traceback" not in done.stderr
    lost = {it["url"]: it["cause"] for it in read_rows(folder / "lost.jsonl") if "cause" in it}
    assert done.returncode == bool(lost), done.stderr
    return {it["url"]: it["title"] for it in read_rows(folder / "rows.jsonl") if it["url"] not in lost}, lost


def in_turn(*responses):
    left = list(responses)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]
