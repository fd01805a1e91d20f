#!/usr/bin/env bash
# Tries the archive and the wheel as a user who has no Rust would. Usage: wheel.sh [FOLDER]
# Without a folder of them, it packs the debug build.
set -euo pipefail
dist=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
root=$PWD
. .ci/expect.sh

if [[ -z $dist ]]; then
    cargo xtask dist --dev
    dist=$root/target/dist
fi
wheel=$(echo "$dist"/*.whl)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MENSHEN_HOME=$scratch/home MENSHEN_CACHE_DIR=$root/target/debug/test-cache
export PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1 UV_CACHE_DIR=$scratch/uv

echo "The archive"
(cd "$dist" && sha256sum --check --quiet ./*.sha256)
mkdir "$scratch/archive" "$scratch/system" "$scratch/work"
tar -xf "$dist"/*.tar.gz -C "$scratch/archive" --strip-components 1
cd "$scratch/archive"
expect 0 menshen ./menshen --version
expect 0 'Get started' ./menshen call --plugin plugins/outline/outline.wasm --allow fs:read outline '{"path": "README.md"}'
expect 0 org.menshen.backup ./menshen launcher plugin inspect plugins/launcher/backup
expect 0 Minecraft cat docs/guides/play.zh.md
expect 0 '.TH menshen-call 1' cat man/man1/menshen-call.1
expect 0 menshen bash -c '. completions/menshen.bash && complete -p menshen'
for part in '| wasmtime ' '| pyo3 ' '| pulldown-cmark ' 'LLVM Exceptions' QuickJS-ng Preact; do
    grep -rqF "$part" third-party || { echo "third-party lacks $part" >&2 && exit 1; }
done

echo "A fresh environment"
"${PYTHON:-python3}" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --no-index "$wheel"
"$scratch/venv/bin/pip" install --quiet mypy==2.5.0 pytest==9.2.0 uv==0.14.0
for program in node npm sh; do
    ln -s "$(command -v $program)" "$scratch/system"
done
user() {
    PATH=$scratch/venv/bin:$scratch/system "$@"
}

echo "The README's jobs"
cd "$scratch/work"
mkdir notes
echo '# A heading' | tee notes/todo.md > private.md
outline=(call --plugin "$root/plugins/outline/outline.wasm" outline '{"path": "private.md"}')
expect 0 'A heading' user menshen "${outline[@]}" --allow fs:read
expect 1 '--allow fs:read' user menshen "${outline[@]}"
expect 0 'A heading' user uvx --offline --python "$scratch/venv" --from "$wheel" menshen "${outline[@]}" --allow fs:read
server=npm:@modelcontextprotocol/server-filesystem@2026.8.31
read=(call --plugin "$server" --arg . --allow 'fs:read(path=notes)' read_text_file)
expect 0 'A heading' user menshen "${read[@]}" '{"path": "notes/todo.md"}'
expect 1 '--allow' user menshen "${read[@]}" '{"path": "private.md"}'
expect 0 'A heading grant "fs:read(path=private.md)"' user python - "$server" << 'END'
import sys, menshen
server = menshen.Host().load(sys.argv[1], args=["."], allow=["fs:read(path=notes)"])
heading = server.call("read_text_file", {"path": "notes/todo.md"}).text.strip()
try:
    server.call("read_text_file", {"path": "private.md"})
except menshen.Denied as refusal:
    print(heading, refusal.hint)
END

echo "Types"
user python -m mypy.stubtest menshen._native
user mypy --strict "$root/crates/python/menshen"
user mypy --strict "$root/crates/python/tests"
user mypy --strict --ignore-missing-imports "$root/bench/python"

echo "The package and its guide"
user pytest --quiet -p no:cacheprovider "$root/crates/python/tests"
