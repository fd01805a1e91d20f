#!/usr/bin/env bash
# Checks the JavaScript engine and all JavaScript, and the way from `menshen new` to a working plugin.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
. .ci/expect.sh

echo "The engine"
.ci/wasm-rust.sh
if ! command -v clang-16 >/dev/null || ! command -v llvm-ar-16 >/dev/null; then
    apt-get update -q && apt-get install -y -q --no-install-recommends clang-16 llvm-16
fi
cargo xtask js-engine --check
for guest in js-engine js-bundler; do (
    cd "guests/$guest"
    export CARGO_TARGET_DIR=$root/target/guests
    export CC_wasm32_unknown_unknown=clang-16 AR_wasm32_unknown_unknown=llvm-ar-16
    cargo fmt --check
    PATH=$root/.tools/wasm-rust/bin:$PATH cargo clippy --quiet --locked --target wasm32-unknown-unknown -- -D warnings
) done

echo "Lints and types"
tools=$root/.tools/node
npm install --silent --prefix "$tools" typescript@7.1.2
# ESLint reads TypeScript with an older compiler.
linter=$root/.tools/eslint
npm install --silent --prefix "$linter" eslint@10.17.0 @eslint/js@10.0.1 globals@17.15.1 typescript-eslint@8.79.0 typescript@6.0.2
export PATH=$tools/node_modules/.bin:$linter/node_modules/.bin:$root/target/debug:$PATH
# A config finds its imports beside itself.
cp eslint.config.mjs "$linter"
git ls-files -z '*.js' '*.mjs' '*.cjs' 'guests/*.ts' 'crates/cli/*.ts' 'crates/console/*.ts' '*.tsx' ':!crates/console/assets' |
    xargs -0 eslint --config "$linter/eslint.config.mjs" --max-warnings 0
npm ci --silent --prefix crates/console/web
# The template's types arrive with `menshen new`, so it is checked below.
git ls-files -z '*[jt]sconfig.json' ':!crates/cli/templates' | xargs -0 -n 1 tsc --project

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MENSHEN_HOME=$scratch/home MENSHEN_CACHE_DIR=$root/target/debug/test-cache

echo "A new plugin"
for language in ts js; do
    menshen new --lang $language "$scratch/$language/My Plugin"
    menshen build "$scratch/$language/My Plugin"
    cd "$scratch/$language/My Plugin"
    tsc --project ${language}config.json
    printf 'pets:\n  - cat\n' > pets.yaml
    expect 0 'Hello, Ada!' menshen call --config config.toml greet '{"name": "Ada"}'
    expect 0 2 menshen call --config config.toml lines '{"path": "pets.yaml"}'
done

echo "The guide's npm package"
block() {
    awk -v fence="\`\`\`$1" '/^## / { importing = /npm/ } /^```/ { inside = ($0 == fence); next } importing && inside' \
        "$root/docs/javascript.md"
}
block ts > tool.ts
expect 0 '{"pets":["cat"]}' bash -ec "$(block sh)"
tsc --noEmit --strict --target es2024 --module preserve --skipLibCheck tool.ts menshen.d.ts
