"""A shop whose pages are empty until a script has asked its API, with the session's token."""

import json
import secrets

from tests.crawling.site import Response, Site

SIZE = 12
WORDS = "Ash Bay Cob Dun Elm Fir Gum Haw Ivy Oak Yew".split()
PAGE = """<!doctype html><html lang="en"><head><meta name="csrf-token" content="TOKEN"></head>
<body><h1>Stock</h1><div id="list"></div><nav></nav><script>
const page = Number(new URLSearchParams(location.search).get('page') || 1);
const headers = {'Content-Type': 'application/json', 'X-CSRF-Token': document.querySelector('meta').content};
fetch('/api/visits', {method: 'POST', headers, body: '{"page": "list"}'});
fetch('/api/search', {method: 'POST', headers, body: JSON.stringify({page})})
.then(it => it.json()).then(it => {
  list.innerHTML = it.hits.filter(FILTER).map(({id, title, cents}) => `<div class="card">
    <h2><a href="/item/${id}">${title}</a></h2><p class="price">£${(cents / 100).toFixed(2)}</p></div>`
  ).join('');
  if (it.more) document.querySelector('nav').innerHTML = `<a href="?page=${page + 1}">Next</a>`;
})</script></body></html>"""


def as_json(data, **headers):
    return Response(json.dumps(data), headers={"Content-Type": "application/json", **headers})


class ScriptShop(Site):
    """Its script shows the records that pass the test `shown`."""

    def __init__(self, pages, shown="() => true"):
        super().__init__({"/list": self._page, "/api/search": self._search, "/api/visits": as_json({})})
        self.tokens, self._shown = {}, shown
        self.records = [
            {
                "id": at,
                "title": f"{WORDS[at % 11]} lamp {WORDS[at % 7]}",
                "cents": 950 + 35 * at,
                "stock": at % 3,
            }
            for at in range(pages * SIZE - 5)
        ]

    def rows(self):
        return [
            {
                "title": it["title"],
                "price": f"£{it['cents'] / 100:.2f}",
                "link": f"{self.url}/item/{it['id']}",
            }
            for it in self.records
        ]

    def _page(self, hit):
        session = hit.cookie("session") or secrets.token_hex(8)
        token = self.tokens.setdefault(session, secrets.token_hex(16))
        page = PAGE.replace("TOKEN", token).replace("FILTER", self._shown)
        return Response(page, headers={"Set-Cookie": f"session={session}"})

    def _search(self, hit):
        if hit.headers.get("X-CSRF-Token", "") != self.tokens.get(hit.cookie("session")):
            return Response("No", 403)
        end = json.loads(hit.body)["page"] * SIZE
        return as_json({"hits": self.records[end - SIZE : end], "more": end < len(self.records)})
