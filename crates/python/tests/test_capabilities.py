"""The app's own capabilities, and consent."""

import asyncio
import subprocess
import sysconfig
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import menshen
import pytest
from conftest import PROBE, REPOSITORY, MakePackage, attempt, invoking
from menshen import Answer, Capability, Question


def host_with(function: Callable[..., Any]) -> menshen.Host:
    """The function is the operation `app.run`."""
    app = Capability("app:use", "low", "Use the app")
    app.operation("app.run")(function)
    return menshen.Host([app])


def plugin_with(function: Callable[..., Any]) -> menshen.Plugin:
    return host_with(function).load(PROBE, allow=["app:use"])


def notes(deleted: list[str]) -> Capability:
    write = Capability(
        "notes:write",
        "medium",
        "Change your notes",
        flags={"allow_delete": "high"},
        narrowed_by={"path": "path"},
    )

    @write.operation("notes.delete", flag="allow_delete", about="{path}", asking="delete {path}")
    def delete(path: str) -> None:
        deleted.append(path)

    return write


def test_a_function_runs_on_the_calling_thread_and_knows_the_plugin() -> None:
    plugin = plugin_with(lambda: [menshen.caller(), str(threading.get_ident())])
    assert attempt(plugin, "app.run") == {"reply": ["probe", str(threading.get_ident())]}
    with pytest.raises(RuntimeError):
        menshen.caller()


@pytest.mark.parametrize(
    ("grant", "path", "is_allowed"),
    [
        (None, "inbox/a", False),
        ("notes:write", "inbox/a", False),
        ("notes:write(allow_delete)", "inbox/a", True),
        ("notes:write(path=inbox, allow_delete)", "inbox/a", True),
        ("notes:write(path=inbox, allow_delete)", "diary/a", False),
        ("notes:write(path=inbox, allow_delete)", "inbox/../diary", False),
    ],
)
def test_a_function_runs_only_if_the_grant_covers_the_request(
    grant: str | None, path: str, is_allowed: bool
) -> None:
    deleted: list[str] = []
    host = menshen.Host([notes(deleted)])
    attempt(host.load(PROBE, allow=[grant] if grant else []), "notes.delete", path)
    assert deleted == [path] * is_allowed
    [record] = host.audit()
    assert (record.target, record.decision == "allowed") == (path, is_allowed)


def test_granting_what_the_hint_names_makes_the_call_work() -> None:
    deleted: list[str] = []
    host, request = menshen.Host([notes(deleted)]), invoking("notes.delete", "inbox/a")
    with pytest.raises(menshen.Denied) as raised:
        host.load(PROBE).call("invoke", request)
    host.load(PROBE, allow=[str(raised.value.hint).split('"')[1]]).call("invoke", request)
    assert deleted == ["inbox/a"]


def test_arguments_must_fit_the_type_hints() -> None:
    def run(tags: list[str], scores: dict[str, float] | None, limit: int | None = 7) -> object:
        return tags, scores, limit

    plugin = plugin_with(run)
    assert attempt(plugin, "app.run", ["a"]) == {"reply": [["a"], None, 7]}
    assert attempt(plugin, "app.run", [], {"a": 1}, None) == {"reply": [[], {"a": 1}, None]}
    wrong: list[tuple[list[object], str]] = [
        ([], "`tags` is missing"),
        ([["a", 1]], "`tags` must be list[str]"),
        ([[], {"a": "1"}], "`scores` must be"),
        ([[], None, 1.5], "`limit` must be"),
        ([[], None, True], "`limit` must be"),
        ([[], None, 1, 2], "it takes 3"),
    ]
    for args, why in wrong:
        failure = str(attempt(plugin, "app.run", *args))
        assert "'invalid'" in failure and why in failure


def test_bytes_cross_both_ways() -> None:
    def run(data: bytes) -> bytes:
        return data[::-1]

    assert plugin_with(run).call("bytes").text == "[255,1,0]"


def test_a_failure_can_quote_a_file_name_that_is_not_utf8() -> None:
    def run() -> None:
        raise menshen.Failure("no \udc80", "make \udc80")

    with pytest.raises(menshen.ToolError, match=r"no \\udc80"):
        plugin_with(run).call("invoke", invoking("app.run"))


