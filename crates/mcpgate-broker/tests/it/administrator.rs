//! The administrator's rules and modes, against whatever the user writes.

use mcpgate_broker::{
    AdministratorRules, ClientRule, Effect, Ground, Mode, Place, Policy, PolicyError, Source,
    Standing, Target,
};
use proptest::{
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};

const MODES: &[Mode] = &[
    Mode::Default,
    Mode::AutoApprove,
    Mode::Client,
    Mode::FullAccess,
];

fn administrator(text: &str) -> Result<AdministratorRules, PolicyError> {
    AdministratorRules::parse_at(text, &Place::default(), |_, _| Some(Vec::new()))
}

fn strictness(effect: Effect) -> u8 {
    match effect {
        Effect::Allow => 0,
        Effect::Ask => 1,
        Effect::Deny => 2,
    }
}

/// A rule's server, its tool, and the value that it wants for `n`.
type Pattern = (&'static str, &'static str, Option<u8>);

fn patterns() -> impl Strategy<Value = Vec<Pattern>> {
    let pattern = (
        select(&["a", "b", "*"][..]),
        select(&["x", "y", "*"][..]),
        prop::option::of(0..2_u8),
    );
    prop::collection::vec(pattern, 0..3)
}

fn list(key: &str, patterns: &[Pattern]) -> String {
    let rule = |(server, tool, n): &Pattern| {
        let args = n
            .map(|n| format!(", args = {{ n = {{ is = {n} }} }}"))
            .unwrap_or_default();
        format!("{{ server = '{server}', tool = '{tool}', project = '/here'{args} }}")
    };
    format!(
        "{key} = [{}]\n",
        patterns.iter().map(rule).collect::<Vec<_>>().join(", ")
    )
}

fn any_matches(patterns: &[Pattern], target: &Target, n: u8) -> bool {
    patterns.iter().any(|(server, tool, wanted)| {
        let names = [
            "*",
            &target.server,
            target.original_name.as_deref().unwrap_or("*"),
        ];
        names.contains(server)
            && ["*", &target.tool].contains(tool)
            && wanted.is_none_or(|wanted| wanted == n)
    })
}

prop_compose! {
    fn section()(
        mode in prop::option::of(select(MODES)),
        lists in [prop::option::of(patterns()), prop::option::of(patterns()), prop::option::weighted(0.2, patterns())],
        servers in prop::option::weighted(0.2, subsequence(&["a", "b", "c"][..], 0..=3)),
    ) -> String {
        let mut text = String::new();
        text.extend(mode.map(|mode| format!("mode = '{}'\n", mode.as_str())));
        text.extend(servers.map(|servers| format!("servers = {servers:?}\n")));
        for (key, patterns) in ["allow", "ask", "deny"].into_iter().zip(lists) {
            text.extend(patterns.map(|patterns| list(key, &patterns)));
        }
        text
    }
}

prop_compose! {
    fn target()(
        server in select(&["a", "b", "c"][..]),
        tool in select(&["x", "y"][..]),
        standing in select(&[Standing::Own, Standing::OwnReadOnly, Standing::Gated][..]),
        original_name in prop::option::of(select(&["a", "b"][..])),
        is_checked_by_client: bool,
        client_allows: bool,
    ) -> Target {
        let mut target = Target::new(server.into(), 1, tool.into(), standing);
        target.original_name = original_name.map(Into::into);
        target.is_checked_by_client = is_checked_by_client;
        target.client_rule = client_allows.then(|| ClientRule::new(Effect::Allow, "settings".into()));
        target
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn neither_policy_loosens_the_other(
        (deny, ask, modes) in (patterns(), patterns(), subsequence(MODES, 1..=4)),
        (top, agent, uses_agent) in (section(), section(), any::<bool>()),
        flag in prop::option::of(select(MODES)),
        target in target(),
        source in select(&[Source::Model, Source::User, Source::McpApp][..]),
        n in 0..2_u8,
    ) {
        let names: Vec<_> = modes.iter().map(|mode| mode.as_str()).collect();
        let text = format!("modes = {names:?}\n{}{}", list("deny", &deny), list("ask", &ask));
        let users = Policy::parse(&format!("{top}[agents.one]\n{agent}"), uses_agent.then_some("one"), |_| true).unwrap();
        let mode = flag.unwrap_or(users.mode());
        let both = users.clone().restricted_by(administrator(&text).unwrap()).with_mode(mode);
        let arguments = format!(r#"{{"n":{n}}}"#);
        let ruling = both.rule_on_arguments(&target, source, &arguments);
        let alone = users.with_mode(mode).rule_on_arguments(&target, source, &arguments);

        prop_assert!(strictness(ruling.effect) >= strictness(alone.effect));
        prop_assert!(modes.contains(&both.mode()) || ruling.effect == Effect::Deny);
        let (denies, asks) = (any_matches(&deny, &target, n), any_matches(&ask, &target, n));
        if denies {
            prop_assert_eq!(ruling.effect, Effect::Deny);
            prop_assert!(ruling.ground.is_administrators() || ruling.ground == Ground::NotSelected);
        } else if asks {
            prop_assert_ne!(ruling.effect, Effect::Allow);
            prop_assert!(ruling.ground.is_administrators() || ruling.effect == Effect::Deny);
        } else if modes.contains(&mode) {
            prop_assert_eq!(ruling, alone);
        }
    }
}

#[test]
fn a_default_gives_way_to_a_looser_mode_and_a_named_mode_never_does() {
    let policy = Policy::default()
        .restricted_by(administrator("modes = ['client', 'auto_approve']").unwrap());
    assert_eq!(
        policy.clone().with_default_mode(Mode::Default).mode(),
        Mode::AutoApprove
    );
    assert_eq!(
        policy.clone().with_mode(Mode::FullAccess).mode(),
        Mode::Client
    );
    let target = Target::new("s".into(), 1, "t".into(), Standing::OwnReadOnly);
    let ruling = policy
        .with_mode(Mode::Default)
        .rule_on(&target, Source::Model);
    assert_eq!(
        (ruling.effect, ruling.ground),
        (Effect::Deny, Ground::ForbiddenMode(Mode::Default))
    );
}

#[test]
fn a_mistake_in_the_administrators_file_names_its_line() {
    for (mistake, cause) in [
        ("allow = [{ tool = '*' }]", "unknown field `allow`"),
        ("[agents.one]", "unknown field `agents`"),
        ("modes = []", "`modes` is empty"),
        ("modes = ['full']", "unknown variant `full`"),
        ("deny = [{}]", "an empty rule"),
        ("ask = [{ tools = 'x' }]", "unknown field `tools`"),
    ] {
        let error = administrator(&format!("\u{feff}strict = true\r\n{mistake}")).unwrap_err();
        assert_eq!(error.line, Some(2), "{error}");
        assert!(error.message.contains(cause), "{error}");
    }
}
