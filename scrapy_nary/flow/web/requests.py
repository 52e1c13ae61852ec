"""Requests as data: reading and changing one parameter, and encoding them for the wire."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, unquote_plus, unquote_to_bytes

from scrapy_nary.flow.expressions.variables import as_text
from scrapy_nary.flow.tasks import Outgoing, Pairs, TaskRequest, digest
from scrapy_nary.flow.web.secrets import Secrets
from scrapy_nary.flow.web.urls import origin_of, page_key, referrer

URL_ENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLAIN = "text/plain"
NO_FILE = "\0"  # The value of a file input, which is always left empty.

_LINE_END = re.compile(r"\r\n?|\n")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")
_USER = re.compile(r"\A(https?://)([^/?#]*)@", re.IGNORECASE)


def query_of(fields: Pairs, secrets: Secrets, encoding: str) -> str:
    return "&".join(
        "=".join(secrets.escape(_LINE_END.sub("\r\n", text.strip(NO_FILE)), "f", encoding) for text in pair)
        for pair in fields
    )


def with_query(url: str, fields: Pairs, secrets: Secrets, encoding: str) -> str:
    """`url` with these parameters in the place of any of the same names. The others keep their spelling."""
    address, _, query = url.partition("#")[0].partition("?")
    return f"{address}?{_merged_query(query, fields, secrets, encoding)}"


def _merged_query(query: str, fields: Pairs, secrets: Secrets, encoding: str) -> str:
    pieces = [(unquote_plus(piece.partition("=")[0], encoding), piece) for piece in query.split("&") if piece]
    added = tuple((name, query_of(((name, value),), secrets, encoding)) for name, value in fields)
    return "&".join(piece for _, piece in merged(tuple(pieces), added))


def merged(fields: Pairs, changes: Pairs) -> Pairs:
    """`changes` take the place of the fields of the same name, or else go at the end."""
    waiting: dict[str, list[tuple[str, str]]] = {}
    for pair in changes:
        waiting.setdefault(pair[0], []).append(pair)
    changed, result = set(waiting), []
    for pair in fields:
        result += waiting.pop(pair[0], []) if pair[0] in changed else [pair]
    return (*result, *(pair for pair in changes if pair[0] in waiting))


def parameters(request: TaskRequest) -> dict[str, Any]:
    """All of the query and the body, by the names that `parameter` takes."""
    found: dict[str, Any] = {}
    for name, text in _query_pairs(request):
        found.update(_members(_json_object(text) or text, name))
    return found | dict(_body_pairs(request)) | dict(_members(_json_body(request) or {}, ""))


def _members(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        for key, it in data.items():
            yield from _members(it, f"{name}.{key}" if name else key)
    elif isinstance(data, list):
        for it in data:
            yield from _members(it, "" if isinstance(it, dict) else name)
    else:
        yield name, data


def parameter(request: TaskRequest, name: str) -> Any:
    """The value of a JSON, form or query parameter, or None."""
    holder, key = _json_place(_json_in_query(request, name) or _json_body(request), name)
    if key in holder:
        return holder[key]
    pairs = (*_body_pairs(request), *_query_pairs(request))
    return next((value for key, value in pairs if key == name), None)


def with_parameter(request: TaskRequest, name: str, value: Any, secrets: Secrets) -> TaskRequest:
    """Set the parameter where it is. One that is nowhere goes in the body, if there is one."""
    pair = ((name, as_text(value)),)
    in_query = _json_in_query(request, name)
    data = in_query or _json_body(request)
    holder, key = _json_place(data, name)
    if key in holder or name in dict(_body_pairs(request)) or name not in dict(_query_pairs(request)):
        if isinstance(data, dict) or key in holder:
            holder[key] = as_text(value) if isinstance(holder.get(key), str) else value
            if not in_query:
                return replace(request, body=json.dumps(data))
            pair = ((head := name.partition(".")[0], json.dumps(data[head], separators=(",", ":"))),)
        elif request.fields:
            return replace(request, fields=merged(request.fields, pair))
        elif body := _form_body(request):
            return replace(request, body=_merged_query(body, pair, secrets, request.encoding))
    return replace(request, url=with_query(request.url, pair, secrets, request.encoding))


def _query_pairs(request: TaskRequest) -> list[tuple[str, str]]:
    return parse_qsl(request.url.partition("#")[0].partition("?")[2], True, encoding=request.encoding)


def _form_body(request: TaskRequest) -> str:
    return (request.body or "") if request.content_type == URL_ENCODED else ""


def _body_pairs(request: TaskRequest) -> list[tuple[str, str]]:
    return [*request.fields, *parse_qsl(_form_body(request), True, encoding=request.encoding)]


def _json_body(request: TaskRequest) -> Any:
    return _json_object(request.body or "") if "json" in (request.content_type or "") else None


def _json_in_query(request: TaskRequest, name: str) -> dict[str, Any] | None:
    """For ``variables.page``, where the query has ``variables={"page": 1}``."""
    head, _, rest = name.partition(".")
    data = _json_object(dict(_query_pairs(request)).get(head, "")) if rest else None
    return {head: data} if isinstance(data, dict) else None


def _json_object(text: str) -> Any:
    """Or an array."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _json_place(data: Any, name: str) -> tuple[dict[str, Any], str]:
    """The object that holds `name`, a key at any depth or a path such as ``variables.page``, and its key."""
    *parents, last = name.split(".")
    pending = [data]
    for value in pending:
        if isinstance(value, dict):
            if name in value:
                return value, name
            holder: Any = value
            for parent in parents:
                holder = holder.get(parent) if isinstance(holder, dict) else None
            if parents and isinstance(holder, dict):
                return holder, last
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return (data if isinstance(data, dict) else {}), name