def test_an_exception_is_a_failure_whose_details_only_the_app_sees(
    caplog: pytest.LogCaptureFixture,
) -> None:
    def run(text: str) -> str:
        if text:
            raise ValueError(f"the password is swordfish, not {text}")
        return "fine"

    host = host_with(run)
    plugin = host.load(PROBE, allow=["app:use"])
    with pytest.raises(menshen.ToolError, match="app.run raised ValueError") as raised:
        plugin.call("invoke", invoking("app.run", "\x1b[2J"))
    assert "swordfish" not in raised.value.text
    assert isinstance(raised.value.__cause__, ValueError)
    [message] = caplog.messages
    assert "swordfish" in message and "in run" in message and "\x1b" not in message
    assert plugin.call("invoke", invoking("app.run", "")).text == "fine"
    assert [record.outcome for record in host.audit()] == ["failed", "ok"]


def test_a_plugin_cannot_flood_the_log(caplog: pytest.LogCaptureFixture) -> None:
    assert plugin_with(lambda: 1 / 0).call("repeat", invoking("app.run")).text == "20"
    assert len(caplog.messages) == 5


def test_a_failure_reaches_the_plugin_as_it_was_raised() -> None:
    def run() -> None:
        raise menshen.Failure("the note is locked", "unlock it", kind="denied")

    failure = attempt(plugin_with(run), "app.run")
    assert isinstance(failure, dict) and "the note is locked" in failure["message"]
    assert (failure["kind"], failure["hint"]) == ("denied", "unlock it")


def test_a_reply_that_json_cannot_hold_is_a_failure() -> None:
    with pytest.raises(menshen.ToolError) as raised:
        plugin_with(lambda: {1}).call("invoke", invoking("app.run"))
    assert "not set" in str(raised.value.__cause__)


def test_an_exit_in_a_function_stops_the_plugin_and_reaches_the_app() -> None:
    def run() -> None:
        raise SystemExit

    host = host_with(run)
    plugin = host.load(PROBE, allow=["app:use"])
    with pytest.raises(SystemExit):
        plugin.call("spin")
    assert plugin.call("echo").text == "{}"
    assert [record.outcome for record in host.audit()] == ["cancelled"]


def test_endless_recursion_in_a_function_is_an_exception() -> None:
    def run() -> object:
        return sorted([0], key=lambda _: str(run()))

    assert "RecursionError" in str(attempt(plugin_with(run), "app.run"))


def test_a_function_can_call_another_plugin_but_not_its_caller(probe: menshen.Plugin) -> None:
    def run(is_own: bool) -> str:
        return (plugin if is_own else probe).call("echo").text

    plugin = plugin_with(run)
    assert attempt(plugin, "app.run", False) == {"reply": "{}"}
    with pytest.raises(menshen.ToolError) as raised:
        plugin.call("invoke", invoking("app.run", True))
    assert "cannot call it back" in str(raised.value.__cause__)


def test_a_plugin_can_use_a_function_as_it_loads() -> None:
    Path("early.js").write_text(
        'const got = menshen.ctx.app.run(); menshen.tool({name: "got", description: "", run: () => got});'
    )
    assert (
        host_with(lambda: "early").load("early.js", allow=["app:use"]).call("got").text == "early"
    )


def test_a_blocking_call_runs_an_async_function() -> None:
    async def run() -> str:
        return await asyncio.sleep(0, "slept")

    assert attempt(plugin_with(run), "app.run") == {"reply": "slept"}


def test_a_host_without_the_standard_capabilities_knows_only_its_own() -> None:
    with pytest.raises(menshen.LoadError, match="fs"):
        menshen.Host([notes([])], standard=False).load(PROBE, allow=["fs:read"])


def test_a_mistake_in_a_declaration_is_named() -> None:
    def takes_a_path(path: Path) -> None: ...

    app, taken = Capability("app:use", "low", "Use it"), Capability("fs:read", "high", "Read")
    taken.operation("disk.read")(lambda: None)
    mistakes: dict[str, Callable[[], object]] = {
        "like notes:read": lambda: Capability("Notes", "low", ""),
        "like notes.list": lambda: app.operation("run"),
        "no flag": lambda: app.operation("app.run", flag="force"),
        "name of a parameter": lambda: app.operation("app.run", about="{b}")(lambda a: None),
        "cannot check": lambda: app.operation("app.run")(takes_a_path),
        "by position": lambda: app.operation("app.run")(lambda *args: None),
        "must be str": lambda: notes([]).operation("notes.read")(lambda path: None),
        "no operation": lambda: menshen.Host([app]),
        "two capabilities": lambda: menshen.Host([notes([]), notes([])]),
        "standard capability": lambda: menshen.Host([taken]),
        "before a host": lambda: taken.operation("disk.late")(lambda: None),
    }
    for why, mistake in mistakes.items():
        with pytest.raises((TypeError, ValueError, RuntimeError), match=why):
            mistake()


