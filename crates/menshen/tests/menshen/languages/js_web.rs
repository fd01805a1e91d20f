//! The web's globals that libraries expect. Each value is the one that a browser gives.

use serde_json::Value;

use super::{App, tool, works};

const HELPERS: &str = "const { subtle } = crypto, utf8 = (text) => new TextEncoder().encode(text), \
    hex = (bytes) => new Uint8Array(bytes).toHex(), \
    through = (input, stream) => new Blob([input]).stream().pipeThrough(stream), \
    name = (promise) => promise.then(() => 'worked', (error) => error.name);";

async fn check(cases: &[(&str, &str)]) {
    let app = App::new();
    for (body, expected) in cases {
        assert_eq!(
            app.eval(&format!("{HELPERS} {body}"), &[]).await,
            *expected,
            "{body}"
        );
    }
}

#[tokio::test]
async fn clones_events_blobs_and_encodings_work() {
    check(&[
        ("const a = { when: new Date(5), map: new Map([[1, new Set([2])]]), bytes: Uint8Array.of(3) }; a.self = a; \
          const b = structuredClone(a); return [b !== a, b.self === b, +b.when, [...b.map.get(1)], b.bytes[0]]", "[true,true,5,[2],3]"),
        ("return name((async () => structuredClone(() => {}))())", "DataCloneError"),
        ("const target = new EventTarget(), seen = []; target.addEventListener('a', (it) => seen.push(it.detail), { once: true }); \
          [1, 2].forEach((detail) => target.dispatchEvent(new CustomEvent('a', { detail }))); return seen", "[1]"),
        ("const signal = AbortSignal.any([AbortSignal.timeout(1)]); await new Promise((it) => signal.onabort = it); return signal.reason.name", "TimeoutError"),
        ("return new Blob(['门', new Blob(['ab']), Uint8Array.of(99)]).slice(3, -1).text()", "ab"),
        ("return new TextDecoder('shift_jis').decode(Uint8Array.of(0x96, 0xe5))", "門"),
        ("const decoder = new TextDecoder('utf-16le'); return decoder.decode(Uint8Array.of(0xe8), { stream: true }) + decoder.decode(Uint8Array.of(0x95))", "门"),
        ("return Array.fromAsync(through('门', new TextDecoderStream()))", r#"["门"]"#),
        ("class Blob {}; return (await new Response('a').blob()).size", "1"),
    ])
    .await;
}

#[tokio::test]
async fn compression_round_trips_and_refuses_what_is_cut_short() {
    for format in ["gzip", "deflate", "deflate-raw"] {
        let packed = format!(
            "const packed = await new Response(through('ab'.repeat(5000), new CompressionStream('{format}'))).bytes(), \
             unpack = (bytes) => new Response(through(bytes, new DecompressionStream('{format}'))).text();"
        );
        check(&[
            (
                &format!("{packed} return [packed.length < 200, (await unpack(packed)).length]"),
                "[true,10000]",
            ),
            (
                &format!("{packed} return name(unpack(packed.slice(0, -3)))"),
                "TypeError",
            ),
        ])
        .await;
    }
}

#[tokio::test]
async fn digests_and_signatures_give_the_published_values() {
    check(&[
        // FIPS 180-4.
        ("return hex(await subtle.digest('sha-1', utf8('abc')))", "a9993e364706816aba3e25717850c26c9cd0d89d"),
        ("return hex(await subtle.digest('SHA-256', new Blob(['abc']).stream())).slice(0, 16)", "ba7816bf8f01cfea"),
        // RFC 4231, case 2.
        ("const key = await subtle.importKey('raw', utf8('Jefe'), { name: 'HMAC', hash: 'SHA-512' }, false, ['sign']); \
          return hex(await subtle.sign('HMAC', key, utf8('what do ya want for nothing?'))).slice(0, 16)", "164b7a7bfcf819e2"),
        // RFC 8032, test 1.
        ("const der = Uint8Array.fromHex('302e020100300506032b657004220420' + '9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60'); \
          const key = await subtle.importKey('pkcs8', der, 'Ed25519', false, ['sign']); \
          return [hex(await subtle.sign('Ed25519', key, utf8(''))).slice(0, 16), await name(subtle.exportKey('jwk', key))]",
         r#"["e5564300c360ac72","InvalidAccessError"]"#),
        ("return name(subtle.digest('MD5', utf8('')))", "NotSupportedError"),
    ])
    .await;
}

#[tokio::test]
async fn each_signature_verifies_through_an_exported_key_and_only_for_its_data() {
    let rsa = "modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: 'SHA-256'";
    for algorithm in [
        format!("name: 'RSASSA-PKCS1-v1_5', {rsa}"),
        format!("name: 'RSA-PSS', saltLength: 32, {rsa}"),
        "name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256'".to_owned(),
        "name: 'ECDSA', namedCurve: 'P-384', hash: 'SHA-384'".to_owned(),
        "name: 'ECDSA', namedCurve: 'P-521', hash: 'SHA-512'".to_owned(),
        "name: 'Ed25519'".to_owned(),
    ] {
        let body = format!(
            "const how = {{ {algorithm} }}, pair = await subtle.generateKey(how, true, ['sign', 'verify']); \
             const via = async (key, format) => subtle.importKey(format, await subtle.exportKey(format, key), how, true, key.usages); \
             const signature = await subtle.sign(how, await via(await via(pair.privateKey, 'jwk'), 'pkcs8'), utf8('a')); \
             const key = await via(await via(pair.publicKey, 'jwk'), 'spki'); \
             return Promise.all(['a', 'b'].map((it) => subtle.verify(how, key, signature, utf8(it))))"
        );
        check(&[(&body, "[true,false]")]).await;
    }
}

#[tokio::test]
async fn time_is_utc_unless_the_operator_names_a_zone() {
    let app = App::new();
    let body = "const noon = new Date('2024-07-01T12:00Z'); return [noon.getHours(), Intl.DateTimeFormat().resolvedOptions().timeZone, \
        new Intl.DateTimeFormat('de', { timeZone: 'Asia/Tokyo', dateStyle: 'medium', timeStyle: 'short' }).format(noon)]";
    assert_eq!(
        app.eval(body, &[]).await,
        r#"[12,"UTC","Jul 1, 2024, 9:00 PM"]"#
    );
    let plugin = app.load(tool(body).time_zone("Europe/Oslo"), &[]).await;
    assert!(
        works(&plugin, "t", Value::Null)
            .await
            .starts_with(r#"[14,"Europe/Oslo""#)
    );
    let error = app
        .host
        .load(tool(body).time_zone("Europe/Olso"))
        .await
        .unwrap_err();
    assert!(
        error
            .message()
            .contains("there is no time_zone `Europe/Olso`"),
        "{error}"
    );
}

#[tokio::test]
async fn local_times_are_right_around_a_change_of_the_clocks() {
    let app = App::new();
    let body = "return [new Date(2024, 2, 10, 5), new Date('2024-03-10T04:00'), new Date(2024, 2, 10, 2, 30), \
        new Date(2024, 10, 3, 1, 30), new Date(new Date(2024, 10, 3).setHours(5)), new Date(Date.parse('2024-11-03T05:00Z'))] \
        .map((it) => it instanceof Date && it.toISOString().slice(11, 16)).join(' ')";
    let source = tool(body).time_zone("America/New_York");
    let plugin = app.load(source, &[]).await;
    let times = works(&plugin, "t", Value::Null).await;
    assert_eq!(times, "09:00 08:00 07:30 05:30 10:00 05:00");
}

#[tokio::test]
async fn intl_formats_and_sorts_as_in_american_english() {
    check(&[
        ("return new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' }).format(-1234.5)", "-$1,234.50"),
        ("return [[1e21], [12345678901234567890n], [1.255, { style: 'currency', currency: 'usd' }], [0.145, { style: 'percent' }], \
          [1234, { style: 'currency', currency: 'JPY' }], [0], [0.0004], [0.0999], [-Infinity], [1234, { notation: 'compact' }], \
          [999999, { notation: 'compact' }], [1234.5, { maximumSignificantDigits: 2, signDisplay: 'always' }]] \
          .map(([number, options]) => new Intl.NumberFormat('en', options).format(number)).join(' ')",
         "1,000,000,000,000,000,000,000 12,345,678,901,234,567,890 $1.26 15% ¥1,234 0 0 0.1 -∞ 1.2K 1M +1,200"),
        ("return [new Date(0).toLocaleString('en-US', { timeZone: 'Asia/Tokyo' }), (5).toLocaleString('en', { minimumFractionDigits: 1 }), \
          'a10'.localeCompare('a9', 'en', { numeric: true }), 'a'.localeCompare('b')].join('|')", "1/1/1970, 9:00:00 AM|5.0|1|-1"),
        ("return [...new Intl.Segmenter('en', { granularity: 'word' }).segment(`It's 3.5, ok`)].filter((it) => it.isWordLike).map((it) => it.segment).join('|')", "It's|3.5|ok"),
        ("const { readable, writable } = new CompressionStream('gzip'), writer = writable.getWriter(); await writer.write(utf8('a')); await writer.close(); \
          return new Response(readable.pipeThrough(new DecompressionStream('gzip'))).text()", "a"),
        ("return ['b10', 'B2', 'é', 'b2', 'f'].sort(new Intl.Collator('en', { numeric: true }).compare)", r#"["b2","B2","b10","é","f"]"#),
        ("return [...new Intl.Segmenter().segment('a🇳🇴👍🏽')].length", "3"),
    ])
    .await;
}

#[tokio::test]
async fn an_anchored_regex_means_what_it_did() {
    check(&[
        (r"return [/^a|b/, /(^a)?b/, /^a|^b/, /(?:^a|b)/, /^b/m, /[^a]/, /(^a|c)*b/, /^[(]|b/, /^\(|b/, /(?!^)b/].map((it) => +it.test('\nb'))", "[1,1,0,1,1,1,1,1,1,1]"),
        (r"return [/(?<n>^a|b)/, /(?<n>^a)?b/, /(?<!>^a)b/, /(?<=^\n)b/, /^[[]|b/, /^[[a]\(]|b/v, /^[[a]b]/v].map((it) => +it.test('\nb'))", "[1,1,1,1,1,1,0]"),
        ("const regex = /^a/; regex.lastIndex = 1; return [regex.test('aa'), regex.lastIndex, regex.flags, regex.sticky]", r#"[true,1,"",false]"#),
        ("return ['aaa'.replace(/^a/g, 'b'), 'aba'.split(/^a/), 'ab'.match(/^(?<first>a)/).groups.first]", r#"["baa",["","ba"],"a"]"#),
        // Were each position tried, this would take hours, and end at the deadline.
        ("const text = 'x'.repeat(1 << 22); let found = 0; for (let i = 0; i < 1e5; i++) found += /^#|^(?:a|b)/.test(text) + /(?<n>^[[a]b])/v.test(text); return found", "0"),
    ])
    .await;
}
