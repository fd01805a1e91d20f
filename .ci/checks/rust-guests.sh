#!/usr/bin/env bash
# Checks the guests written in Rust, and the way from `menshen new` to a working Rust plugin.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
. .ci/expect.sh

.ci/wasm-rust.sh
cargo xtask plugins --check

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH=$root/.tools/wasm-rust/bin:$root/target/debug:$PATH
export CARGO_TARGET_DIR=$root/target/guests MENSHEN_HOME=$scratch/home

lint() {
    cargo fmt --all --check
    cargo clippy --quiet --workspace --target wasm32-unknown-unknown "$@" -- -D warnings
}

echo "The test guests and the examples"
cd "$root/guests/probe"
lint --locked
lint --locked --features invoke
cd "$root/guests/plain"
lint --locked
cd "$root/bench/guest"
lint --locked
cd "$root/plugins"
lint --locked
cargo test --quiet --locked --workspace

echo "A new plugin"
cd "$scratch"
menshen new --lang rust "My Plugin"
menshen build "My Plugin"
cd "My Plugin"
lint
cargo test --quiet
printf 'a cat\na dog\n' > pets.txt
expect 0 'Hello, Ada!' menshen call --config config.toml greet '{"name": "Ada"}'
expect 0 'Hello, Ada!' menshen command --config config.toml hello Ada
expect 0 2 menshen call --config config.toml lines '{"path": "pets.txt"}'
expect 1 'access denied' menshen call --plugin main.wasm lines '{"path": "pets.txt"}'

echo "Bindings for another host"
menshen bindings --launcher --lang rust > src/launcher.rs
echo 'mod launcher;' >> src/lib.rs
cargo clippy --quiet --target wasm32-unknown-unknown -- -D warnings

echo "A plugin that does not compile, or offers nothing"
echo 'fn broken(' > src/lib.rs
expect 2 'src/lib.rs:1' menshen build
echo > src/lib.rs
expect 2 'main' menshen build
expect 0 'Hello, world!' menshen call --config config.toml greet

echo "The guide"
awk '/^```/ { inside = ($0 == "```rust"); next } inside' "$root/docs/rust.md" > src/lib.rs
menshen build
expect 0 '1 passed' cargo test --lib
guide=(--plugin main.wasm --allow fs:read --allow storage:kv --allow 'events:subscribe(name=input)')
expect 0 '["a dog"]' menshen call "${guide[@]}" matches '{"path": "pets.txt", "word": "dog"}'
expect 1 'nothing was sent yet' menshen command "${guide[@]}" again
menshen event "${guide[@]}" input '{"arguments": {"prompt": "Fix the build."}}'
expect 0 'Fix the build.' menshen command "${guide[@]}" again
rm README.md
expect 0 'There is no README.' menshen call "${guide[@]}" readme
expect 1 'access denied' menshen call --plugin main.wasm readme