@pytest.mark.parametrize(
    ("answer", "questions", "deletions", "recorded"),
    [
        (Answer.ONCE, 2, 2, "once"),
        (Answer.THIS_RUN, 1, 2, "this_run"),
        (Answer.NO, 1, 0, "no"),
        (None, 2, 0, "nobody_to_ask"),
        (True, 2, 0, "nobody_to_ask"),
        ("once", 2, 0, "nobody_to_ask"),
    ],
)
def test_a_high_use_by_a_package_takes_an_answer_that_allows_it(
    package: MakePackage, answer: Any, questions: int, deletions: int, recorded: str
) -> None:
    asked: list[Question] = []
    deleted: list[str] = []

    def ask(question: Question) -> Any:
        asked.append(question)
        return answer

    host = menshen.Host([notes(deleted)], consent=ask)
    plugin = host.load(host.open_package(package("notes:write(allow_delete)")))
    for _ in range(2):
        attempt(plugin, "notes.delete", "a")
    assert (len(asked), len(deleted)) == (questions, deletions)
    assert (asked[0].plugin, asked[0].request) == ("test.probe", "delete a")
    assert {record.consent for record in host.audit()} == {recorded}


def test_a_packages_folder_is_not_taken_for_a_plain_plugin(package: MakePackage) -> None:
    host, folder = menshen.Host([notes([])]), package("notes:write(allow_delete)")
    with pytest.raises(menshen.LoadError, match="is a package.*open_package"):
        host.load(folder, allow=["notes:write(allow_delete)"])
    assert host.load(folder / "main.js").call("echo").text == "{}"


@pytest.mark.parametrize("consent", [None, lambda _: 1 / 0])
def test_a_high_use_is_refused_if_consent_is_missing_or_raises(
    package: MakePackage, consent: Any
) -> None:
    deleted: list[str] = []
    host = menshen.Host([notes(deleted)], consent=consent)
    plugin = host.load(host.open_package(package("notes:write(allow_delete)")))
    with pytest.raises(menshen.Denied, match="High risk"):
        plugin.call("invoke", invoking("notes.delete", "a"))
    assert deleted == []


def test_a_package_shows_what_loading_it_grants(package: MakePackage) -> None:
    host = menshen.Host([notes([])])
    opened = host.open_package(
        package("notes:write(allow_delete)", optionalPermissions=["fs:read"])
    )
    [permission], [optional] = opened.permissions, opened.optional_permissions
    assert (permission.risk, optional.capability) == ("high", "fs:read")
    assert "Change your notes" in permission.description
    plugin = host.load(opened)
    assert plugin.grants == (permission.capability,)
    with pytest.raises(menshen.Denied, match="or the app must grant it"):
        plugin.call("invoke", invoking("fs.read", "a"))
    assert host.load(opened, allow=["fs:read"]).grants == ("fs:read", permission.capability)


def test_a_package_shows_who_signed_it(package: MakePackage) -> None:
    host, folder = menshen.Host(), package()
    command = Path(sysconfig.get_path("scripts"), "menshen")
    key = REPOSITORY / "crates/testkit/fixtures/keys/author"
    subprocess.run([command, "plugin", "pack", folder, "--sign", key, "-o", "p.zip"], check=True)
    assert host.open_package("p.zip").signer == "SHA256:tEvyrmT0A7mGKxEUJeYFVGyNMYI8lRMdyHanTsIThR0"
    assert host.open_package(folder).signer is None


def test_a_lasting_answer_covers_only_what_was_asked(package: MakePackage) -> None:
    asked: list[str] = []
    app = Capability("app:use", "high", "Use it")
    app.operation("app.delete", asking="delete {title}")(lambda title: None)

    def ask(question: Question) -> Answer:
        asked.append(question.request)
        return Answer.THIS_RUN

    host = menshen.Host([app], consent=ask)
    plugin = host.load(host.open_package(package("app:use")))
    for title in "aab":
        attempt(plugin, "app.delete", title)
    assert asked == ["delete a", "delete b"]


def test_a_package_folder_imports_from_its_node_modules(package: MakePackage) -> None:
    folder = package()
    (folder / "node_modules/dep").mkdir(parents=True)
    (folder / "node_modules/dep/index.js").write_text("export default 'imported';")
    script = "import word from 'dep'; menshen.tool({ name: 'word', run: () => word });"
    (folder / "main.js").write_text(script)
    host = menshen.Host()
    assert host.load(host.open_package(folder)).call("word").text == "imported"
