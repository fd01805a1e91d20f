#!/usr/bin/env bash
# Installs the committed tree from Git and from its packaged crates, and tries each binary elsewhere.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
. .ci/expect.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# A packaged crate has no profiles, and without the same ones nothing already built is reused.
sed -n '/^\[profile/,$p' Cargo.toml > "$scratch/profiles.toml"
install=(cargo install --quiet --debug --target-dir "$root/target" --config "$scratch/profiles.toml")

try() {
    local menshen=$scratch/$1/bin/menshen
    local -x MENSHEN_HOME=$scratch/$1/home MENSHEN_CACHE_DIR=$root/target/debug/test-cache
    cd "$scratch/$1"
    cp "$root/plugins/outline/outline.wasm" .
    echo '# A heading' > notes.md
    expect 0 'A heading' "$menshen" call --plugin outline.wasm --allow fs:read outline '{"path": "notes.md"}'
    expect 1 '--allow' "$menshen" call --plugin outline.wasm outline '{"path": "notes.md"}'
    for language in js ts python rust; do
        "$menshen" new --lang $language $language > /dev/null
    done
    expect 0 'Hello, Ada!' "$menshen" call --config js/config.toml greet '{"name": "Ada"}'
    # These come from other crates than the binary's.
    cmp python/wit/menshen.wit "$root/wit/menshen.wit"
    diff -r -x __pycache__ python/menshen "$root/sdk/python/menshen"
    cmp js/menshen.d.ts "$root/sdk/js/plugin/menshen.d.ts"
    diff -r rust/sdk/src "$root/sdk/rust/src"
    diff -r rust/sdk/macros/src "$root/sdk/rust/macros/src"
    cd "$root"
}

echo "From Git"
"${install[@]}" --locked --root "$scratch/git" --git "file://$root" menshen-cli
try git

echo "From packages"
crates=(menshen menshen-{policy,gate,agent,confine,console,launcher,mcp,tools,tui,windows,sdk,sdk-macros,sdk-files})
cargo package --quiet --no-verify --allow-dirty --target-dir "$scratch" --package menshen-cli "${crates[@]/#/--package=}"
cd "$scratch/package"
for crate in *.crate; do
    tar -xf "$crate"
done
for crate in "${crates[@]}"; do
    install+=(--config "patch.crates-io.$crate.path='$(echo "$PWD/$crate"-[0-9]*/)'")
done
"${install[@]}" --root "$scratch/packaged" --path menshen-cli-*/
try packaged
