"""A host, which loads plugins and stands between them and the app."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TypeAlias, TypedDict, Unpack

from . import _native, _process
from ._capability import Capability
from ._errors import LoadError
from ._plugin import Plugin
from ._records import AuditRecord, Package, Permission
from ._serving import Consent, Dispatcher, Functions, asking

_Path: TypeAlias = str | os.PathLike[str]


class LoadOptions(TypedDict, total=False):
    """The keywords of `Host.load`."""

    allow: Sequence[str]
    """Its grants, such as `fs:read(path=notes)`."""
    limits: dict[str, int]
    """Limits by their keys in a config entry, such as `timeout_ms` and `memory_mb`."""
    settings: dict[str, str]
    """What the plugin reads with `config.get`, or an MCP server finds in its environment."""
    secrets: Sequence[Mapping[str, str | bool]]
    """Credentials that the host adds to its requests, each with the keys of a config entry's."""
    args: Sequence[str]
    """An MCP server's arguments."""


class Host:
    """Loads plugins, and takes each of their requests through the gate.

    `capabilities` are the app's own, and `standard=False` leaves out those for files, the network
    and the store. `consent` is asked before a package uses a High grant. File grants open
    `workspace`, except for the paths in `hide`. `home` holds the stores, the audit log and the
    compile cache. `command` is the `menshen` of this version, for an app that bundles it.
    """

    def __init__(
        self,
        capabilities: Iterable[Capability] = (),
        *,
        standard: bool = True,
        consent: Consent | None = None,
        workspace: _Path = ".",
        hide: Sequence[_Path] = (),
        home: _Path | None = None,
        command: _Path | None = None,
    ) -> None:
        if _process.is_forked:
            raise _process.forked()
        if isinstance(hide, str):
            raise TypeError("hide takes a list of paths")
        by_name: Functions = {"consent": asking(consent)}
        declarations: dict[str, object] = {}
        for capability in capabilities:
            if capability.name in declarations:
                raise ValueError(f"there are two capabilities named {capability.name}")
            declarations[capability.name], functions = capability._use()
            for name, function in functions:
                if name in by_name:
                    raise ValueError(f"there are two operations named {name}")
                by_name[name] = function
        self._functions = by_name
        workspace = _whole(workspace)
        self._native = _native.Host(
            json.dumps(list(declarations.values())),
            standard,
            _process.find_command() if command is None else _whole(command),
            workspace,
            None if home is None else _whole(home),
            [_to_hide(path, workspace) for path in hide],
        )
        _process.watch(self)

    def open_package(self, path: _Path) -> Package:
        """Reads and checks a package's folder or zip, so that a person can see what it asks for."""
        source, fields = self._native.open_package(path)
        for key in ("permissions", "optional_permissions"):
            fields[key] = tuple(Permission(**it) for it in fields[key])
        return Package(**fields, _source=source)

    def load(self, source: _Path | Package, **options: Unpack[LoadOptions]) -> Plugin:
        """Loads a `.wasm`, `.js` or `.ts` file, `npm:NAME`, or a `Package`, or raises `LoadError`.

        A package gets the permissions that it requires. Anything else gets only `allow`.
        """
        dispatcher = Dispatcher(self._functions)
        dispatcher.check()
        native = self._native.load(_configured(source, options), dispatcher.serve)
        return Plugin(self, native, dispatcher)

    async def load_async(self, source: _Path | Package, **options: Unpack[LoadOptions]) -> Plugin:
        """As `load`, while the event loop goes on."""
        dispatcher = Dispatcher(self._functions)
        loading = partial(self._native.load, _configured(source, options))
        return Plugin(self, await dispatcher.run_async(loading), dispatcher)

    def audit(self, plugin: str | None = None) -> list[AuditRecord]:
        """Reads the audit log in the host's home, oldest first, for one plugin or for all."""
        records, damaged_lines = self._native.audit(plugin)
        if damaged_lines:
            warnings.warn(f"unreadable lines in the audit log: {damaged_lines}", stacklevel=2)
        return [AuditRecord._from_json(record) for record in records]

    def flush(self) -> None:
        """Writes the audit records that are still batched. A normal exit does so too."""
        self._native.flush()


def _whole(path: _Path) -> str:
    """Makes a path absolute, since the app may change its folder later."""
    return os.path.abspath(os.path.expanduser(path))


def _to_hide(path: _Path, workspace: str) -> str:
    """Refuses a path that could mean two files, since hiding the wrong one would go unnoticed."""
    whole, in_workspace = _whole(path), _whole(os.path.join(workspace, os.path.expanduser(path)))
    if os.path.realpath(whole) != os.path.realpath(in_workspace):
        raise ValueError(f"{path} in hide could mean {whole} or {in_workspace}; give it in full")
    return whole


def _source_of(source: _Path | Package) -> _native.Source:
    if isinstance(source, Package):
        return source._source
    # As a plain plugin, it would go by another name and never be asked about.
    if os.path.isfile(os.path.join(source, "manifest.json")):
        raise LoadError(
            f"{_native.printable(os.fspath(source))} is a package",
            "load what open_package returns, or name its main file to ignore the manifest",
        )
    return _native.Source(source)


def _configured(source: _Path | Package, options: LoadOptions) -> _native.Source:
    native = _source_of(source)
    nothing = LoadOptions(allow=(), limits={}, settings={}, secrets=(), args=())
    if unknown := options.keys() - nothing.keys():
        raise TypeError(f"there is no option {min(unknown)}; there are {', '.join(nothing)}")
    for key, value in options.items():
        if isinstance(value, str):
            raise TypeError(f"{key} takes a {'dict' if nothing.get(key) == {} else 'list'}")
    return native.configured(**nothing | options)
