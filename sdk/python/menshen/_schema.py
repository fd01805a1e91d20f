"""Turns type hints into a JSON Schema, and checks arguments against the same hints."""

import dataclasses
import enum
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from . import _json

_SCALARS: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    types.NoneType: "null",
}
_SECTION = re.compile(r"^(Args|Returns|Raises):[ \t]*$", re.MULTILINE)
_ARGUMENT = re.compile(r"(\w+)(?: \(.*?\))?:(.*)")


class BadArgument(Exception):
    """The caller's JSON does not fit the hints."""


class Shape(NamedTuple):
    """What a hint accepts."""

    schema: dict[str, Any]
    # Takes a JSON value and its path in the arguments, and gives the Python value.
    read: Callable[[Any, str], Any]


def split_docstring(owner: object) -> tuple[str, dict[str, str]]:
    """The text before the first section, and what `Args:` says of each parameter."""
    description, *rest = _SECTION.split(inspect.getdoc(owner) or "")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    notes: dict[str, str] = {}
    name = ""
    for line in inspect.cleandoc(sections.get("Args", "")).splitlines():
        if argument := _ARGUMENT.fullmatch(line):
            name, line = argument.groups()
        notes[name] = f"{notes.get(name, '')} {line.strip()}".strip()
    return description.strip(), notes


def parameters_of(owner: Callable[..., object], within: tuple[object, ...] = ()) -> Shape:
    """The object whose fields are a function's or a dataclass's keyword arguments."""
    hints = typing.get_type_hints(owner, include_extras=True)
    notes = split_docstring(owner)[1]
    fields: dict[str, Shape] = {}
    required: list[str] = []
    for name, parameter in inspect.signature(owner).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{owner.__name__}: `{name}` must be a plain named parameter")
        if name not in hints:
            raise TypeError(f"{owner.__name__}: `{name}` needs a type hint")
        fields[name] = _shape(hints[name], within)
        if name in notes:
            fields[name].schema["description"] = notes[name]
        if parameter.default is parameter.empty:
            required.append(name)
        elif isinstance(parameter.default, str | int | float | enum.Enum):
            fields[name].schema["default"] = parameter.default
    return _record(fields, required)


def _shape(hint: Any, within: tuple[object, ...]) -> Shape:
    if hint in within:
        raise TypeError(f"{hint.__name__} contains itself, which a tool's parameters cannot")
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is Annotated:
        shape = _shape(arguments[0], within)
        if notes := [note for note in arguments if isinstance(note, str)]:
            shape.schema["description"] = " ".join(notes)
        return shape
    if origin in (Any, object):
        return Shape({}, lambda value, _path: value)
    if origin in _SCALARS:
        return _scalar(origin)
    if origin is Literal:
        return _choice([(choice, choice) for choice in arguments])
    if isinstance(origin, enum.EnumType):
        return _choice([(member.value, member) for member in hint])
    if origin in (typing.Union, types.UnionType):
        return _union([_shape(option, within) for option in arguments])
    if origin in (list, Sequence):
        return _list(_shape(arguments[0] if arguments else Any, within))
    if origin in (dict, Mapping) and arguments[:1] in ((), (str,)):
        return _mapping(_shape(arguments[1] if arguments else Any, within))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        schema, read = parameters_of(hint, (*within, hint))
        return Shape(schema, lambda value, path: hint(**read(value, path)))
    raise TypeError(
        f"{hint!r} has no JSON form; use str, int, float, bool, Literal, an Enum, a list, "
        "a dict with str keys, a dataclass, or a union of these"
    )


def _mismatch(path: str, expected: str) -> BadArgument:
    return BadArgument(f"`{path}` must be {expected}" if path else f"expected {expected}")


def _scalar(kind: type) -> Shape:
    def read(value: Any, path: str) -> Any:
        if type(value) is kind:
            return value
        # JSON has one kind of number: 2 is a float and 2.0 is an integer.
        if type(value) in (int, float) and (kind is float or (kind is int and value % 1 == 0)):
            return kind(value)
        raise _mismatch(path, f"of type {_SCALARS[kind]}")

    return Shape({"type": _SCALARS[kind]}, read)


def _choice(choices: list[tuple[object, object]]) -> Shape:
    spellings = [spelling for spelling, _ in choices]

    def read(value: Any, path: str) -> Any:
        for spelling, choice in choices:
            if type(value) is type(spelling) and value == spelling:
                return choice
        raise _mismatch(path, f"one of {_json.dumps(spellings)}")

    kinds = {type(spelling) for spelling in spellings}
    typed = {"type": _SCALARS[kinds.pop()]} if len(kinds) == 1 else {}
    return Shape({**typed, "enum": spellings}, read)


def _union(options: list[Shape]) -> Shape:
    def read(value: Any, path: str) -> Any:
        reasons = []
        for option in options:
            try:
                return option.read(value, path)
            except BadArgument as reason:
                reasons.append(str(reason))
        raise BadArgument(", or ".join(reasons))

    return Shape({"anyOf": [option.schema for option in options]}, read)


def _list(item: Shape) -> Shape:
    def read(value: Any, path: str) -> Any:
        if not isinstance(value, list):
            raise _mismatch(path, "an array")
        return [item.read(each, f"{path}[{index}]") for index, each in enumerate(value)]

    return Shape({"type": "array", "items": item.schema}, read)


def _mapping(item: Shape) -> Shape:
    def read(value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            raise _mismatch(path, "an object")
        return {key: item.read(each, f"{path}.{key}") for key, each in value.items()}

    return Shape({"type": "object", "additionalProperties": item.schema or True}, read)


def _record(fields: dict[str, Shape], required: list[str]) -> Shape:
    def read(value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            raise _mismatch(path, "an object")
        prefix = f"{path}." if path else ""
        for name in value:
            if name not in fields:
                raise BadArgument(f"`{prefix}{name}` is not one of {_json.dumps(list(fields))}")
        for name in required:
            if name not in value:
                raise BadArgument(f"`{prefix}{name}` is missing")
        return {name: fields[name].read(each, prefix + name) for name, each in value.items()}

    schema = {
        "type": "object",
        "properties": {name: field.schema for name, field in fields.items()},
        "required": required,
        "additionalProperties": False,
    }
    return Shape(schema, read)
