"""Text files in the workspace."""

from dataclasses import dataclass
from typing import Literal, cast

from ._host import invoke


@dataclass(frozen=True)
class Entry:
    """One thing in a folder."""

    name: str
    kind: Literal["file", "dir", "symlink", "other"]
    size: int


def read(path: str) -> str:
    """Needs `fs:read`."""
    return cast(str, invoke("fs.read", path))


def entries(path: str = ".") -> list[Entry]:
    """Lists a folder. Needs `fs:read`."""
    return [Entry(each["name"], each["kind"], each["size"]) for each in invoke("fs.list", path)]


def write(path: str, text: str) -> None:
    """Needs `fs:write`."""
    invoke("fs.write", path, text)


def delete(path: str) -> None:
    """Needs `fs:write` with `allow_delete`."""
    invoke("fs.delete", path)
