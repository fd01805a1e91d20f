"""The decorators, and what they have collected."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from ._schema import Shape, parameters_of, split_docstring

AnyFunction = TypeVar("AnyFunction", bound=Callable[..., object])
TextFunction = TypeVar("TextFunction", bound=Callable[[str], object])
PayloadFunction = TypeVar("PayloadFunction", bound=Callable[[Any], object])
BareFunction = TypeVar("BareFunction", bound=Callable[[], object])
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class SendUserMessage:
    """Return this from a command to send `text` as if the person had typed it."""

    text: str


@dataclass(frozen=True)
class ToolResult:
    """Return this from a tool to give images, files or structured data, as MCP has them.

    A part of `content` is such as `{"type": "image", "data": png, "mimeType": "image/png"}`.
    """

    content: Sequence[Mapping[str, object]] = ()
    structured: object = None


@dataclass(frozen=True)
class Tool:
    description: str
    parameters: Shape
    run: Callable[..., object]
    details: dict[str, object]


@dataclass(frozen=True)
class Command:
    description: str
    run: Callable[[str], object]


tools: dict[str, Tool] = {}
commands: dict[str, Command] = {}
events: dict[str, list[Callable[[Any], object]]] = {}
hooks: dict[str, Callable[[Any], object]] = {}
loaders: list[Callable[[], object]] = []


@overload
def tool(function: AnyFunction, /) -> AnyFunction: ...
@overload
def tool(
    *,
    name: str | None = None,
    title: str | None = None,
    annotations: Mapping[str, object] | None = None,
    output_schema: Mapping[str, object] | None = None,
) -> Callable[[AnyFunction], AnyFunction]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    title: str | None = None,
    annotations: Mapping[str, object] | None = None,
    output_schema: Mapping[str, object] | None = None,
) -> Any:
    """Offers a function as a tool, described by its docstring and its type hints."""
    given = {"title": title, "annotations": annotations, "outputSchema": output_schema}
    details: dict[str, object] = {key: value for key, value in given.items() if value is not None}

    def register(run: AnyFunction) -> AnyFunction:
        entry = Tool(split_docstring(run)[0], parameters_of(run), _synchronous(run), details)
        _add(tools, "tool", name or run.__name__, entry)
        return run

    return register if function is None else register(function)


@overload
def command(function: TextFunction, /) -> TextFunction: ...
@overload
def command(*, name: str) -> Callable[[TextFunction], TextFunction]: ...
def command(function: Any = None, /, *, name: str | None = None) -> Any:
    """Offers a function as a slash command. It gets the text after the command's name."""

    def register(run: TextFunction) -> TextFunction:
        entry = Command(split_docstring(run)[0], _synchronous(run))
        _add(commands, "command", name or run.__name__, entry)
        return run

    return register if function is None else register(function)


def on(event: str) -> Callable[[PayloadFunction], PayloadFunction]:
    """Calls a function with the payload of each `event`. Needs `events:subscribe`."""
    _require_name(event, '@menshen.on("turn_end")')

    def register(handler: PayloadFunction) -> PayloadFunction:
        events.setdefault(event, []).append(_synchronous(handler))
        return handler

    return register


def hook(name: str) -> Callable[[PayloadFunction], PayloadFunction]:
    """Calls a function with the payload when the embedding app runs its hook `name`."""
    _require_name(name, '@menshen.hook("beforeGameLaunch")')

    def register(handler: PayloadFunction) -> PayloadFunction:
        entry: Callable[[Any], object] = _synchronous(handler)
        _add(hooks, "hook", name, entry)
        return handler

    return register


def on_load(function: BareFunction) -> BareFunction:
    """Calls a function before anything else, each time the host starts the plugin afresh."""
    loaders.append(_synchronous(function))
    return function


def _add(table: dict[str, Entry], kind: str, name: str, entry: Entry) -> None:
    if name in table:
        raise ValueError(f"the {kind} {name!r} is defined twice")
    table[name] = entry


def _require_name(name: object, example: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"this decorator takes a name, as in {example}")


def _synchronous(function: AnyFunction) -> AnyFunction:
    if inspect.iscoroutinefunction(function):
        raise TypeError(f"{function.__name__}: use a plain def; a host call returns its result")
    return function
