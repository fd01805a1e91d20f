"""Calls to the host."""

import enum
import json
from typing import Any

# componentize-py generates these two modules during the build.
import wit_world  # type: ignore[import-not-found]
from componentize_py_types import Err  # type: ignore[import-not-found]

from . import _json
from ._failure import BY_KIND, Failure

# False while the plugin's top level runs, which is during the build.
connected = False


class Level(enum.IntEnum):
    """How much a log line matters."""

    TRACE = 0
    INFO = 1
    WARN = 2
    ERROR = 3


def invoke(operation: str, *args: object) -> Any:
    """Runs any operation that the host registered, such as `"saves.backup"`.

    Raises:
        Failure: the call was refused or went wrong.
    """
    _require_host()
    try:
        return json.loads(wit_world.host_invoke(operation, _json.sendable(_json.dumps(args))))
    except Err as error:
        kind, message, hint = error.value.kind, error.value.message, error.value.hint
        raise BY_KIND.get(kind, Failure)(kind, message, hint) from None


def log(message: str, level: Level = Level.INFO) -> None:
    """Adds a line to the plugin's log, as `print` does."""
    _require_host()
    wit_world.host_log(int(level), _json.sendable(message))


def _require_host() -> None:
    if not connected:
        raise RuntimeError(
            "top-level code runs during the build, where there is no host; "
            "move this call into a function marked @menshen.on_load"
        )
