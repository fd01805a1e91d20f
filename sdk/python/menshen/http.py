"""HTTP requests. Needs `network:host` or `network:any`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _host
from ._host import Pending, Reader


@dataclass(frozen=True)
class Response:
    """The server's answer, whatever its status. Header names are in lower case."""

    status: int
    headers: dict[str, str]
    body: str

    @property
    def ok(self) -> bool:
        """Whether the status is 2xx."""
        return 200 <= self.status < 300

    def json(self) -> Any:
        """The body, parsed."""
        return json.loads(self.body)


def request(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | None = None,
) -> Response:
    """Sends one request. A redirect is returned, not followed."""
    return start(url, method=method, headers=headers, body=body).wait()


def start(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | None = None,
) -> Pending[Response]:
    """As `request`, and does not wait, so that several can run side by side."""
    outgoing = {"url": url, "method": method, "headers": dict(headers or {}), "body": body}
    pending = _host.start("http.request", outgoing)
    return pending.then(lambda it: Response(it["status"], dict(it["headers"]), it["body"]))


@dataclass(frozen=True)
class Incoming:
    """What the server is answering. Header names are in lower case, and can repeat."""

    status: int
    headers: list[tuple[str, str]]
    body: Reader

    @property
    def ok(self) -> bool:
        """Whether the status is 2xx."""
        return 200 <= self.status < 300


def open(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | bytes | Reader | None = None,
) -> Incoming:
    """Sends one request, and returns once the headers have come. The body is a stream of bytes."""
    return start_open(url, method=method, headers=headers, body=body).wait()


def start_open(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | bytes | Reader | None = None,
) -> Pending[Incoming]:
    """As `open`, and does not wait. Use it to write a body to a `menshen.pipe` as it is sent."""
    outgoing = {"url": url, "method": method, "headers": list((headers or {}).items())}
    pending = _host.start(
        "http.open", outgoing | {"stream" if isinstance(body, Reader) else "body": body}
    )
    return pending.then(
        lambda it: Incoming(it["status"], [(name, v) for name, v in it["headers"]], it["body"])
    )
