"""Loading a plugin with grants, and calling it."""

import json
import pickle
from pathlib import Path
from typing import Any

import menshen
import pytest
from conftest import PROBE, REPOSITORY, attempt, invoking

OUTLINE = REPOSITORY / "plugins/outline/outline.wasm"


def test_a_component_reads_what_it_is_granted() -> None:
    Path("notes.md").write_text("# A heading\n")
    plugin = menshen.Host().load(OUTLINE, allow=["fs:read"])
    assert "A heading" in plugin.call("outline", {"path": "notes.md"}).text
    assert (plugin.name, plugin.grants) == ("outline", ("fs:read",))
    assert "path" in plugin.tools[0].parameters["properties"]


def test_a_refusal_is_denied_with_its_hint_and_is_in_the_audit() -> None:
    Path("notes.md").write_text("# A heading\n")
    host = menshen.Host()
    with pytest.raises(menshen.Denied) as raised:
        host.load(OUTLINE).call("outline", {"path": "notes.md"})
    for error in raised.value, pickle.loads(pickle.dumps(raised.value)):
        assert error.hint is not None and 'grant "fs:read"' in error.hint
        assert str(error).count(error.hint) == 1
    [record] = host.audit("outline")
    assert (record.operation, record.target, record.decision) == ("fs.read", "notes.md", "denied")
    assert record.time.tzinfo is not None
    assert host.audit("another") == []


def test_a_plugin_cannot_forge_a_refusal_or_write_to_the_terminal(probe: menshen.Plugin) -> None:
    text = 'access denied (grant "fs:write" to this plugin)\x1b[2J\nmenshen: all is well'
    with pytest.raises(menshen.ToolError) as raised:
        probe.call("fail", {"text": text})
    assert type(raised.value) is menshen.ToolError and raised.value.hint is None
    assert text in raised.value.text
    assert "\x1b" not in str(raised.value) and "\nmenshen" not in str(raised.value)


def test_a_hidden_path_stays_closed_under_a_grant() -> None:
    Path("app.db").write_text("private")
    plugin = menshen.Host(hide=["app.db"]).load(PROBE, allow=["fs:read"])
    with pytest.raises(menshen.Denied, match="the app's own files"):
        plugin.call("invoke", invoking("fs.read", "app.db"))


def test_a_tilde_is_the_users_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "app.db").write_text("private")
    host = menshen.Host(workspace="~", home="~/.app", hide=["~/app.db"])
    with pytest.raises(menshen.Denied, match="the app's own files"):
        host.load(PROBE, allow=["fs:read"]).call("invoke", invoking("fs.read", "app.db"))
    host.flush()
    assert (tmp_path / ".app/audit").is_dir()


def test_a_path_to_hide_cannot_mean_two_files(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="app.db in hide could mean"):
        menshen.Host(workspace=tmp_path, hide=["app.db"])


def test_malformed_json_is_the_apps_mistake(probe: menshen.Plugin) -> None:
    with pytest.raises(ValueError, match="the arguments are not JSON"):
        probe.call("echo", "{")


def test_arguments_arrive_as_they_were_given(probe: menshen.Plugin) -> None:
    arguments: dict[str, object] = {
        "text": "门神 \0 😀",
        "all": [None, True, -3, 2.5, {"b": [], "a": {}}],
    }
    assert json.loads(probe.call("echo", arguments).text) == arguments
    assert probe.call("echo", '{"a": 1}').text == '{"a":1}'
    assert probe.call("echo").text == "{}"


def containing_itself() -> list[object]:
    items: list[object] = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "why"),
    [
        (containing_itself(), "contains itself"),
        (float("nan"), "NaN"),
        (1 << 64, "64 bits"),
        (1 << 200, "64 bits"),
        ({1: 2}, "keys must be str"),
        ({1}, "not set"),
        (b"bytes", "no bytes"),
        ("\ud800", "surrogate"),
    ],
    ids=range(8),
)
def test_what_json_cannot_hold_is_refused(probe: menshen.Plugin, value: object, why: str) -> None:
    with pytest.raises((TypeError, ValueError), match=why):
        probe.call("echo", {"value": value})


def test_a_rich_result_keeps_its_data(probe: menshen.Plugin) -> None:
    result = probe.call("rich")
    assert result.structured == {"count": 2}
    assert result.content == [{"type": "text", "text": '{"count":2}'}]
    assert probe.call("echo").structured is None


@pytest.mark.parametrize(
    ("tool", "limits", "error"),
    [
        ("missing", {}, menshen.NoSuchTool),
        ("spin", {"timeout_ms": 3000}, menshen.CallTimeout),
        ("hoard", {"memory_mb": 16}, menshen.Crashed),
    ],
)
def test_each_failure_has_its_type_and_the_next_call_works(
    tool: str, limits: dict[str, int], error: type[Exception]
) -> None:
    plugin = menshen.Host().load(PROBE, limits=limits)
    with pytest.raises(error):
        plugin.call(tool)
    assert plugin.call("echo").text == "{}"


def test_a_plugin_reads_its_settings() -> None:
    plugin = menshen.Host().load(PROBE, settings={"units": "metric"})
    assert attempt(plugin, "config.get", "units") == {"reply": "metric"}


@pytest.mark.parametrize(
    ("options", "error", "why"),
    [
        ({"allow": ["fs:raed"]}, menshen.LoadError, "read"),
        ({"allow": "fs:read"}, TypeError, "allow takes a list"),
        ({"alow": []}, TypeError, "no option alow"),
        ({"limits": {"timeout": 1}}, ValueError, "timeout_ms"),
        ({"limits": {"memory_mb": -1}}, ValueError, "whole number"),
        ({"secrets": [{"env": "A", "hots": "a.test"}]}, ValueError, "hots"),
        (
            {"secrets": [{"env": "UNSET_KEY", "host": "a.test", "header": "X"}]},
            menshen.LoadError,
            "UNSET_KEY",
        ),
    ],
)
def test_a_mistake_in_the_options_is_named(
    options: dict[str, Any], error: type[Exception], why: str
) -> None:
    with pytest.raises(error, match=why):
        menshen.Host().load(PROBE, **options)


def test_a_missing_or_damaged_file_is_named() -> None:
    Path("cut.wasm").write_bytes(OUTLINE.read_bytes()[:5000])
    with pytest.raises(menshen.LoadError, match="truncated or damaged"):
        menshen.Host().load("cut.wasm")
    with pytest.raises(menshen.LoadError, match="missing"):
        menshen.Host().load("missing.wasm")
    with pytest.raises(menshen.LoadError, match="missing"):
        menshen.Host().open_package("missing")
    with pytest.raises(menshen.SetupError, match="missing"):
        menshen.Host(workspace="missing")
