//! Rules with `args`, and the mistakes that can be made in them.
#![expect(clippy::unwrap_used, reason = "only tests call these")]

use mcpgate_broker::{Effect, Mode, Place, Policy, Source, Standing, Target, Unused};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

/// What the same `args` make of a call as an `allow` and as a restriction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matched {
    Both,
    OnlyRestrictions,
    Neither,
    OnlyAllow,
}

use Matched::{Both, Neither, OnlyRestrictions};

fn target() -> Target {
    Target::new("s".into(), 1, "t".into(), Standing::Own)
}

pub(crate) fn matched_at(place: &Place, args: &str, arguments: &str) -> Matched {
    let effect = |mode: &str, list: &str| {
        let text = format!("mode = '{mode}'\n{list} = [{{ args = {{ {args} }} }}]");
        let policy = Policy::parse_at(&text, None, place.clone(), |_, _| None).unwrap();
        let ruling = policy.rule_on_arguments(&target(), Source::Model, arguments);
        if let Some(read_link) = place.read_link {
            let watched = policy.with_watched_folders(read_link);
            assert_eq!(
                watched.rule_on_arguments(&target(), Source::Model, arguments),
                ruling
            );
        }
        ruling.effect
    };
    let is_denied = effect("full_access", "deny") == Effect::Deny;
    assert_eq!(effect("full_access", "ask") == Effect::Ask, is_denied);
    match (effect("auto_approve", "allow") == Effect::Allow, is_denied) {
        (true, true) => Both,
        (false, true) => OnlyRestrictions,
        (false, false) => Neither,
        (true, false) => Matched::OnlyAllow,
    }
}

#[track_caller]
fn check(args: &str, cases: &[(Value, Matched)]) {
    for (arguments, expected) in cases {
        let found = matched_at(&Place::default(), args, &arguments.to_string());
        assert_eq!(found, *expected, "{args} on {arguments}");
    }
}

#[test]
fn is_takes_values_lists_and_wildcards_and_cannot_judge_another_type() {
    check(
        "a = { is = ['main', 'fix/?*'] }",
        &[
            (json!({"a": "main"}), Both),
            (json!({"a": "fix/1"}), Both),
            (json!({"a": "fix/"}), Neither),
            (json!({"a": 1}), OnlyRestrictions),
            (json!({"a": null}), OnlyRestrictions),
            (json!({"a": {"b": "main"}}), OnlyRestrictions),
        ],
    );
    check(
        "a = { is = 5 }",
        &[
            (json!({"a": 5.0}), Both),
            (json!({"a": 6}), Neither),
            (json!({"a": "5"}), OnlyRestrictions),
        ],
    );
    check(
        "a = { is = 9007199254740992 }",
        &[(json!({"a": 9_007_199_254_740_993_u64}), OnlyRestrictions)],
    );
    check(
        "a = { is = true }",
        &[
            (json!({"a": true}), Both),
            (json!({"a": false}), Neither),
            (json!({"a": "true"}), OnlyRestrictions),
        ],
    );
}

