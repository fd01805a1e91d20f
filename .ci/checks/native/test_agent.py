"""`menshen agent --sandbox`, with a scripted model."""

import fcntl
import json
import os
import select
import struct
import termios
import time

import pytest
from conftest import MENSHEN


class Model:
    """Makes these calls one after another, and keeps their results."""

    def __init__(self, server, calls):
        self.calls, self.results, self.prompt = calls, [], ""
        self.flags = [
            "agent",
            "--model",
            "scripted",
            "--base-url",
            f"{server.url}/v1",
            "--api-key",
            "none",
        ]
        server.reply = self.reply

    def reply(self, body):
        messages = json.loads(body)["messages"]
        self.prompt, self.results = (
            messages[0]["content"],
            [it["content"] for it in messages if it["role"] == "tool"],
        )
        choice = {"delta": {"content": "Finished."}, "finish_reason": "stop"}
        if (turn := len(self.results)) < len(self.calls):
            name, arguments = self.calls[turn]
            call = {
                "index": 0,
                "id": f"call{turn}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            choice = {"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
        return f"data: {json.dumps({'choices': [choice | {'index': 0}]})}\n\ndata: [DONE]\n\n"


def bash(command):
    return "bash", {"command": command}


def test_it_builds_and_tests_a_project_without_asking(machine, serve):
    model = Model(
        serve(),
        [
            ("write", {"path": "sum.c", "content": "int main(void) { return 2 + 2 != 5; }"}),
            ("write", {"path": "Makefile", "content": "test: sum\n\t./sum && echo passed\n"}),
            bash("make -s test"),
            ("edit", {"path": "sum.c", "oldText": "5", "newText": "4"}),
            bash("rm sum; make -s test"),
        ],
    )
    machine.configure("sandbox = true\nask = true")
    result = machine.menshen(*model.flags, "-p", "Go")
    assert ("Error 1" in model.results[2], model.results[4].strip()) == (True, "passed"), (
        result,
        model.results,
    )


@pytest.mark.parametrize("is_confined", [True, False])
def test_no_tool_reads_a_key_in_the_home_folder(machine, serve, is_confined):
    key = machine.write("../.ssh/key", "made-up-key")
    for link in ["link", "AGENTS.md"]:
        (machine.work / link).symlink_to(key)
    calls = [
        bash(f"cat {key}"),
        bash("cat link"),
        ("grep", {"pattern": "made", "path": str(key.parent)}),
    ]
    model = Model(
        serve(),
        calls
        + [("read", {"path": path}) for path in [str(key), "~/.ssh/key", "../.ssh/key", "link"]],
    )
    machine.configure("sandbox = true")
    machine.menshen(
        *model.flags, "-p", "Go", *([] if is_confined else ["--no-sandbox"])
    ).check_returncode()
    assert ["made-up-key" in it for it in [model.prompt, *model.results]] == [not is_confined] * 8


def test_a_host_is_reached_only_once_it_is_granted(machine, serve):
    site = serve()
    model = Model(serve(), [bash(f"curl -fs {site.url}/hello.txt")])
    machine.menshen(*model.flags, "--sandbox", "-p", "Go").check_returncode()
    assert ("--sandbox-allow" in model.results[0], site.requests) == (True, [])
    machine.menshen(*model.flags, "--sandbox-allow", "network:host=127.0.0.1", "-p", "Go")
    assert model.results == ["hello"]
    machine.configure("sandbox = true\nsandbox_grants = ['network:host=127.0.0.1']")
    machine.menshen(*model.flags, "-p", "Go").check_returncode()
    assert len(site.requests) == 2


def test_a_host_is_reached_only_once_it_is_approved_in_a_dialog(machine, serve):
    other, site = serve(), serve()
    model = Model(serve(), [bash(f"curl -fs {it.url}/hello.txt") for it in [other, other, site]])
    machine.env["TERM"] = "xterm"
    process, terminal = machine.in_a_terminal(
        ["sh", "-c", 'exec "$@" >&0 2>&0', "sh", MENSHEN, *model.flags, "--sandbox", "Go"]
    )
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 160, 0, 0))

    def wait_for(text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([terminal], [], [], 60)[0], shown
            shown += (piece := os.read(terminal, 4096))
            if b"\x1b[6n" in piece:
                os.write(terminal, b"\x1b[1;1R")

    try:
        for server, key in [(other, b"4\r"), (site, b"1\r")]:
            wait_for(f"GET {server.url}/hello.txt")
            # A dialog ignores keys that were on their way.
            time.sleep(1.5)
            assert site.requests == []
            os.write(terminal, key)
        wait_for("Finished.")
    finally:
        process.kill()
        process.communicate()
    assert ("has not approved" in model.results[1], other.requests, model.results[2]) == (
        True,
        [],
        "hello",
    )


def test_it_does_not_start_without_its_sandbox(machine, serve):
    server = serve()
    machine.env["MENSHEN_LANDLOCK_ABI"] = "0"
    result = machine.menshen(*Model(server, []).flags, "--sandbox", "-p", "Go")
    assert (result.returncode != 0, "no Landlock" in result.stderr, server.requests) == (
        True,
        True,
        [],
    )


def test_it_reads_a_long_output_and_a_skill_but_nothing_beside_them(machine, serve):
    skill = machine.write("../.agents/skills/a/SKILL.md", "---\ndescription: d\n---\nthe steps")
    key = machine.write("../key", "made-up key")
    skill.with_name("link").symlink_to(key)
    paths = [skill, skill.with_name("link"), f"{skill.parent}/../../../key"]
    reads = [("read", {"path": str(it)}) for it in paths]
    model = Model(
        serve(), [*reads, ("write", {"path": str(skill), "content": ""}), bash("seq 99999")]
    )
    machine.menshen(*model.flags, "--sandbox", "-p", "go")
    assert [it.startswith("tool error") for it in model.results] == [False, True, True, True, False]

    output = model.results[-1].rpartition(" is in ")[2].rstrip("]")
    model = Model(serve(), [("read", {"path": output, "offset": 49999, "limit": 1})])
    machine.menshen(*model.flags, "--sandbox", "-p", "go")
    assert model.results == ["50000"]
