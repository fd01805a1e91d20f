//! Which URLs a grant covers, and which addresses are public.

use menshen_policy::{FrontEnd, is_private_host, is_public};

use crate::support::{capability, entry, get, granted, http, try_entry};

#[test]
fn every_case_of_the_host_table_holds() {
    let cases = Vec::from_iter(include_str!("hosts.tsv").lines().skip(1));
    assert_eq!(cases.len(), 40);
    for case in cases {
        let [syntax, grant, url, verdict, _why] = case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not five columns: {case}");
        };
        let key = if syntax == "capability" {
            "grants"
        } else {
            "allow_network = true\nurl_allowlist"
        };
        let found = match try_entry(&format!("{key} = ['{grant}']")) {
            Err(_) => "load error",
            Ok(grants) if http("GET", url).is_some_and(|need| grants.decide(&need).is_some()) => {
                "allow"
            }
            Ok(_) => "deny",
        };
        assert_eq!(found, verdict, "{case}");
    }
}

#[test]
fn an_allowlist_covers_get_only() {
    let grants = entry("allow_network = true\nurl_allowlist = ['a.test', '*']");
    assert!(grants.decide(&get("https://a.test/")).is_some());
    assert!(
        grants
            .decide(&http("POST", "https://a.test/").unwrap())
            .is_none()
    );
}

#[test]
fn an_allowlist_grants_nothing_without_allow_network() {
    let grants = entry("url_allowlist = ['a.test']");
    assert!(grants.decide(&get("https://a.test/")).is_none());
    assert_eq!(
        grants.warnings(),
        ["url_allowlist has no effect without allow_network = true"]
    );
}

#[test]
fn block_private_network_spares_only_the_addresses_that_are_named() {
    let grants = entry(
        "allow_network = true\nblock_private_network = true\nurl_allowlist = ['*', '10.0.0.5', 'localhost']",
    );
    let allows = |url| grants.decide(&get(url)).is_some();
    assert!(
        allows("http://a.test/") && allows("http://10.0.0.5/") && allows("http://localhost:8/")
    );
    for url in [
        "http://10.0.0.6/",
        "http://127.1/",
        "http://0x7f000001/",
        "http://2130706433/",
        "http://[::1]/",
    ] {
        assert!(!allows(url), "{url}");
    }
    assert!(
        grants
            .decide(&get("http://a.test/").flag("allow_private"))
            .is_none()
    );
}

#[test]
fn ports_and_methods_narrow_a_grant() {
    let grants = granted(
        FrontEnd::Code,
        &["network:host(host=a.test, port=8443, methods=get|Post)"],
    );
    let allows = |method, url| grants.decide(&http(method, url).unwrap()).is_some();
    assert!(allows("GET", "https://a.test:8443/") && allows("POST", "http://a.test:8443/"));
    assert!(!allows("PUT", "https://a.test:8443/") && !allows("GET", "https://a.test/"));
}

#[test]
fn a_url_that_no_pattern_spells_has_no_need() {
    for url in [
        "http://*.a.test/",
        "http://*/",
        "http://a..test/",
        "http://a.test:0/",
        "ws://a.test/",
        "data:,x",
    ] {
        assert_eq!(http("GET", url), None, "{url}");
    }
}

#[test]
fn a_dropped_port_or_path_is_said_and_a_plain_url_is_not() {
    let notes = |listed| {
        entry(&format!(
            "allow_network = true\nurl_allowlist = ['{listed}']"
        ))
        .warnings()
    };
    for listed in [
        "a.test:8899",
        "https://a.test/v1",
        "https://a.test:443",
        "a.test/?key=1",
        "[::1]:80",
    ] {
        assert!(
            notes(listed).concat().contains("on any port and path"),
            "{listed}"
        );
    }
    for listed in ["a.test/", "http://[::1]/"] {
        assert_eq!(notes(listed), [""; 0], "{listed}");
    }
    for listed in ["https://A.test/", "https://*.a.test"] {
        assert!(notes(listed).concat().contains("scheme=https"), "{listed}");
    }
}

#[test]
fn an_entry_that_would_be_read_as_another_host_is_an_error() {
    for listed in [
        "a.test@evil.test",
        ":pw@a.test",
        "ftp://a.test",
        "a.test/*",
        "https://*",
        "*.10.0.0.1",
        "*.",
        ".a.test",
    ] {
        let error = try_entry(&format!("url_allowlist = ['{listed}']")).unwrap_err();
        assert!(
            error.starts_with("config.toml:3:18: url_allowlist: "),
            "{listed}: {error}"
        );
    }
}

#[test]
fn reserved_ranges_are_not_public_and_their_neighbours_are() {
    let private = "0.1.2.3 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.2 169.254.1.1 172.16.0.0 172.31.255.255 \
        192.0.0.8 192.0.2.1 192.88.99.1 192.168.1.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 \
        :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::192.168.0.1 64:ff9b:1::1 2002:c0a8:101::1 2002:c000:201:: 2001::1 \
        2001:db8::1 3fff::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.0.1.1 \
        198.18.0.1 198.19.255.255 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::1 2001:200::1 2600::1";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[test]
fn localhost_and_its_subdomains_are_private_by_name() {
    let is_private = |url: &str| is_private_host(&url.parse().unwrap());
    assert!(
        is_private("http://LOCALHOST./")
            && is_private("http://a.localhost/")
            && is_private("http://[fe80::1]/")
    );
    assert!(
        !is_private("http://localhost.test/")
            && !is_private("http://notlocalhost/")
            && !is_private("http://[2600::1]/")
    );
}

#[test]
fn a_star_with_a_scheme_is_told_to_stand_alone() {
    let error = try_entry("url_allowlist = ['https://*']").unwrap_err();
    assert!(error.contains("write `*` alone"), "{error}");
}

#[test]
fn another_grant_that_stands_in_for_the_network_reaches_no_private_address() {
    let grants = granted(FrontEnd::Code, &["context:set"]);
    let allows = |url| grants.decide(&get(url).or("context:set")).is_some();
    assert!(allows("http://a.test/") && !allows("http://10.0.0.1/"));
}

#[test]
fn loopback_is_localhost_itself_and_its_addresses() {
    let is_loopback = |host| menshen_policy::is_loopback(&url::Host::parse(host).unwrap());
    let hosts = ["LOCALHOST", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]"];
    assert_eq!(hosts.map(is_loopback), [true; 4]);
    let hosts = ["a.localhost", "10.0.0.1", "[fe80::1]"];
    assert_eq!(hosts.map(is_loopback), [false; 3]);
}

#[test]
fn a_tunnel_takes_a_grant_that_names_no_method() {
    let tunnel = http("CONNECT", "https://a.test/").unwrap();
    assert!(capability("network:host=a.test").allows(&tunnel));
    assert!(!capability("network:host(host=a.test, methods=GET)").allows(&tunnel));
}
