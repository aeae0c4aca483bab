//! What ten rules on a call's arguments cost. Each names the called tool and an argument that the call has, so
//! each is tried on every call. None matches, so none spares the others.

use std::fs;

use serde_json::{Value, json};

use super::{
    client::EchoClient,
    table::{compare, heading},
};
use crate::{
    error::Result,
    world::{World, wait_for_files_to_age},
};

const RULES: usize = 10;

/// A rule's condition, and a value that meets it. `#` is the rule's number, and `@` is the project.
struct Matcher {
    field: &'static str,
    condition: &'static str,
    denied: &'static str,
}

const UNDER: Matcher = Matcher {
    field: "path",
    condition: "under = './private/#'",
    denied: "@/private/#/key",
};
const HOST: Matcher = Matcher {
    field: "url",
    condition: "host = '*.zone#.example'",
    denied: "https://wiki.zone#.example/",
};
const MATCHES: Matcher = Matcher {
    field: "sql",
    condition: "matches = '(?i)drop table t#.*'",
    denied: "DROP TABLE t#",
};
const IS: Matcher = Matcher {
    field: "branch",
    condition: "is = 'release-#*'",
    denied: "release-#.0",
};

fn passing_arguments(world: &World) -> Value {
    json!({
        "path": world.path("repo/src/main.rs"),
        "url": "https://docs.example.com/guide",
        "sql": "select name from users",
        "branch": "main",
    })
}

/// A gateway whose rules take their matchers from `matchers` in turn. Each rule is shown to refuse a call.
fn gateway_with_rules(world: &World, matchers: &[Matcher]) -> Result<EchoClient> {
    fs::create_dir(world.path("repo/src"))?;
    fs::write(world.path("repo/src/main.rs"), "")?;
    let project = world.path("repo");
    let mut policy = String::from("mode = 'full_access'\n");
    let mut denied_calls = Vec::new();
    for (number, matcher) in (0..RULES).zip(matchers.iter().cycle()) {
        fs::create_dir_all(world.path(&format!("repo/private/{number}")))?;
        let numbered = |text: &str| text.replace('#', &number.to_string());
        let field = matcher.field;
        let condition = numbered(matcher.condition);
        policy +=
            &format!("[[deny]]\nserver = 's0'\ntool = 't0'\nargs.{field} = {{ {condition} }}\n");
        let mut arguments = passing_arguments(world);
        let denied = numbered(matcher.denied).replace('@', &project.to_string_lossy());
        arguments[field] = denied.into();
        denied_calls.push(arguments.to_string());
    }
    fs::write(world.path("home/.config/mcpgate/policy.toml"), policy)?;
    let mut client = EchoClient::connect(&mut world.mcpgate(&["serve"]), "s0_t0")?;
    for arguments in denied_calls {
        client.expect_denial(&arguments)?;
    }
    Ok(client)
}

pub(super) fn run(binary: &str) -> Result {
    let columns: [(&str, &[Matcher]); 6] = [
        ("No rule", &[]),
        ("Ten, of all four matchers", &[UNDER, HOST, MATCHES, IS]),
        ("Ten `is`", &[IS]),
        ("Ten `matches`", &[MATCHES]),
        ("Ten `host`", &[HOST]),
        ("Ten `under`", &[UNDER]),
    ];
    let mut worlds = Vec::new();
    let mut clients = Vec::new();
    for (_, matchers) in columns {
        let world = World::with_servers(binary, 1, 1)?;
        let client = gateway_with_rules(&world, matchers)?;
        clients.push((client, passing_arguments(&world).to_string()));
        worlds.push(world);
    }
    wait_for_files_to_age();
    heading(&columns.map(|(title, _)| title))?;
    compare(
        "Round trip, p50",
        "µs",
        &mut clients,
        |(client, arguments)| client.round_trip(arguments, 500),
    )
}
