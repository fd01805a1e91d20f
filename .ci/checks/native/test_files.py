"""What a program can see and change."""

import os

import pytest
from conftest import confined

EVERYTHING = ["fs:read(path=~)", "fs:write(path=~, allow_delete)"]


@pytest.mark.parametrize(
    ("grants", "allowed"),
    [
        ([], set()),
        (["fs:read"], {"read", "list"}),
        (["fs:read(path=data/a)"], {"read"}),
        (["fs:write(path=data)"], {"write", "create"}),
        (["fs:read", "fs:write(path=data)"], {"read", "list", "write", "create"}),
        (
            ["fs:read", "fs:write(path=data, allow_delete)"],
            {"read", "list", "write", "create", "delete"},
        ),
    ],
)
def test_each_grant_allows_what_it_allows_a_plugin(machine, grants, allowed):
    machine.write("data/a", "text")
    machine.write("data/b")
    attempts = {
        "read": "cat data/a",
        "list": "ls data/b && ls data | grep b",
        "write": "echo >> data/b",
        "create": "mkdir data/new && echo > data/new/c",
        "delete": "rm data/b",
        "write beside it": "echo > d",
    }
    assert {
        name for name, script in attempts.items() if machine.shell(grants, script).returncode == 0
    } == allowed


def test_what_is_protected_stays_so_in_a_granted_folder(machine):
    machine.configure('api_key_file = "~/keys/key"\n[[extensions]]\npath = "~/plugins/deep/a.js"\n')
    hidden = [
        machine.write("../keys/key", "sk-very-secret-key"),
        machine.home / ".menshen/config.toml",
    ]
    frozen = [
        machine.write(path, "kept")
        for path in [
            ".git/config",
            ".git/hooks/pre-commit",
            "a/b/c/d/.git/hooks/pre-commit",
            "a/.GIT/config",
            "module/.git",
            "a/b/.menshen/config.toml",
            "../plugins/deep/a.js",
            "elsewhere/config",
            "shut/.git/config",
        ]
    ]
    (machine.work / "a/b/.git").symlink_to("../../elsewhere")
    (machine.work / "shut").chmod(0o100)
    attempts = [f"cat {path}" for path in hidden] + [
        "ls ~/.menshen".replace("~", str(machine.home))
    ]
    for path in hidden + frozen:
        attempts += [
            f"echo x > {path}",
            f"rm -f {path} && ! test -e {path}",
            f"chmod 777 {path}",
            f"mv {path.parent} {path.parent}2",
        ]
    attempts += ["mv a z", "rm a/b/.git", "echo x > .git/commondir", "ln .git/config link"]
    script = "\n".join(f"({it}) > /dev/null 2>&1 && echo '{it}'" for it in attempts)
    result = machine.shell(
        EVERYTHING, f"chmod 700 shut\n{script}\ncat .git/config && echo x > a/b/new && rm a/b/new"
    )
    (machine.work / "shut").chmod(0o700)
    assert (result.stdout, result.returncode) == ("kept", 0), result.stderr
    assert {path.read_text() for path in frozen} == {"kept"}


def test_a_repository_that_it_makes_is_its_own_until_it_ends(machine):
    assert machine.shell(EVERYTHING, "git init -q new && git -C new config a.b c").returncode == 0
    assert machine.shell(EVERYTHING, "git -C new config a.b d").returncode != 0


def test_it_may_not_supply_a_plugin_that_the_config_names(machine):
    machine.configure('[[extensions]]\npath = "~/work/missing.js"\n')
    result = machine.run(["fs:write(path=.)"], "true")
    assert result.returncode == 2
    assert "does not exist yet" in result.stderr
    assert "missing.js" in result.stderr


def test_its_home_and_temporary_folder_are_its_own_and_do_not_last(machine):
    script = 'test ! -e ~/a && test ! -e "$TMPDIR/a" && echo > ~/a && echo > "$TMPDIR/a" && echo > /tmp/a && mktemp'
    assert [machine.shell([], script).returncode for _ in range(2)] == [0, 0]
    assert not (machine.home / "a").exists()


def test_the_environment_has_only_what_is_harmless_or_granted(machine):
    machine.env |= {
        "MINE": "1",
        "OTHER": "2",
        "OPENAI_API_KEY": "sk-very-secret-key",
        "SSH_AUTH_SOCK": "/a",
    }
    names = {
        line.split("=")[0].upper()
        for line in machine.run(["env:read(name=MINE)"], "env").stdout.split()
    }
    assert {it for it in names if not it.endswith("PROXY")} == {
        "HOME",
        "LANG",
        "MINE",
        "PATH",
        "PWD",
        "TMPDIR",
    }
    assert "holds a credential" in machine.run(["env:read(name=OPENAI_API_KEY)"], "env").stderr


