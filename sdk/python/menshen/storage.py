"""The plugin's own store, which outlives the process. Needs `storage:kv`."""

from typing import cast

from ._host import invoke


def get(key: str) -> str | None:
    """The value, or `None` if there is none."""
    return cast(str | None, invoke("storage.get", key))


def set(key: str, value: str) -> None:
    """Returns once the value is on disk."""
    invoke("storage.set", key, value)


def delete(key: str) -> None:
    """Removes the key, if it is there."""
    invoke("storage.delete", key)


def keys() -> list[str]:
    """Every key that has a value."""
    return cast(list[str], invoke("storage.keys"))
