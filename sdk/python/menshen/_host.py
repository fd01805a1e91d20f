"""Calls to the host."""

import enum
import json
from dataclasses import dataclass
from typing import Any, cast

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


@dataclass(frozen=True)
class ToolOutput:
    """What a built-in tool answered."""

    content: str
    is_error: bool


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


def notify(text: str) -> None:
    """Shows the operator one line."""
    invoke("ui.notify", text)


def config(key: str) -> str | None:
    """A value from the `config` table of the plugin's entry."""
    return cast(str | None, invoke("config.get", key))


def env(name: str) -> str | None:
    """One of the host's environment variables. Needs `env:read`."""
    return cast(str | None, invoke("env.read", name))


def set_context(text: str) -> None:
    """Replaces this plugin's part of the agent's prompt. Needs `context:set`."""
    invoke("context.set", text)


def send_message(text: str) -> None:
    """Steers or starts a turn of the agent. Needs `message:send`."""
    invoke("message.send", text)


def call_tool(name: str, /, **arguments: object) -> ToolOutput:
    """Runs one of the agent's built-in tools. Needs `tool:call`."""
    reply = invoke("tool.call", name, arguments)
    return ToolOutput(reply["content"], reply["is_error"])


def _require_host() -> None:
    if not connected:
        raise RuntimeError(
            "top-level code runs during the build, where there is no host; "
            "move this call into a function marked @menshen.on_load"
        )
