//! Small components that would cost the host far more than their limits allow.

use menshen::{Host, Source};
use menshen_testkit::{Run, cache_dir};

use crate::support::Menshen;

const RETURNS_SEVEN: &str = r#"(core module $m (func (export "f") (result i32) i32.const 7))
    (core instance $i (instantiate $m))"#;
const MEMORY: &str = r#"(core module $memory (memory (export "m") 700))
    (core instance $memory (instantiate $memory))
    (alias core export $memory "m" (core memory $bytes))"#;

/// A component with the tool `go`, which is the function `f` of the core instance `$i`.
fn plugin(body: &str, keys: &str) -> Menshen {
    let go = r#"(func (export "go") (result u32) (canon lift (core func $i "f")))"#;
    let bytes = wat::parse_str(format!("(component $top {body} {go})")).unwrap();
    let menshen = Menshen::new();
    menshen.write(menshen.home().join("costly.wasm"), bytes);
    menshen.configure(&format!("[[extensions]]\npath = 'costly.wasm'\n{keys}"));
    menshen
}

fn go(body: &str) -> Run {
    plugin(body, "").run(&["call", "go"])
}

#[test]
fn components_that_double_at_each_level_are_not_compiled() {
    let nested = |depth: u32| {
        let level = |n| {
            format!(
                "(component $c{n} (alias outer $top $c{} (component $x))
                    (instance (instantiate $x)) (instance (instantiate $x)))",
                n - 1
            )
        };
        let levels = String::from_iter((1..=depth).map(level));
        go(&format!(
            "(component $c0) {levels} (instance (instantiate $c{depth})) {RETURNS_SEVEN}"
        ))
    };
    nested(4).success().prints("7");
    nested(40).exits(2).reports("nested components unfold");
    let indirect = r#"(component (import "x" (component $x)) (instance (instantiate $x)))"#;
    go(&format!("{indirect} {RETURNS_SEVEN}"))
        .exits(2)
        .reports("takes from an import");
}

#[test]
fn a_function_with_too_many_locals_for_its_blocks_is_not_compiled() {
    let (locals, blocks) = ("i32 ".repeat(20_000), "(block)".repeat(20_000));
    go(&format!(
        "(core module (func (local {locals}) {blocks})) {RETURNS_SEVEN}"
    ))
    .exits(2)
    .reports("20000 locals and 20000 blocks");
}

#[test]
fn a_long_run_of_large_logs_is_stopped_at_the_deadline() {
    let calls = "(call $log (i32.const 0) (i32.const 0) (i32.const 40000000))".repeat(2000);
    let body = format!(
        r#"(import "host-log" (func $log (param "level" u8) (param "message" string))) {MEMORY}
        (core func $log (canon lower (func $log) (memory $bytes)))
        (core module $m (import "" "log" (func $log (param i32 i32 i32)))
            (func (export "f") (result i32) {calls} i32.const 7))
        (core instance $i (instantiate $m (with "" (instance (export "log" (func $log))))))"#
    );
    let run = plugin(&body, "timeout_ms = 1000").run(&["call", "go"]);
    run.exits(1).reports("timed out after 1000 ms");
}

