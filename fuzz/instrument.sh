#!/bin/sh
# A wrapper for rustc that adds libFuzzer's coverage counters to the crates under test alone.
case "$CARGO_PKG_NAME" in
menshen-policy) level=2 ;;
# These instantiate much of tokio and wasmtime, which takes minutes to optimise.
menshen | menshen-console | menshen-fuzz | menshen-gate | menshen-launcher) level=0 ;;
*) exec "$@" ;;
esac
exec "$@" -Copt-level="$level" -Cdebug-assertions -Coverflow-checks \
    -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares
