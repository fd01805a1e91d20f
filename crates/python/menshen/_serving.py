"""Runs the app's functions for a plugin, on the thread or the event loop that called it."""

import asyncio
import inspect
import logging
import textwrap
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from types import CoroutineType
from typing import Any, TypeAlias, TypeVar

from . import _process
from ._errors import CallError, Failure
from ._native import Canceller, Request, printable
from ._records import Answer, Question

Consent: TypeAlias = Callable[[Question], Answer | None | Awaitable[Answer | None]]
Functions: TypeAlias = dict[str, Callable[..., Any]]
_Frame: TypeAlias = "tuple[Dispatcher, Request, _Frame] | None"
_T = TypeVar("_T")

# A plugin can make a function raise as often as it likes.
_LOGGED_IN_A_CALL = 5
# For each plugin. Only an MCP server runs more than one call at a time.
_CALLS_AT_ONCE = 16

_log = logging.getLogger("menshen")
_serving: ContextVar[_Frame] = ContextVar("menshen.serving", default=None)


def caller() -> str:
    """Returns the name of the plugin for which this operation runs."""
    frame = _serving.get()
    if frame is None:
        raise RuntimeError("no plugin is calling")
    return frame[1].plugin


def asking(consent: Consent | None) -> Callable[[dict[str, str]], object]:
    """Returns the function that `inbox.rs` calls with a question."""

    def checked(answer: object) -> object:
        if answer is not None and not isinstance(answer, Answer):
            raise TypeError(f"consent must return a menshen.Answer or None, not {answer!r}")
        return answer

    async def awaited(answer: Awaitable[object]) -> object:
        return checked(await answer)

    def ask(question: dict[str, str]) -> object:
        answer = None if consent is None else consent(Question(**question))
        return awaited(answer) if inspect.isawaitable(answer) else checked(answer)

    return ask


class Dispatcher:
    """Answers the requests of one plugin."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        # Threads of its own, so that calls which wait for one plugin never hold up another.
        self._threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "menshen")

    def check(self) -> None:
        """Refuses a call that could never end."""
        if _process.is_forked:
            raise _process.forked()
        frame = _serving.get()
        while frame is not None:
            dispatcher, request, frame = frame
            if dispatcher is self and request.is_open():
                raise CallError(
                    f'plugin "{request.plugin}" waits for this function, which cannot call it back'
                )

    def serve(self, request: Request, name: str, args: tuple[Any, ...]) -> None:
        token = _serving.set((self, request, _serving.get()))
        try:
            result = self._functions[name](*args)
            request.reply(_run_alone(result) if type(result) is CoroutineType else result)
        except Exception as error:  # noqa: BLE001 - the plugin gets a failure for any
            _report(request, name, error)
        finally:
            _serving.reset(token)

    async def _serve_on_loop(
        self, request: Request, name: str, args: tuple[Any, ...], canceller: Canceller
    ) -> None:
        _serving.set((self, request, _serving.get()))
        try:
            if request.is_open():
                result = self._functions[name](*args)
                request.reply(await result if type(result) is CoroutineType else result)
        except Exception as error:  # noqa: BLE001 - the plugin gets a failure for any
            _report(request, name, error)
        except (KeyboardInterrupt, SystemExit):
            # They stop the loop, which then cannot cancel the call.
            canceller.cancel()
            raise
        finally:
            request.fail("failed", f"{name} was cancelled", None)

    async def run_async(self, work: Callable[[Any, Canceller], _T]) -> _T:
        """Runs a native load or call on another thread, and its requests as tasks of this loop."""
        self.check()
        loop, context, canceller = asyncio.get_running_loop(), copy_context(), Canceller()
        tasks: set[asyncio.Task[None]] = set()

        def start(request: Request, name: str, args: tuple[Any, ...]) -> None:
            if not running.done():
                task = loop.create_task(self._serve_on_loop(request, name, args, canceller))
                tasks.add(task)
                task.add_done_callback(tasks.discard)

        def forward(request: Request, name: str, args: tuple[Any, ...]) -> None:
            loop.call_soon_threadsafe(start, request, name, args, context=context)

        running = loop.run_in_executor(self._threads, work, forward, canceller)
        try:
            return await running
        finally:
            canceller.cancel()
            for task in tasks:
                task.cancel()


def _run_alone(coroutine: Coroutine[Any, Any, _T]) -> _T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        coroutine.close()
        raise RuntimeError("a blocking call holds up this event loop; use call_async or load_async")
    return asyncio.run(coroutine)


def _encodable(text: object) -> str:
    """Escapes the lone surrogates that stand for the bytes of a file's name."""
    return str(text).encode(errors="backslashreplace").decode()


def _report(request: Request, name: str, error: Exception) -> None:
    if isinstance(error, Failure):
        hint = None if error.hint is None else _encodable(error.hint)
        request.fail(error.kind, _encodable(error.message), hint)
        return
    if request.note(error) <= _LOGGED_IN_A_CALL:
        # Not as `exc_info`, since the exception may quote the plugin's arguments.
        details = "".join(traceback.format_exception(error)).rstrip()
        details = printable(_encodable(details))
        details = textwrap.indent(details, "  ")
        _log.error('%s raised an exception for plugin "%s"\n%s', name, request.plugin, details)
    # Its message may hold what the plugin must not see.
    request.fail("failed", f"{name} raised {type(error).__name__} in the app", None)