#[test]
fn the_host_keeps_no_huge_method_or_authority_for_a_request() {
    for (setter, parameter, case) in [
        ("authority", "(option string)", 1),
        ("method", "$method", 9),
    ] {
        let refusals = |length: u32| {
            go(&format!(
                r#"(import "wasi:http/types@0.2.0" (instance $http
                    (export "fields" (type $fields (sub resource)))
                    (export "outgoing-request" (type $request (sub resource)))
                    (type $cases (variant (case "get") (case "head") (case "post") (case "put") (case "delete")
                        (case "connect") (case "options") (case "trace") (case "patch") (case "other" string)))
                    (export "method" (type $method (eq $cases)))
                    (export "[constructor]fields" (func (result (own $fields))))
                    (export "[constructor]outgoing-request" (func (param "headers" (own $fields)) (result (own $request))))
                    (export "[method]outgoing-request.set-{setter}"
                        (func (param "self" (borrow $request)) (param "{setter}" {parameter}) (result (result))))))
                {MEMORY}
                (core func $fields (canon lower (func $http "[constructor]fields")))
                (core func $request (canon lower (func $http "[constructor]outgoing-request")))
                (core func $set (canon lower (func $http "[method]outgoing-request.set-{setter}") (memory $bytes)))
                (core module $m
                    (import "" "m" (memory 1))
                    (import "" "fields" (func $fields (result i32)))
                    (import "" "request" (func $request (param i32) (result i32)))
                    (import "" "set" (func $set (param i32 i32 i32 i32) (result i32)))
                    (func (export "f") (result i32)
                        (memory.fill (i32.const 0) (i32.const 97) (i32.const {length}))
                        (call $set (call $request (call $fields)) (i32.const {case}) (i32.const 0) (i32.const {length}))))
                (core instance $i (instantiate $m (with "" (instance (export "m" (memory $bytes))
                    (export "fields" (func $fields)) (export "request" (func $request)) (export "set" (func $set))))))"#
            ))
            .success()
            .json()
        };
        assert_eq!([1024, 1025].map(refusals), [0, 1], "{setter}");
    }
}

#[test]
fn a_print_over_what_check_write_allows_traps() {
    let print = |length: u32| {
        go(&format!(
            r#"(import "wasi:io/error@0.2.0" (instance $errors (export "error" (type (sub resource)))))
            (alias export $errors "error" (type $error))
            (import "wasi:io/streams@0.2.0" (instance $streams
                (export "output-stream" (type $stream (sub resource)))
                (export "error" (type $cause (eq $error)))
                (type $cases (variant (case "last-operation-failed" (own $cause)) (case "closed")))
                (export "stream-error" (type $failure (eq $cases)))
                (export "[method]output-stream.write"
                    (func (param "self" (borrow $stream)) (param "contents" (list u8)) (result (result (error $failure)))))))
            (alias export $streams "output-stream" (type $stream))
            (import "wasi:cli/stdout@0.2.0" (instance $cli
                (export "output-stream" (type $out (eq $stream)))
                (export "get-stdout" (func (result (own $out))))))
            {MEMORY}
            (core func $stdout (canon lower (func $cli "get-stdout")))
            (core func $write (canon lower (func $streams "[method]output-stream.write") (memory $bytes)))
            (core module $m
                (import "" "stdout" (func $stdout (result i32)))
                (import "" "write" (func $write (param i32 i32 i32 i32)))
                (func (export "f") (result i32)
                    (call $write (call $stdout) (i32.const 0) (i32.const {length}) (i32.const 0)) i32.const 7))
            (core instance $i (instantiate $m (with "" (instance
                (export "stdout" (func $stdout)) (export "write" (func $write))))))"#
        ))
    };
    print(16 << 10).success();
    print(40 << 20)
        .exits(1)
        .reports("more at once than check-write allows");
}

