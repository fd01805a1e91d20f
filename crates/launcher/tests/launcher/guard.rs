//! The edges of the argument guard: its limits, its types of value and its reasons.

use menshen_launcher::args::List::{Game, Jvm};
use menshen_launcher::args::{Arguments, Extras, Plan, Rule, Taken};

use crate::arguments::{PLUGIN, alone, appended, plan};

fn dropped(plan: &Plan) -> Vec<&str> {
    plan.dropped().iter().map(|it| it.text.as_str()).collect()
}

/// A property of the plugin's own, of exactly this length.
fn property_of(bytes: usize) -> String {
    format!("{:x<bytes$}", format!("-Dplugin.{PLUGIN}.a="))
}

#[test]
fn the_512th_append_is_the_last_and_the_rest_are_reported_once() {
    let mut arguments = appended(PLUGIN, Game, &["--fullscreen"; 511]);
    for text in ["--width=1", "--height=2", "--disableChat", "--width=3"] {
        arguments.append(Game, text);
    }
    let plan = alone(arguments);
    assert_eq!(plan.words(Game), ["--fullscreen", "--width", "1"]);
    assert_eq!(dropped(&plan), ["--height=2"]);
}

#[test]
fn an_argument_may_have_1024_bytes_and_a_plugin_8192() {
    let (longest, too_long) = (property_of(1024), property_of(1025));
    let texts = [
        &[too_long.as_str()][..],
        &[&longest; 8].map(String::as_str),
        &["-Xmx1G"],
    ];
    let plan = plan(Jvm, &texts.concat());
    assert_eq!(plan.words(Jvm), [&longest; 8]);
    assert_eq!(
        dropped(&plan),
        [&format!("{}…", &too_long[..200]), "-Xmx1G"]
    );
}

#[test]
fn a_value_of_its_type_is_kept_as_written() {
    for text in [
        "-Duser.timezone=America/Port-au-Prince",
        "-Duser.timezone=GMT+08:00",
        "-Dplugin.com.example.hello.a_b-c.d=e f",
    ] {
        assert_eq!(plan(Jvm, &[text]).words(Jvm), [text]);
    }
}

#[test]
fn a_refusal_says_what_was_wrong() {
    let long_word = format!("-Duser.language={}", "a".repeat(65));
    for (list, text, why) in [
        (Jvm, "-Xmx4 GB", "must be a size such as 512m or 4g"),
        (Jvm, "-Duser.language=", "must be a short name"),
        (Jvm, "-Duser.language=a b", "must be a short name"),
        (Jvm, &long_word, "must be a short name"),
        (Jvm, "-Duser.timezone=/etc/a", "must be a short name"),
        (Jvm, "-Dplugin.com.example.hello.=a", "allow_jvm_args"),
        (Jvm, "-Dplugin.com.example.hello.a/b=c", "allow_jvm_args"),
        (Jvm, "-Dplugin.com.example.hello.a=\t", "control character"),
        (Jvm, "-u", "allow_jvm_args"),
        (Game, "--server a;b.test", "must be a host name"),
        (Game, "--server %2da.test", "must be a host name"),
        (Game, "-Da=b", "use appendJvm"),
    ] {
        let said = String::from_iter(
            plan(list, &[text])
                .dropped()
                .iter()
                .map(|it| it.to_string()),
        );
        let start = format!("{PLUGIN}: dropped {text:?}: not allowed: ");
        assert!(said.starts_with(&start) && said.contains(why), "{said}");
    }
}

#[test]
fn quotes_and_unusual_spaces_are_refused_only_on_windows() {
    for (value, is_odd) in [("a\"b", true), ("a\u{3000}b", true), ("a b", false)] {
        let plan = plan(Game, &["--quickPlaySingleplayer", value]);
        assert_eq!(plan.words(Game).is_empty(), is_odd && cfg!(windows));
    }
}

