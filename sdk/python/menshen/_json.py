"""JSON as the host reads it."""

import dataclasses
import enum
import json
from collections.abc import Callable


def dumps(value: object, default: Callable[[object], object] | None = None) -> str:
    return json.dumps(
        value, default=default or plain, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )


def content(value: object) -> str:
    """A string is itself, `None` is nothing, and anything else is JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else dumps(value)


def sendable(text: str) -> str:
    """Replaces lone surrogates, which would trap on their way out of the component."""
    return text.encode(errors="replace").decode()


def plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")