#[test]
fn an_absent_argument_matches_nothing_and_allow_needs_every_element() {
    check(
        "a = { is = 'x' }",
        &[
            (json!({}), Neither),
            (json!({"a": []}), Neither),
            (json!({"a": ["x", ["x"]]}), Both),
            (json!({"a": ["x", "y"]}), OnlyRestrictions),
            (json!({"a": ["y", "z"]}), Neither),
        ],
    );
    check(
        "a = { is = 'x*', matches = '.*z' }, b = { is = 1 }",
        &[
            (json!({"a": "xz", "b": 1}), Both),
            (json!({"a": "xy", "b": 1}), Neither),
            (json!({"a": "xz"}), Neither),
        ],
    );
    assert_eq!(
        matched_at(&Place::default(), "a = { is = 'x' }", r#"{"a":"\ud800"}"#),
        OnlyRestrictions
    );
}

#[test]
fn dots_name_nested_fields_and_every_member_that_a_server_could_take_for_one_counts() {
    for args in ["db.host = { is = 'x' }", "'db.host' = { is = 'x' }"] {
        check(
            args,
            &[
                (json!({"db": {"host": "x"}}), Both),
                (json!({"db.host": "x"}), Both),
                (json!({"db": [{"host": "x"}, {"host": "x"}]}), Both),
                (json!({"db": [{"host": "x"}, {}]}), OnlyRestrictions),
                (
                    json!({"db": {"host": "y"}, "db.host": "x"}),
                    OnlyRestrictions,
                ),
                (json!({"db": {"host": "x", "HOſT": "y"}}), OnlyRestrictions),
                (json!({"db": {"Host": "x"}}), OnlyRestrictions),
                (json!({"db": "{\"host\":\"x\"}"}), OnlyRestrictions),
                (json!({"db": {}, "host": "x"}), Neither),
            ],
        );
    }
}

#[test]
fn matches_needs_the_whole_text_and_a_line_feed_gets_nothing_past_it() {
    check(
        "a = { matches = '(?i)select [^;]*' }",
        &[
            (json!({"a": "SELECT 1\nFROM t"}), Both),
            (json!({"a": "select 1; drop table t"}), Neither),
            (json!({"a": "drop table t -- select 1"}), Neither),
        ],
    );
    check(
        "a = { matches = 'a|ab' }",
        &[
            (json!({"a": "ab"}), Both),
            (json!({"a": "abc"}), Neither),
            (json!({"a": "ab\n"}), Neither),
        ],
    );
    check(
        "a = { matches = '(?x) a b # two' }",
        &[(json!({"a": "ab"}), Both)],
    );
    check(
        "a = { matches = '.*drop.*' }",
        &[(json!({"a": "\ndrop"}), OnlyRestrictions)],
    );
    check(
        "a = { matches = '(a+)+b' }",
        &[
            (json!({"a": "a".repeat(2000)}), Neither),
            (json!({"a": "c".repeat(1024 * 1024 + 1)}), OnlyRestrictions),
        ],
    );
}

#[test]
fn host_sees_through_other_spellings_and_cannot_judge_what_parsers_dispute() {
    let cases = [
        ("https://A.Corp.Example.:8443/x", Both),
        ("ssh://git@A.corp.example/x", Both),
        ("https://a.corp%2eexample", Both),
        ("https://a.corp。example", Both),
        ("http://0xc0.0.2.1/", Both),
        ("http://[::ffff:192.0.2.1]/", Both),
        ("https://corp.example", Neither),
        ("https://a.corp.example@other.example", Neither),
        ("https://other.example/a.corp.example", Neither),
        ("https://a.corp.example.other.example", Neither),
        ("https://a.corp.example\\@other.example", OnlyRestrictions),
        ("https:///other.example", OnlyRestrictions),
        ("https:other.example/?://x", OnlyRestrictions),
        ("other.example/x", OnlyRestrictions),
        ("file:///x", OnlyRestrictions),
    ];
    check(
        "a = { host = ['*.CORP.example.', '192.0.2.1'] }",
        &cases.map(|(url, expected)| (json!({"a": url}), expected)),
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn host_agrees_with_the_url_parser(
        start in select(&["https://", "HTTP://", "ws://", "https:", " https://", "https:/"][..]),
        pieces in prop::collection::vec(
            select(&["a.example", "a.example", "A.EXAMPLE", "b.example", "a%2eexample", ".", "@", ":1", "/", "\\", "?", "#", "\t", " "][..]),
            1..5,
        ),
    ) {
        let url = format!("{start}{}", pieces.concat());
        let parsed = url::Url::parse(&url).ok();
        let host = parsed.as_ref().and_then(url::Url::host_str);
        let is_the_host = host.map(|host| host.trim_end_matches('.') == "a.example");
        let found = matched_at(&Place::default(), "a = { host = 'a.example' }", &json!({"a": url}).to_string());
        let is_odd = !start.ends_with("//")
            || url.contains(['\\', '\t', ' '])
            || url.contains("///")
            || url.matches('@').count() > 1;
        let expected = match is_the_host {
            Some(true) => Both,
            Some(false) => Neither,
            None => OnlyRestrictions,
        };
        prop_assert!(found == expected || (is_odd && found == OnlyRestrictions), "{url:?} {found:?}");
    }
}

#[test]
fn a_host_that_passes_no_arguments_or_no_place_fails_closed() {
    for (mode, list, closed, listed) in [
        ("full_access", "deny", Effect::Deny, Effect::Allow),
        ("full_access", "ask", Effect::Ask, Effect::Allow),
        ("auto_approve", "allow", Effect::Ask, Effect::Ask),
    ] {
        let text = format!("mode = '{mode}'\n{list} = [{{ args = {{ a = {{ under = '/x' }} }} }}]");
        let policy = Policy::parse(&text, None, |_| true).unwrap();
        assert_eq!(policy.rule_on(&target(), Source::Model).effect, closed);
        for arguments in [r#"{"a":"/x/y"}"#, r#"{"a":"/z"}"#] {
            assert_eq!(
                policy
                    .rule_on_arguments(&target(), Source::Model, arguments)
                    .effect,
                closed
            );
        }
        assert_eq!(policy.rule_on_tool(&target(), Source::Model).effect, listed);
    }
}

#[test]
fn a_mistake_in_any_agents_rule_names_its_line_and_what_to_write() {
    for (rule, advice) in [
        ("{ tool = [] }", "give it an entry"),
        ("{ server = 1 }", "`server = [\"a\", \"b\"]`"),
        ("'query'", "such as { server"),
        ("{ args = {} }", "args = { path"),
        ("{ args = { a = 'x' } }", "{ is = \"value\" }"),
        (
            "{ args = { a = { equals = 'x' } } }",
            "is, matches, under or host",
        ),
        ("{ args = { a = { is = [[1]] } } }", "`is` takes"),
        (
            "{ args = { a = { matches = 'a)|(b' } } }",
            "write a regular expression",
        ),
        (
            "{ args = { a = { matches = '(a{999}){999}' } } }",
            "size limit",
        ),
        ("{ args = { a = { under = 'src' } } }", "starts with ./"),
        ("{ args = { a = { under = './src/**' } } }", "has no *"),
        (
            "{ args = { a = { host = 'https://a.example' } } }",
            "no scheme, port or path",
        ),
        (
            "{ args = { a = { host = 'a.example:80' } } }",
            "no scheme, port or path",
        ),
    ] {
        let text = format!("[agents.other]\ndeny = [\n  {rule},\n]");
        let error = Policy::parse(&text, None, |_| true).unwrap_err();
        assert_eq!(error.line, Some(3), "{error}");
        assert!(error.message.contains(advice), "{error}");
    }
    for text in ["\nworktrees = 'always'", "[agents.a]\nworktrees = 'share'"] {
        assert_eq!(
            Policy::parse(text, None, |_| true).unwrap_err().line,
            Some(2)
        );
    }
}

#[test]
fn every_rule_of_the_file_can_be_read_with_why_it_is_unused() {
    let text = "deny = [{ project = '/there' }]\nask = [{ tool = 'a' }]\nallow = [{ tool = ['a', 'b'] }]\n\
                [agents.one]\nask = []\n[agents.two]\ndeny = [{ tool = '*' }]";
    let policy = Policy::parse(text, Some("one"), |_| false).unwrap();
    let unused: Vec<_> = policy
        .rules()
        .iter()
        .map(|rule| (rule.line(), policy.why_unused(rule)))
        .collect();
    assert_eq!(
        unused,
        [
            (1, Some(Unused::OtherProject)),
            (2, Some(Unused::ReplacedByAgent)),
            (3, Some(Unused::Mode("default"))),
            (7, Some(Unused::OtherAgent)),
        ]
    );
    let policy = policy.with_mode(Mode::AutoApprove);
    let effects = ["a", "b", "c"].map(|tool| {
        let target = Target::new("s".into(), 1, tool.into(), Standing::Own);
        policy.rule_on(&target, Source::Model).effect
    });
    assert_eq!(effects, [Effect::Allow, Effect::Allow, Effect::Ask]);
}
