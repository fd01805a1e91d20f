//! Bindings for an app's own operations.

use menshen::bindings::{Bindings, BindingsError, Language};
use menshen::{Catalog, Field, Host, Request, Risk, Signature, Spec, Type, effects};
use menshen_testkit::Sandbox;

const LANGUAGES: [Language; 4] = [
    Language::TypeScript,
    Language::Python,
    Language::Rust,
    Language::Markdown,
];

fn bindings(operations: Vec<(&'static str, Option<Signature>)>) -> Result<Bindings, BindingsError> {
    let (sandbox, spec) = (Sandbox::new(), Spec::new("notes:read", Risk::Low, "Read"));
    let mut host = Host::with_catalog(Catalog::new()).home(sandbox.home());
    for (name, signature) in operations {
        let operation = effects::from_fn(name, &spec, |it, (): ()| Ok(Request::new(it, ())), Ok);
        host = host.register(
            signature
                .into_iter()
                .fold(operation, |it, own| it.with_signature(own)),
        );
    }
    Bindings::new(&host.build().unwrap())
}

fn note(field: &str) -> Type {
    Type::record("Note", "One note.", [Field::new(field, Type::String, "")])
}

#[test]
fn an_apps_operation_appears_in_every_language_with_or_without_a_signature() {
    let find = Signature::new("Finds notes.").param("in", Type::String);
    let find = find
        .optional("maxCount", Type::Unsigned)
        .returns(note("title").list());
    let bindings = bindings(vec![("notes.findAll", Some(find)), ("notes.raw", None)]).unwrap();
    let expected = [
        [
            "findAll(in_: string, maxCount?: number | null): Note[];",
            "raw(...args: unknown[]): any;",
        ],
        [
            "def find_all(in_: str, max_count: int | None = None) -> list[Note]:",
            "def raw(*args: typing.Any)",
        ],
        [
            "fn find_all(in_: &str, max_count: Option<u64>) -> Result<Vec<Note>,",
            "fn raw(args: &[Value])",
        ],
        [
            "| `notes.findAll(in: string, maxCount?: integer)` | `[Note]` | `notes:read` |",
            "`notes.raw(",
        ],
    ];
    for (language, lines) in LANGUAGES.into_iter().zip(expected) {
        let text = bindings.generate(language);
        assert!(lines.iter().all(|line| text.contains(line)), "{text}");
    }
}

#[test]
fn a_description_cannot_end_its_comment() {
    let doc = Signature::new("a */ b \"\"\" c\nescaped() | <d>");
    let bindings = bindings(vec![("notes.list", Some(doc))]).unwrap();
    for (language, ending) in LANGUAGES
        .into_iter()
        .zip(["a */", "b \"\"\"", "c\n", "() | <"])
    {
        let text = bindings.generate(language);
        assert!(
            text.contains("escaped()") && !text.contains(ending),
            "{text}"
        );
    }
}

#[test]
fn two_types_of_one_name_are_an_error_that_names_the_operation() {
    let returning = |field| Some(Signature::new("").returns(note(field)));
    let error = bindings(vec![("a.one", returning("x")), ("a.two", returning("y"))]).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`a.two`: another type is already named `Note`")
    );
}
