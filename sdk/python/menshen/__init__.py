"""Write a Menshen plugin: decorate functions, and reach the outside through the host's gate."""

from . import fs, http, storage
from ._failure import Denied, Failed, Failure, Invalid, Limit, Unavailable
from ._host import (
    Level,
    ToolOutput,
    call_tool,
    config,
    env,
    invoke,
    log,
    notify,
    send_message,
    set_context,
)
from ._plugin import SendUserMessage, command, hook, on, on_load, tool

__all__ = [
    "Denied",
    "Failed",
    "Failure",
    "Invalid",
    "Level",
    "Limit",
    "SendUserMessage",
    "ToolOutput",
    "Unavailable",
    "call_tool",
    "command",
    "config",
    "env",
    "fs",
    "hook",
    "http",
    "invoke",
    "log",
    "notify",
    "on",
    "on_load",
    "send_message",
    "set_context",
    "storage",
    "tool",
]
