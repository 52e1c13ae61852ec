"""The errors of a flow's expressions, steps and pages, before anyone has added a file and line."""

from typing import NamedTuple

from scrapy_nary.errors import NaryError
from scrapy_nary.excerpts import excerpt


class StepError(NaryError):
    """While a flow is read it becomes a FlowError. While it runs it is reported, and the crawl goes on."""

    def __init__(self, message: str, cause: str = "step") -> None:
        super().__init__(message)
        self.cause = cause


def shown(value: object) -> str:
    """A value in quotes, cut to a length that suits a message."""
    return repr(excerpt(str(value), 200))


class Control(NamedTuple):
    """A page that was right before. If it now has this `shape`, the pages with that `key` are a notice."""

    url: str
    key: str
    shape: str


class WrongPage(Exception):
    """The response is not the page that was asked for. It is asked for again, after any `control`."""

    def __init__(self, cause: str, control: Control | None = None) -> None:
        super().__init__(cause)
        self.control = control


class LoginError(NaryError):
    """The login did not end on a page where `success` is true."""

    status = 1
