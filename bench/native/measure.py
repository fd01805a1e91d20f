"""Prints what the sandbox adds to a program's start and to its work. Usage: measure.py MENSHEN SRT"""

import json
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

REPOSITORY = Path(__file__).resolve().parents[2]
BUBBLEWRAP = [
    "bwrap",
    "--unshare-all",
    "--die-with-parent",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
]


def compare(
    title: str,
    ours: list[str],
    theirs: list[str],
    rounds: int,
    prepare: Callable[[], None] = lambda: None,
) -> None:
    """The two take turns at going first, and the ratio is the median of those within a round."""

    def milliseconds(command: list[str]) -> float:
        prepare()
        began = time.perf_counter()
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True)
        return (time.perf_counter() - began) * 1000

    def pair(we_go_first: bool) -> tuple[float, float]:
        if we_go_first:
            return milliseconds(ours), milliseconds(theirs)
        other = milliseconds(theirs)
        return milliseconds(ours), other

    times = [pair(index % 2 == 0) for index in range(rounds + 1)][1:]
    own, other = (median(side) for side in zip(*times, strict=True))
    print(
        f"| {title} | {own:,.1f} ms | {other:,.1f} ms | {median(a / b for a, b in times):.3f}× |",
        flush=True,
    )


def dependencies() -> list[Path]:
    """The folders of the crates that Menshen is built from, so that every machine reads the same."""
    command = ["cargo", "metadata", "--format-version=1", "--filter-platform=host-tuple"]
    packages = json.loads(subprocess.check_output(command, cwd=REPOSITORY))["packages"]
    return [Path(it["manifest_path"]).parent for it in packages if it["source"]]


def bubblewrap_with_a_filter(scratch: Path) -> list[str]:
    """The filter is one instruction that allows every system call, so none can cost less."""
    bpf_return, seccomp_allow = 0x06, 0x7FFF_0000
    program = scratch / "allow.bpf"
    program.write_bytes(struct.pack("HBBI", bpf_return, 0, 0, seccomp_allow))
    return ["sh", "-c", 'exec "$@" 3< "$0"', str(program), *BUBBLEWRAP, "--seccomp", "3"]


def main(menshen: str, srt: str, scratch: Path) -> None:
    os.environ["MENSHEN_HOME"] = str(scratch / "home")
    (scratch / "work").mkdir()
    os.chdir(scratch / "work")
    settings = scratch / "srt.json"
    files: dict[str, list[str]] = {"denyRead": [], "allowWrite": [], "denyWrite": []}
    settings.write_text(
        json.dumps({"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": files})
    )

    def confined(grants: list[str], command: list[str]) -> list[str]:
        return [menshen, "run", *(f"--allow={it}" for it in grants), "--", *command]

    print("| Work | Menshen | The other | Menshen ÷ the other |\n|---|--:|--:|--:|")
    true = confined([], ["true"])
    compare("Starting `true`, beside bubblewrap", true, [*BUBBLEWRAP, "true"], 201)
    compare(
        "Starting `true`, beside sandbox-runtime",
        true,
        [srt, "--settings", str(settings), "true"],
        15,
    )

    crates = dependencies()
    os.chdir(crates[0].parent)
    grep = ["grep", "-rc", "unsafe fn", *(it.name for it in crates)]
    compare("A short `grep -r`, beside an unconfined one", confined(["fs:read"], grep), grep, 101)
    filtered = [*bubblewrap_with_a_filter(scratch), *grep]
    compare("The same, beside bubblewrap with a filter", confined(["fs:read"], grep), filtered, 51)
    longer = [*grep, *[it.name for it in crates] * 4]
    compare("A long `grep -r`, beside an unconfined one", confined(["fs:read"], longer), longer, 51)

    os.chdir(scratch / "work")
    subprocess.run(f"git -C '{REPOSITORY}' archive HEAD | tar -x", shell=True, check=True)
    check = ["cargo", "check", "--quiet", "--offline", "--package", "toml_edit"]
    grants = ["fs:read", "fs:write(path=., allow_delete)"]
    compare(
        "A cold `cargo check`, beside an unconfined one",
        confined(grants, check),
        check,
        31,
        lambda: shutil.rmtree("target", ignore_errors=True),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2], Path(folder))