def request_key(request: TaskRequest, secrets: Secrets) -> str:
    """The same for requests that ask for the same thing, whether their secrets are marks or echoes."""
    fields = [(name, secrets.reveal(value)) for name, value in request.fields]
    url = page_key(secrets.reveal(request.url, request.encoding))
    return digest(request.method, url, sorted(fields), secrets.reveal(request.body or ""))


def to_wire(request: TaskRequest, chosen: Pairs, secrets: Secrets) -> Outgoing:
    """Fill in the secrets and write the body. Of two headers with one name, the later wins."""
    url = secrets.reveal(request.url, request.encoding)
    body, content_type = _body(request, secrets)
    headers = [("Content-Type", content_type)] if content_type else []
    if request.referer and (page := referrer(request.referer, url, secrets.is_in)):
        headers.append(("Referer", page))
        if request.method == "POST":
            headers.append(("Origin", origin_of(page) or "null"))
    if credentials := url_credentials(request, secrets):
        url = _USER.sub(r"\1", url)
        headers.append(("Authorization", credentials))
    headers += [(name, header_value(value, secrets)) for name, value in chosen]
    return Outgoing(url, request.method, tuple({pair[0].lower(): pair for pair in headers}.values()), body)


def url_credentials(request: TaskRequest, secrets: Secrets) -> str | None:
    """The Authorization header for the ``user:password@`` in the request's URL."""
    if (user := _USER.match(secrets.reveal(request.url, request.encoding))) is None or not user[2]:
        return None
    token = b64encode(unquote_to_bytes(user[2] if ":" in user[2] else f"{user[2]}:")).decode()
    secrets.hide(token)
    return f"Basic {token}"


def header_value(text: str, secrets: Secrets) -> str:
    """One line, whatever a page put into it."""
    return _CONTROLS.sub(" ", secrets.reveal(text)).strip().encode(errors="replace").decode()


def _body(request: TaskRequest, secrets: Secrets) -> tuple[bytes, str | None]:
    encoding, content_type = request.encoding, request.content_type
    if request.body is not None:
        return secrets.reveal(request.body, encoding).encode(encoding, "xmlcharrefreplace"), content_type
    if content_type is None:
        return b"", None
    if content_type == URL_ENCODED:
        return secrets.reveal(query_of(request.fields, secrets, encoding), encoding).encode(), content_type
    fields = [(name, _LINE_END.sub("\r\n", secrets.reveal(value))) for name, value in request.fields]
    if content_type == PLAIN:
        text = "".join(f"{name}={value.strip(NO_FILE)}\r\n" for name, value in fields)
    else:
        boundary = f"----nary{digest(request.fields)}"
        text = "".join(f"--{boundary}\r\n{_part(*field)}\r\n" for field in fields) + f"--{boundary}--\r\n"
        content_type = f"{MULTIPART}; boundary={boundary}"
    return text.encode(encoding, "xmlcharrefreplace"), content_type


def _part(name: str, value: str) -> str:
    name = name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
    head = f'Content-Disposition: form-data; name="{name}"'
    if value == NO_FILE:
        return f'{head}; filename=""\r\nContent-Type: application/octet-stream\r\n\r\n'
    return f"{head}\r\n\r\n{value}"
