"""Write a Menshen plugin: decorate functions, and reach the outside through the host's gate."""

from . import fs, http, operations, storage
from ._failure import Denied, Failed, Failure, Invalid, Limit, Unavailable
from ._host import Level, Pending, Reader, Writer, invoke, log, pipe, start
from ._plugin import SendUserMessage, ToolResult, command, hook, on, on_load, tool
from .operations import ToolOutput

config = operations.config.get
env = operations.env.read
notify = operations.ui.notify
progress = operations.progress
send_message = operations.message.send
set_context = operations.context.set


def call_tool(name: str, /, **arguments: object) -> ToolOutput:
    """Runs one of the host's built-in tools. Needs `tool:call`."""
    return operations.tool.call(name, arguments)


__all__ = [
    "Denied",
    "Failed",
    "Failure",
    "Invalid",
    "Level",
    "Limit",
    "Pending",
    "Reader",
    "SendUserMessage",
    "ToolOutput",
    "ToolResult",
    "Unavailable",
    "Writer",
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
    "operations",
    "pipe",
    "progress",
    "send_message",
    "set_context",
    "start",
    "storage",
    "tool",
]
