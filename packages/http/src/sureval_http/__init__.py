"""The HTTP client behind sureval's judges and HTTP systems."""

from ._address import check_url, is_loopback, origin, shown
from ._endpoint import Endpoint, endpoint
from ._reply import HttpError, NoReply, Reply, Unreachable

__all__ = [
    "Endpoint",
    "HttpError",
    "NoReply",
    "Reply",
    "Unreachable",
    "check_url",
    "endpoint",
    "is_loopback",
    "origin",
    "shown",
]