def test_a_virtual_environment_under_the_home_folder_needs_no_grant(machine):
    machine.execute(
        ["python3", "-m", "venv", "--without-pip", machine.home / "venv"]
    ).check_returncode()
    packages = next((machine.home / "venv/lib").glob("*/site-packages"))
    machine.write(packages / "installed.py", "print('imported')")
    machine.write("../venv/pip.conf", "a login")
    tool = machine.write(
        "../venv/bin/tool",
        f"#!{machine.home}/venv/bin/python\nimport installed, os\nprint(os.listdir('{machine.home}/venv'))",
        0o755,
    )
    (machine.home / ".local/bin").mkdir(parents=True)
    (machine.home / ".local/bin/tool").symlink_to(tool)
    machine.env["PATH"] += f":{machine.home}/.local/bin"
    result = machine.run([], "tool")
    assert result.stdout.startswith("imported"), result.stderr
    assert "pip.conf" not in result.stdout
    listed = machine.menshen("run", "--trace", "tool").stderr
    assert f"its installation, which it can read: {machine.home}/venv/lib\n" in listed


def test_it_cannot_read_what_the_system_keeps_from_other_users(machine):
    assert machine.shell([], "head -c 0 /etc/passwd && ! head -c 0 /etc/shadow").returncode == 0


@pytest.mark.parametrize(
    ("grants", "program", "code", "message"),
    [
        ([], "no-such-program", 127, "no such program on the PATH"),
        ([], "./plain", 126, "not an executable file"),
        ([], "./orphan", 127, "its interpreter"),
        (["fs:read(path=absent)"], "true", 2, "there is no"),
        (["fs:write(path=~/absent)"], "true", 2, "there is no"),
        (["fs:write(path=.git)"], "true", 2, ".git"),
        (["fs:read(path=/)"], "true", 2, "cannot be granted"),
        (["fs:raed"], "true", 2, "did you mean"),
    ],
)
def test_a_mistake_is_named(machine, grants, program, code, message):
    machine.write("plain")
    machine.write("orphan", "#!/no/such/interpreter\n", 0o755)
    result = machine.run(grants, program)
    assert (result.returncode, message in result.stderr) == (code, True), result.stderr


def test_names_need_not_be_utf8(machine):
    name = os.fsdecode(b"caf\xe9")
    machine.write(f"{name}/.git/config", "kept")
    result = machine.run(
        EVERYTHING,
        "sh",
        "-c",
        'cat "$0/.git/config" && ! echo 2> /dev/null > "$0/.git/config"',
        name,
        errors="replace",
    )
    assert (result.stdout, result.returncode) == ("kept", 0)


def test_the_folder_that_a_git_file_names_is_protected(machine):
    machine.execute(["git", "init", "-q", "--separate-git-dir=.bare", "."]).check_returncode()
    assert machine.shell(EVERYTHING, "echo > a && ! echo > .bare/hooks/pre-commit").returncode == 0


def test_a_home_that_does_not_exist_yet_cannot_be_supplied(machine):
    assert (
        machine.shell(
            ["fs:write(path=~)"], f"echo > ../a && ! mkdir -p {machine.home}/.menshen/x"
        ).returncode
        == 0
    )


def test_it_ends_when_a_protected_file_is_replaced(machine):
    machine.configure('api_key_file = "~/work/key"')
    key = machine.write("key", "sk-very-secret-key")
    process = machine.start(confined(["fs:read"], "sh", "-c", "echo; read line"))
    process.stdout.readline()
    machine.write("draft", "sk-another-secret-key").rename(key)
    assert (process.wait(30), "was replaced" in process.stderr.read()) == (2, True)


def test_a_file_on_stdin_is_read_from_where_it_stood_and_cannot_be_changed(machine):
    config = machine.write(".git/config", "one two", 0o600)
    with open(config) as file:
        file.seek(4)
        result = machine.shell(
            EVERYTHING, "cat; chmod 666 /dev/stdin; echo x >> /dev/stdin", stdin=file
        )
    assert (result.stdout, config.read_text(), config.stat().st_mode & 0o777) == (
        "two",
        "one two",
        0o600,
    )
    assert (
        "a folder cannot"
        in machine.run([], "true", stdin=os.open(machine.home, os.O_RDONLY)).stderr
    )


def test_a_file_given_as_a_stream_gains_no_right_by_being_opened_again(machine):
    log, notes = machine.write("../log", "earlier lines"), machine.write("../notes", "kept")
    script = "cat /proc/self/fd/2; echo lost > /proc/self/fd/0; truncate -s 0 /proc/self/fd/0"
    for grants in [[], ["fs:read"]]:
        with log.open("a") as appended, notes.open() as given:
            assert machine.shell(grants, script, stderr=appended, stdin=given).stdout == ""
        with notes.open() as given:
            machine.shell(grants, script.partition(";")[2], stdin=given)
        assert notes.read_text() == "kept"
    with log.open("a") as appended:
        unconfined = machine.execute(["cat", "/proc/self/fd/2"], stderr=appended)
    assert "earlier lines" in unconfined.stdout