#[test]
fn only_a_refused_option_without_a_value_takes_the_next_word_with_it() {
    for (texts, expected) in [
        (["--demo", "a"], &["--demo a"][..]),
        (["--demo=1", "a"], &["--demo=1", "a"]),
        (["b", "a"], &["b", "a"]),
        (["--fullscreen", "a"], &["a"]),
    ] {
        assert_eq!(dropped(&plan(Game, &texts)), expected);
    }

    let mut arguments = Arguments::new(PLUGIN, Extras::default());
    arguments.append(Game, "--width");
    arguments.append(Jvm, "-cp");
    arguments.append(Game, "800");
    let plan = alone(arguments);
    assert_eq!(plan.words(Game), ["--width", "800"]);
    assert_eq!(dropped(&plan), ["-cp"]);
}

#[test]
fn a_property_is_removed_only_by_its_exact_name() {
    let names = ["a", "A"].map(|name| format!("-Dplugin.{PLUGIN}.{name}"));
    let mut arguments = appended(PLUGIN, Jvm, &[&names[0], &names[1]]);
    assert!(arguments.remove_key(&names[1]));
    assert_eq!(alone(arguments).words(Jvm), [format!("{}=", names[0])]);
}

#[test]
fn a_failed_hook_adds_nothing() {
    let mut arguments = appended(PLUGIN, Jvm, &["-Xmx4G"]);
    arguments.abandon();
    let plan = alone(arguments);
    assert_eq!(plan.words(Jvm), [""; 0]);
    assert_eq!(plan.dropped()[0].rule, Rule::HookFailed);
}

#[test]
fn an_identity_option_that_has_its_value_leaves_room_for_additions() {
    let arguments = appended(PLUGIN, Game, &["--fullscreen"]);
    let plan = Plan::merge([arguments], &Taken::by(["--username=Alex"]));
    assert_eq!(plan.words(Game), ["--fullscreen"]);
}

#[test]
fn a_malformed_pattern_allows_nothing() {
    for (list, pattern) in [
        (Jvm, "-D*.a"),
        (Jvm, "Main"),
        (Jvm, "-jar"),
        (Game, "--1st"),
        (Game, "--no spaces"),
    ] {
        let refusal = Extras::default().allow(list, pattern);
        assert!(matches!(refusal, Err(Rule::NotAllowed(_))), "{pattern}");
    }
}

#[test]
fn no_pattern_lets_a_plugin_name_the_program() {
    let mut extras = Extras::default();
    for pattern in ["-j*", "--m*"] {
        extras.allow(Jvm, pattern).unwrap();
    }
    let mut arguments = Arguments::new(PLUGIN, extras);
    for text in ["-jar", "--module=a/Main", "--module-path", "--more"] {
        arguments.append(Jvm, text);
    }
    assert_eq!(alone(arguments).words(Jvm), ["--more"]);
}

#[test]
fn only_a_property_that_nothing_else_reads_can_be_allowed_by_name() {
    let of_length = |bytes: usize| format!("{:x<bytes$}", "hello.");
    let is_allowed = |name: &str| Extras::default().allow_property(name).is_ok();
    for name in [" hello.enabled ", "a1.b_c-d.2", &of_length(100)] {
        assert!(is_allowed(name), "{name}");
    }
    let others = "hello hello. hello..a 1a.b hello.a=b hello.é Java.home log4j2.a plugin.a.b";
    for name in others.split(' ').chain([of_length(101).as_str()]) {
        assert!(!is_allowed(name), "{name}");
    }
}

#[test]
fn a_property_that_is_allowed_by_name_takes_only_a_word_or_a_number() {
    let is_kept = |setting: &str| {
        let mut extras = Extras::default();
        extras.allow_property("hello.mode").unwrap();
        let mut arguments = Arguments::new(PLUGIN, extras);
        arguments.append(Jvm, &format!("-Dhello.{setting}"));
        !alone(arguments).words(Jvm).is_empty()
    };
    let of_length = |bytes| format!("mode={}", "a".repeat(bytes));
    for setting in ["mode", "mode=very_fast2", "mode=1.5", &of_length(64)] {
        assert!(is_kept(setting), "{setting}");
    }
    let others = "other=1 mode=a.Main mode=a/b mode=10.0.0.1 mode=1.5e3 mode=-1";
    for setting in others.split(' ').chain([of_length(65).as_str()]) {
        assert!(!is_kept(setting), "{setting}");
    }
}
