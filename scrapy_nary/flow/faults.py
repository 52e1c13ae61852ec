"""The error of one expression or step, before anyone has added its file and line."""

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
