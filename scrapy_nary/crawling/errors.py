"""Why a request, or the work on its response, did not get to its end."""

from scrapy.exceptions import IgnoreRequest

from scrapy_nary.errors import NaryError


class HostRefused(IgnoreRequest):
    """The request may not go to this host."""


class CrawlStopped(IgnoreRequest):
    """The crawl is stopping, so the request was not sent, or its response not waited for."""

    def __str__(self) -> str:
        return "the crawl was stopped"


class SessionRequestError(NaryError):
    """A request that was made for the sake of the site's session failed. The pages that need it are lost."""


class QueryInterrupted(NaryError):
    """The crawl is stopping, and a query has not ended. Its page stays unfinished."""
