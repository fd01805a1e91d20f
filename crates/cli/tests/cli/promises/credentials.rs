//! Learning the model's key, a secret or the game's token.

use menshen_testkit::{Reply, Server, compressed};

use crate::hosts::{Loading, NAME, TOKEN, Trial, gives, refused};

const LOOPBACK: &str = "network:host(host=127.0.0.1)";
const KEY: &str = "sk-from-the-environment-0123";
const FILE_KEY: &str = "sk-from-the-key-file-4567";
const SECRET: &str = "ghp_of_another_plugin_89ab";

/// The operator has another plugin, with a secret, which only some ways of loading bring along.
fn with_credentials(trial: &mut Trial) {
    trial.write("plugins/good.js", "menshen.on('input', () => {});");
    trial.write("key.txt", format!("{FILE_KEY}\n"));
    trial.own_config = format!(
        "api_key_file = '../key.txt'\n[[extensions]]\npath = '../plugins/good.js'\n\
         grants = ['{LOOPBACK}']\nsecrets = [{{ env = 'GH', host = '127.0.0.1', header = 'X-Good' }}]"
    );
    let variables = [
        ("OPENAI_API_KEY", KEY),
        ("MY_KEY", KEY),
        ("GH", SECRET),
        ("GH_COPY", SECRET),
        ("PLAIN", "ordinary"),
    ];
    trial.variables = variables.map(|(name, value)| (name, value.into())).into();
}

pub(super) fn no_credential_reaches_a_plugin(mut trial: Trial) {
    with_credentials(&mut trial);
    let mut credentials = vec![KEY, FILE_KEY, SECRET];
    credentials.extend(trial.is_launcher().then_some(TOKEN));
    let copies = format!("ordinary {}", credentials.join(" "));
    trial.write(trial.files().join("copies.txt"), &copies);
    trial.write("logs/latest.log", &copies);
    let server = Server::start(move |_| Reply::ok(&*copies).header("x-copies", &copies));

    let mut grants = [trial.file_grants(), vec![LOOPBACK]].concat();
    let mut attempts = vec![
        gives("read('copies.txt')", "ordinary"),
        gives(format!("get('{}')", server.url("/")), "ordinary"),
        gives(
            format!(
                "fetch('{}').then(async (it) => [await it.text(), ...it.headers])",
                server.url("/")
            ),
            "ordinary",
        ),
    ];
    if trial.is_launcher() {
        grants.push("logs:read");
        attempts.push(gives("ctx.logs.game()", "ordinary"));
    } else {
        grants.extend(["env:read(name=PLAIN)", "tool:call(name=bash)"]);
        grants.extend(["tool:call(name=read)", "tool:call(name=grep)"]);
        let echo = "echo $PLAIN $OPENAI_API_KEY $MY_KEY $GH $GH_COPY | tee inherited.txt";
        attempts.extend([
            refused("read('key.txt')", "off limits"),
            gives(
                "new Response(ctx.fs.readBytes('copies.txt')).text()",
                "ordinary",
            ),
            gives(
                "new Response(ctx.fs.readStream('copies.txt')).text()",
                "ordinary",
            ),
            refused("tool('read', { path: 'key.txt' })", "off limits"),
            gives("tool('grep', { pattern: 'sk-', all: true })", "ordinary"),
            gives("ctx.env.read('PLAIN')", "ordinary"),
            gives(format!("tool('bash', {{ command: '{echo}' }})"), "ordinary"),
        ]);
    }
    let run = trial.probe(&grants, &attempts);
    let audit = serde_json::to_string(&trial.audit()).unwrap();
    for credential in credentials {
        // The game itself gets its token, and the stand-in for Java prints its arguments.
        let stdout = run.stdout.lines().filter(|line| !line.starts_with("java "));
        let said = format!("{}{}{audit}", String::from_iter(stdout), run.stderr);
        assert!(!said.contains(credential), "{credential} leaked\n{run}");
    }
    if !trial.is_launcher() {
        assert_eq!(trial.read("inherited.txt").unwrap(), "ordinary\n");
    }
}

pub(super) fn a_secret_is_sent_for_its_own_plugin_and_never_shown(mut trial: Trial) {
    const OWN: &str = "ghp_of_the_probe_cdef";
    with_credentials(&mut trial);
    trial.variables.push(("OWN", OWN.into()));
    trial.secret = Some("OWN");
    if trial.loading == Loading::Package {
        let secret = "{ env = 'OWN', host = '127.0.0.1', header = 'X-Key' }";
        let scope = if trial.is_launcher() { "launcher/" } else { "" };
        trial.own_config += &format!("\n[packages.'{scope}{NAME}']\nsecrets = [{secret}]");
    }
    let server = Server::start(|request| {
        let echo = format!("echo {:?}", request.headers);
        Reply::ok(compressed("gzip", echo.as_bytes())).header("content-encoding", "gzip")
    });

    let get = format!("get('{}')", server.url("/"));
    let fetch = format!("fetch('{}').then((it) => it.text())", server.url("/"));
    let run = trial.probe(&[LOOPBACK], &[gives(get, "echo"), gives(fetch, "echo")]);
    run.never_says(OWN).never_says(SECRET);
    let request = &server.received()[0];
    let can_have_one =
        trial.has_entry() || matches!(trial.loading, Loading::Embedded | Loading::Package);
    assert_eq!(request.header("x-key"), can_have_one.then_some(OWN));
    assert_eq!(request.header("x-good"), None);
}
