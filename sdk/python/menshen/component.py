"""The module that componentize-py wraps: it imports `main` and serves what that registered."""

import importlib
import json
import os
import sys
import traceback
from collections.abc import Callable

from componentize_py_types import Err  # type: ignore[import-not-found]

from . import _host, _json, _plugin
from ._failure import Failure
from ._schema import BadArgument

_SDK = os.path.dirname(__file__)
_PROJECT = os.path.dirname(_SDK) + "/"

# The component keeps only what the build imported, and the standard library imports these on first
# use: `Counter.most_common` needs `heapq`, and `datetime.strptime` needs `_strptime`.
_IMPORTED_LATE = """
    _strptime copy heapq pprint string unicodedata warnings
    encodings.ascii encodings.cp1252 encodings.cp437 encodings.idna encodings.latin_1
    encodings.punycode encodings.unicode_escape encodings.utf_16 encodings.utf_16_be
    encodings.utf_16_le encodings.utf_8_sig
"""

for _module in [*_IMPORTED_LATE.split(), "main"]:
    importlib.import_module(_module)


class WitWorld:
    """The component's exports. An exception that left one would ruin the instance."""

    def list_tools(self) -> str:
        _connect()
        return _reply(
            [
                {"name": name, "description": t.description, "parameters": t.parameters.schema}
                | t.details
                for name, t in _plugin.tools.items()
            ]
        )

    def execute_tool(self, name: str, args_json: str) -> str:
        def run() -> str:
            tool = _plugin.tools[name]
            result = tool.run(**tool.parameters.read(json.loads(args_json), ""))
            if not isinstance(result, _plugin.ToolResult):
                return _json.content(result)
            rich = {"content": result.content, "structuredContent": result.structured}
            _host.invoke("result.set", rich)
            return ""

        content, failed = _attempt(run)
        return _reply({"content": content, "is_error": failed})

    def list_commands(self) -> str:
        return _reply(
            [{"name": name, "description": c.description} for name, c in _plugin.commands.items()]
        )

    def execute_command(self, name: str, args: str) -> str:
        def run() -> str:
            result = _plugin.commands[name].run(args)
            if isinstance(result, _plugin.SendUserMessage):
                return _reply({"send_user_message": result.text})
            return _reply({"print": _json.content(result)})

        action, failed = _attempt(run)
        return _reply({"error": action}) if failed else action

    def list_events(self) -> str:
        return _reply(list(_plugin.events))

    def handle_event(self, event: str, payload_json: str) -> str:
        for handler in _plugin.events.get(event, []):
            _run_logged(handler, json.loads(payload_json))
        return ""

    def handle_hook(self, name: str, payload_json: str) -> str:
        handler = _plugin.hooks.get(name, lambda _payload: None)
        text, failed = _attempt(lambda: _json.content(handler(json.loads(payload_json))))
        if failed:
            raise Err(_json.sendable(text))
        return _json.sendable(text)


def _connect() -> None:
    if not _host.connected:
        _host.connected = True
        for loader in _plugin.loaders:
            _run_logged(loader)


def _attempt(run: Callable[[], str]) -> tuple[str, bool]:
    """The result or the description of what was raised, and whether it was the latter."""
    _connect()
    try:
        return run(), False
    except BadArgument as reason:
        return f"invalid arguments: {reason}", True
    except BaseException as error:  # noqa: BLE001 - even `sys.exit` must only fail this call.
        return _describe(error), True
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _run_logged(function: Callable[..., object], *args: object) -> None:
    def run() -> str:
        function(*args)
        return ""

    text, failed = _attempt(run)
    if failed:
        _host.log(text, _host.Level.ERROR)


def _describe(error: BaseException) -> str:
    """`main.py:12: ValueError: why`, then the calls that led there."""
    label = error.kind if isinstance(error, Failure) else type(error).__name__
    summary = f"{label}: {error}" if str(error) else label
    if isinstance(error, ModuleNotFoundError):
        summary += f" (add `import {error.name}` at the top of main.py, so that the build keeps it)"
    frames = [
        (f"{file.removeprefix(_PROJECT)}:{line}", frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (file := frame.f_code.co_filename).startswith(_PROJECT) and os.path.dirname(file) != _SDK
    ]
    if not frames:
        return summary
    # Recursion repeats frames, and each is worth showing once.
    innermost, *callers = dict.fromkeys(reversed(frames))
    trace = "".join(f"\n    at {function} ({place})" for place, function in callers)
    return f"{innermost[0]}: {summary}{trace}"


def _reply(value: object) -> str:
    return _json.sendable(_json.dumps(value))