#[test]
fn each_listing_of_a_folder_counts_as_an_open_file() {
    let body = format!(
        r#"(import "wasi:filesystem/types@0.2.0" (instance $types
            (export "descriptor" (type $descriptor (sub resource)))
            (export "directory-entry-stream" (type $listing (sub resource)))
            (type $codes (enum "access" "would-block" "already" "bad-descriptor" "busy" "deadlock" "quota" "exist"
                "file-too-large" "illegal-byte-sequence" "in-progress" "interrupted" "invalid" "io" "is-directory" "loop"
                "too-many-links" "message-size" "name-too-long" "no-device" "no-entry" "no-lock" "insufficient-memory"
                "insufficient-space" "not-directory" "not-empty" "not-recoverable" "unsupported" "no-tty" "no-such-device"
                "overflow" "not-permitted" "pipe" "read-only" "invalid-seek" "text-file-busy" "cross-device"))
            (export "error-code" (type $code (eq $codes)))
            (export "[method]descriptor.read-directory"
                (func (param "self" (borrow $descriptor)) (result (result (own $listing) (error $code)))))))
        (alias export $types "descriptor" (type $descriptor))
        (alias export $types "directory-entry-stream" (type $listing))
        (import "wasi:filesystem/preopens@0.2.0" (instance $preopens
            (export "descriptor" (type $folder (eq $descriptor)))
            (export "get-directories" (func (result (list (tuple (own $folder) string)))))))
        {MEMORY}
        (core module $heap (global $next (mut i32) (i32.const 0))
            (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                (global.set $next (i32.add (global.get $next) (i32.const 4096))) global.get $next))
        (core instance $heap (instantiate $heap))
        (core func $folders (canon lower (func $preopens "get-directories") (memory $bytes) (realloc (core func $heap "realloc"))))
        (core func $list (canon lower (func $types "[method]descriptor.read-directory") (memory $bytes)))
        (core func $close (canon resource.drop $listing))
        (core module $m
            (import "" "m" (memory 1))
            (import "" "folders" (func $folders (param i32)))
            (import "" "list" (func $list (param i32 i32)))
            (import "" "close" (func $close (param i32)))
            (func (export "f") (result i32) (local $folder i32) (local $held i32)
                (call $folders (i32.const 0))
                (local.set $folder (i32.load (i32.load (i32.const 0))))
                (call $list (local.get $folder) (i32.const 0))
                (call $close (i32.load (i32.const 4)))
                (loop $again
                    (call $list (local.get $folder) (i32.const 0))
                    (if (i32.eqz (i32.load8_u (i32.const 0)))
                        (then (local.set $held (i32.add (local.get $held) (i32.const 1))) (br $again))))
                local.get $held))
        (core instance $i (instantiate $m (with "" (instance (export "m" (memory $bytes))
            (export "folders" (func $folders)) (export "list" (func $list)) (export "close" (func $close))))))"#
    );
    let run = plugin(&body, "allow_fs = true").run(&["call", "go"]);
    assert_eq!(run.success().reports("at most 128 files open").json(), 128);
}

#[test]
fn a_tool_list_of_too_many_values_is_not_kept() {
    // `[,,,…`: it is counted before it is parsed.
    let body = r#"(core module $m (memory (export "m") 20)
            (data (i32.const 0) "\08\00\00\00\00\00\10\00[")
            (func (export "list") (result i32)
                (memory.fill (i32.const 9) (i32.const 44) (i32.const 0x100000)) i32.const 0)
            (func (export "run") (param i32 i32 i32 i32) (result i32) unreachable)
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) unreachable)
            (func (export "f") (result i32) i32.const 7))
        (core instance $i (instantiate $m))
        (alias core export $i "m" (core memory $bytes))
        (func (export "list-tools") (result string) (canon lift (core func $i "list") (memory $bytes)))
        (func (export "execute-tool") (param "name" string) (param "args-json" string) (result string)
            (canon lift (core func $i "run") (memory $bytes) (realloc (core func $i "realloc"))))"#;
    go(body)
        .exits(2)
        .reports("from list-tools: the JSON has more than 1000000 values");
}

#[test]
fn an_oversized_docs_section_is_ignored_with_a_warning() {
    let docs = " ".repeat(5 << 20);
    go(&format!(
        r#"(@custom "package-docs" "{docs}") {RETURNS_SEVEN}"#
    ))
    .success()
    .reports("package-docs section is ignored: it is over 4 MiB");
}

#[test]
fn a_trap_is_not_blamed_on_memory_that_an_earlier_call_was_refused() {
    let body = r#"(core module $m (memory 1) (global $called (mut i32) (i32.const 0))
            (func (export "f") (result i32)
                (if (global.get $called) (then unreachable))
                (global.set $called (i32.const 1))
                (memory.grow (i32.const 60000))))
        (core instance $i (instantiate $m))"#;
    let menshen = plugin(body, "");
    let builder = Host::builder().home(menshen.home()).cache_dir(cache_dir());
    let host = builder.build_blocking().unwrap();
    let plugin = host
        .load(Source::file(menshen.home().join("costly.wasm")))
        .unwrap();
    assert_eq!(
        plugin.call_tool("go", "{}").unwrap().content,
        u32::MAX.to_string()
    );
    let trap = plugin.call_tool("go", "{}").unwrap_err();
    assert!(trap.message().contains("unreachable"), "{trap}");
}
