"""The plain values that a host hands to an app."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal, Self

from . import _native

Risk = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Question:
    """What a person is asked before a package uses a High grant. Its texts are safe to print."""

    plugin: str
    capability: str
    """The grant that the plugin would use."""
    request: str
    """What it wants to do, such as "delete Shopping"."""
    scope: str
    """A sentence that says what `Answer.THIS_RUN` would cover."""


class Answer(StrEnum):
    """What a person answers."""

    ONCE = "once"
    """Yes, to this request."""
    THIS_RUN = "this_run"
    """Yes, to this operation on this target, for as long as the plugin is loaded."""
    NO = "no"
    """No, and do not ask about this grant again while the plugin is loaded."""


@dataclass(frozen=True)
class Tool:
    """A tool that a plugin offers. Its texts are the plugin's own, and not safe to print."""

    name: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of its arguments."""
    output_schema: dict[str, Any] | None
    """The JSON Schema of its structured result."""


@dataclass(frozen=True)
class Permission:
    """A capability that a package asks for."""

    capability: str
    risk: Risk
    description: str


@dataclass(frozen=True)
class Package:
    """A package that was read and checked, and has not run. Its texts are safe to print."""

    id: str
    name: str
    version: str
    author: str
    description: str
    digest: str
    """The SHA-256 of its contents, in hexadecimal."""
    signer: str | None
    """The fingerprint of the key whose signature was verified, as `ssh-keygen -l` prints it."""
    permissions: tuple[Permission, ...]
    """What loading it grants."""
    optional_permissions: tuple[Permission, ...]
    """What it can use if you also pass it in `allow`."""
    _source: _native.Source = field(repr=False, compare=False)


@dataclass(frozen=True)
class AuditRecord:
    """One decision of the gate, or several identical ones. Its texts are not safe to print."""

    time: datetime
    plugin: str
    operation: str
    """What the plugin asked for, such as `fs.read`."""
    target: str
    """What that was about: a path, a key, a URL without its query."""
    decision: Literal["allowed", "denied"]
    outcome: Literal["ok", "refused", "limit", "failed", "cancelled", "started"]
    count: int
    """How many identical requests this stands for."""
    need: str | None
    """The narrowest capability that allows it."""
    grant: str | None
    """The grant that allowed it."""
    reason: str | None
    """Why it was refused."""
    consent: Literal["once", "this_run", "always", "no", "nobody_to_ask"] | None

    @classmethod
    def _from_json(cls, record: dict[str, Any]) -> Self:
        known: dict[str, Any] = {it.name: record.get(it.name) for it in fields(cls)}
        known["time"] = datetime.fromisoformat(known["time"])
        return cls(**known)
