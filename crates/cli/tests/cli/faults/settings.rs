//! No setting silently does nothing, or more than it says.

use menshen_testkit::{Reply, Run, Server};

use crate::hosts::{Cell, Host, Loading, Trial, cells, fails, for_each, gives, refused};
use crate::support::Menshen;

#[test]
fn an_https_url_in_the_allowlist_still_allows_http_and_warns_with_the_grant_to_write() {
    for_each(Host::OF_TOOLS, |host| {
        let server = Server::start(|_| Reply::ok("served"));
        let get = format!("get('{}')", server.url("/"));
        let mut trial = Trial::new(Cell(host, Loading::OwnConfig));
        trial.entry_keys = "allow_network = true\nurl_allowlist = ['https://127.0.0.1']".into();
        let run = trial.probe(&[], &[gives(&get, "served")]);

        let start = run.stderr.find("network:host(");
        assert!(start.is_some(), "{run}");
        let grant = run.stderr[start.unwrap()..].split_inclusive(')').next();
        trial.entry_keys.clear();
        // The server speaks no TLS, so this fails only once the gate has let it pass.
        let secure = fails(get.replace("http:", "https:"), &["failed"], "");
        trial.probe(&[grant.unwrap()], &[refused(get, ""), secure]);
    });
}

#[test]
fn check_gives_the_grant_for_an_https_url_and_has_no_remark_on_a_bare_host() {
    let check = |url| {
        let keys = format!("allow_network = true\nurl_allowlist = ['{url}']");
        Menshen::with_probe(&keys).run(&["check"]).success()
    };
    check("https://a.test")
        .reports("network:host(host=a.test, subdomains")
        .reports("scheme=https");
    check("a.test").never_says("scheme=");
}

#[test]
fn a_nanopi_config_in_the_project_is_not_used_and_a_message_says_how_to_use_it() {
    for_each(Host::OF_TOOLS, |host| {
        let mut trial = Trial::new(Cell(host, Loading::OwnConfig));
        let attempts = [gives("6 * 7", "42")];
        trial.probe(&[], &attempts).never_says(".nanopi");
        let hook = "[[hooks.tool_execution_start]]\ncommand = 'touch hooked'";
        trial.write(".nanopi/config.toml", hook);
        let run = trial.expect(&attempts);
        run.reports(".nanopi/config.toml").reports(".menshen");
        assert_eq!(trial.read("hooked"), None);
    });
}

#[test]
fn a_workspace_that_is_the_root_or_the_home_folder_is_warned_of() {
    let loadings = [Loading::OwnConfig, Loading::PluginFlag, Loading::Package];
    for_each(cells(&Host::OF_TOOLS, &loadings), |cell| {
        let mut trial = Trial::new(cell);
        let attempts = [gives("6 * 7", "42")];
        let run = trial.probe(&["fs:read"], &attempts);
        run.never_says("--workspace");
        for folder in ["/".into(), trial.path("..")] {
            trial.start_in = Some(folder);
            trial.expect(&attempts).reports("--workspace");
        }
    });
}

/// Two projects as `menshen new` makes them, each with the store and with this key in its entry.
fn two_mains(keys: [&str; 2]) -> Menshen {
    let menshen = Menshen::new();
    let entry = |(tool, key)| {
        let run =
            format!("(_, ctx) => {{ ctx.storage.set('{tool}', ''); return ctx.storage.keys(); }}");
        let code = format!("menshen.tool({{ name: '{tool}', run: {run} }});");
        menshen.write(format!("../home/{tool}/main.js"), code);
        format!("[[extensions]]\npath = '{tool}/main.js'\nallow_store = true\n{key}\n")
    };
    menshen.configure(&[("one", keys[0]), ("two", keys[1])].map(entry).concat());
    menshen
}

fn check(keys: [&str; 2]) -> Run {
    two_mains(keys).run(&["check"])
}

#[test]
fn two_entries_with_one_file_name_load_under_their_own_names() {
    check(["", ""]).exits(2).reports("`name`");
    let menshen = two_mains(["name = 'first'", "name = 'second'"]);
    for (tool, name) in [("one", "first"), ("two", "second")] {
        let keys = menshen.run(&["call", tool]).success().json();
        assert_eq!(keys, serde_json::json!([tool]));
        let store = menshen.read(format!("../home/extensions/{name}/store.json"));
        assert!(store.contains(tool), "{store}");
        let audit = menshen.run(&["audit", "--plugin", name]);
        audit.prints(&format!("storage.set {tool}"));
        let entry = menshen.run(&["suggest", name]).success();
        entry.prints(&format!("name = \"{name}\""));
    }
}

#[test]
fn an_entrys_name_cannot_lead_to_another_folder_or_another_plugins_store() {
    for_each(
        [
            "",
            ".",
            "..",
            "../x",
            "a/b",
            r"a\\b",
            r"a\nb",
            r"\u001b[2K",
            "MAIN",
        ],
        |name| {
            drop(
                check([&format!("name = \"{name}\""), ""])
                    .exits(2)
                    .reports("name"),
            )
        },
    );
}

#[test]
fn one_name_for_a_folder_of_plugins_is_a_mistake() {
    let menshen = Menshen::new();
    for file in ["a", "b"] {
        menshen.write(
            format!("../home/all/{file}.js"),
            "menshen.on('input', () => {});",
        );
    }
    menshen.configure("[[extensions]]\npath = 'all'\nname = 'both'");
    menshen.run(&["check"]).exits(2).reports("folder");
}
