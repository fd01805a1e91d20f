"""HTTP requests. Needs `network:host` or `network:any`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._host import invoke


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
    outgoing = {"url": url, "method": method, "headers": dict(headers or {}), "body": body}
    reply = invoke("http.request", outgoing)
    return Response(reply["status"], dict(reply["headers"]), reply["body"])
