"""Calls to the host."""

import enum
import io
import json
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, Generic, Self, TypeVar

# componentize-py generates these modules during the build.
import wit_world  # type: ignore[import-not-found]
from componentize_py_types import Err  # type: ignore[import-not-found]
from wit_world.imports import requests  # type: ignore[import-not-found]

from . import _json
from ._failure import BY_KIND, Failure

Result = TypeVar("Result")
Other = TypeVar("Other")

_PIECE_BYTES = 256 << 10

# False while the plugin's top level runs, which is during the build.
connected = False


class Level(enum.IntEnum):
    """How much a log line matters."""

    TRACE = 0
    INFO = 1
    WARN = 2
    ERROR = 3


class Pending(Generic[Result]):
    """A request in flight. It goes on while the plugin waits for any other."""

    def __init__(self, request: int, convert: Callable[[Any], Result]) -> None:
        self._request = request
        self._convert = convert

    def wait(self) -> Result:
        """Waits for its result.

        Raises:
            Failure: the request was refused or went wrong.
        """
        reply = _ask(requests.finish, self._request)
        return self._convert(json.loads(reply.json, object_hook=_reviver(reply.blobs)))

    def cancel(self) -> None:
        """Ends the request."""
        requests.cancel(self._request)

    def then(self, convert: Callable[[Result], Other]) -> "Pending[Other]":
        """The same request, whose result is passed through `convert`."""
        return Pending(self._request, lambda reply: convert(self._convert(reply)))


def start(operation: str, *args: object) -> Pending[Any]:
    """Starts an operation and does not wait for it, so that several can run side by side."""
    _require_host()
    blobs: list[bytes] = []

    def refer(value: object) -> object:
        if isinstance(value, bytes | bytearray | memoryview):
            blobs.append(bytes(value))
            return {"$bytes": len(blobs) - 1}
        return value.handle if isinstance(value, Reader | Writer) else _json.plain(value)

    message = requests.Message(_json.sendable(_json.dumps(args, refer)), blobs)
    return Pending(_ask(requests.start, operation, message), lambda reply: reply)


def invoke(operation: str, *args: object) -> Any:
    """Runs any operation that the host registered, such as `"saves.backup"`.

    Raises:
        Failure: the call was refused or went wrong.
    """
    return start(operation, *args).wait()


def log(message: str, level: Level = Level.INFO) -> None:
    """Adds a line to the plugin's log, as `print` does."""
    _require_host()
    wit_world.host_log(int(level), _json.sendable(message))


class Reader(io.RawIOBase):
    """A stream from the host, which is read like a binary file. It ends with its call."""

    def __init__(self, handle: dict[str, int]) -> None:
        self.handle = handle
        self._piece = memoryview(b"")
        self._has_ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._piece = self._piece or memoryview(self._next())
        count = min(len(buffer), len(self._piece))
        buffer[:count], self._piece = self._piece[:count], self._piece[count:]
        return count

    def readall(self) -> bytes:
        """All that is left, within the plugin's `max_read_mb`."""
        return self._take_piece() + self._finish("stream.readAll")

    def chunks(self) -> Iterator[bytes]:
        """What is left, in the pieces in which it comes."""
        while piece := self._take_piece() or self._next():
            yield piece

    def copy_to(self, writer: "Writer") -> None:
        """Writes all that is left to `writer`, without bringing it into the plugin's memory."""
        writer.write(self._take_piece())
        writer.flush()
        self._finish("stream.copy", writer)

    def close(self) -> None:
        try:
            self._finish("stream.abort")
        except Failure:
            pass  # It has ended already.
        super().close()

    def _next(self) -> bytes:
        piece = None if self._has_ended else invoke("stream.read", self)
        self._has_ended = piece is None
        return piece or b""

    def _take_piece(self) -> bytes:
        piece, self._piece = bytes(self._piece), memoryview(b"")
        return piece

    def _finish(self, operation: str, *args: object) -> bytes:
        had_ended, self._has_ended = self._has_ended, True
        return b"" if had_ended else invoke(operation, self, *args) or b""


class Writer:
    """A stream to the host. Nothing is kept unless it is closed, as a `with` block does."""

    def __init__(self, handle: dict[str, int]) -> None:
        self.handle = handle
        self._piece = bytearray()

    def write(self, data: str | bytes | bytearray | memoryview) -> int:
        """Adds bytes, or text as UTF-8."""
        self._piece += data.encode() if isinstance(data, str) else data
        if len(self._piece) >= _PIECE_BYTES:
            self.flush()
        return len(data)

    def flush(self) -> None:
        """Sends what has been written so far."""
        piece, self._piece = memoryview(self._piece), bytearray()
        for at in range(0, len(piece), 4 * _PIECE_BYTES):
            invoke("stream.write", self, piece[at : at + 4 * _PIECE_BYTES])

    def close(self) -> None:
        """Ends the stream, and keeps what was written."""
        self.flush()
        invoke("stream.close", self)

    def abort(self) -> None:
        """Ends the stream, and keeps nothing."""
        try:
            invoke("stream.abort", self)
        except Failure:
            pass  # A failure has ended it already.

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            self.close()
        else:
            self.abort()


def pipe() -> tuple[Reader, Writer]:
    """Two streams that are joined. Give the reader to a request, and write to the writer."""
    reader, writer = invoke("stream.pipe")
    return reader, writer


def _reviver(blobs: list[bytes]) -> Callable[[dict[str, Any]], object]:
    def revive(value: dict[str, Any]) -> object:
        match list(value.items()) if len(value) == 1 else None:
            case [("$bytes", int(index))] if index < len(blobs):
                return blobs[index]
            case [("$reader", int())]:
                return Reader(value)
            case [("$writer", int())]:
                return Writer(value)
        return value

    return revive


def _ask(function: Callable[..., Any], *args: object) -> Any:
    try:
        return function(*args)
    except Err as error:
        kind, message, hint = error.value.kind, error.value.message, error.value.hint
        raise BY_KIND.get(kind, Failure)(kind, message, hint) from None


def _require_host() -> None:
    if not connected:
        raise RuntimeError(
            "top-level code runs during the build, where there is no host; "
            "move this call into a function marked @menshen.on_load"
        )
