"""A JavaScript literal as JSON. A value that only running the code would give is null."""

import json
import re

STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_REGEXP = r"(?<=[=(,:])\s?/(?![/*])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,400}+/"
# A quote that nothing closes takes the rest of its line, so that no text is scanned twice.
SKIPPED = rf"{STRING}|{COMMENT}|{_REGEXP}|[\"'][^\n]*|`.*"
_TOKEN = re.compile(
    rf"(?P<string>{STRING})|(?P<comment>{COMMENT})|{SKIPPED}"
    r"|(?P<number>\.?[0-9](?:[eE][-+]|[\w.])*+)|(?P<name>[\w$]++)|\S",
    re.DOTALL,
)
_DECIMAL = re.compile(r"0*(\d*)(?:(\.\d+)|\.)?([eE][-+]?\d+)?", re.ASCII)
_CONSTANTS = {"!0": "true", "!1": "false", "true": "true", "false": "false"}
_ESCAPE = re.compile(r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,5})\}|(.))", re.DOTALL)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\n": ""}
_OPENING, _CLOSING = ("{", "[", "("), ("}", "]", ")")
_ENDS = (",", *_CLOSING)

_Token = re.Match[str]


def as_json(source: str) -> tuple[str, list[str]]:
    """The JSON, and the code inside it that may hold further literals. Raises ValueError if it is broken."""
    reader = _Reader(source)
    return reader.collection(), reader.code


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = (it for it in _TOKEN.finditer(source) if it.lastgroup != "comment")
        self.code: list[str] = []
        self._token = self._next()

    def _next(self) -> _Token:
        if (token := next(self._tokens, None)) is None:
            raise ValueError("the literal is not closed")
        return token

    def _take(self) -> _Token:
        taken, self._token = self._token, self._next()
        return taken

    def collection(self) -> str:
        """Stops on the closing bracket, which may be the last token."""
        opening = self._take()[0]
        members = []
        while self._token[0] not in _CLOSING:
            members.append(self._member() if opening == "{" else self._value())
            if self._token[0] == ",":
                self._take()
        if opening + self._token[0] not in ("{}", "[]"):
            raise ValueError("the brackets do not match")
        return opening + ",".join(filter(None, members)) + self._token[0]

    def _member(self) -> str:
        """Nothing for a method, a spread or a computed key."""
        if kind := self._token.lastgroup:
            name = self._take()[0]
            key = json.dumps(unquote(name) if kind == "string" else name)
            if self._token[0] in _ENDS:
                return f"{key}:null"
            if self._token[0] == ":":
                self._take()
                return f"{key}:{self._value()}"
        self._expression(is_key=True)
        return ""

    def _value(self) -> str:
        if self._token[0] not in ("{", "["):
            return _constant(self._expression())
        collection = self.collection()
        self._take()
        return "null" if self._expression() else collection  # As in [1, 2].map(…).

    def _expression(self, *, is_key: bool = False) -> list[_Token]:
        """The tokens up to the end of the member."""
        tokens: list[_Token] = []
        depth, choices = 0, int(is_key)  # How many colons may follow.
        while depth or self._token[0] not in _ENDS:
            tokens.append(token := self._take())
            depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
            choices += 0 if depth else (token[0] == "?") - (token[0] == ":")
            if not depth and (choices < 0 or _is_misquoted(token, self._token)):
                raise ValueError("a comma or a quote is missing")
        if any(token[0] in _OPENING for token in tokens):
            self.code.append(self._source[tokens[0].start() : tokens[-1].end()])
        return tokens


def _is_misquoted(token: _Token, following: _Token) -> bool:
    if token.lastgroup == "string":
        return following.lastgroup is not None and following[0] != "in"
    return token[0][0] in "\"'`"


def _constant(tokens: list[_Token]) -> str:
    texts = [token[0] for token in tokens]
    if len(tokens) % 2 and all(map(_is_text, tokens[::2])) and set(texts[1::2]) <= {"+"}:
        return json.dumps("".join(map(unquote, texts[::2])))
    if tokens and tokens[-1].lastgroup == "number" and texts[:-1] in ([], ["-"], ["+"]):
        number = _number(texts[-1])
        return "-" * (texts[0] == "-") + number if number else "null"
    return _CONSTANTS.get("".join(texts), "null")


def _is_text(token: _Token) -> bool:
    return token.lastgroup == "string" and not (token[0][0] == "`" and "${" in token[0])


def _number(written: str) -> str | None:
    """Its decimals stay as they are written."""
    text = written.replace("_", "").removesuffix("n")
    if re.fullmatch("0[0-7]+", text):
        text = f"0o{text}"
    if parts := _DECIMAL.fullmatch(text):
        return (parts[1] or "0") + (parts[2] or "") + (parts[3] or "")
    try:
        return str(int(text, 0))
    except ValueError:
        return None


def unquote(string: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _CONTROLS.get(match[4], match[4])

    return (
        _ESCAPE.sub(character, string[1:-1])
        .encode("utf-16", "surrogatepass")
        .decode("utf-16", "surrogatepass")
    )
