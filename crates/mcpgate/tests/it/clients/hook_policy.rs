//! The policy's `deny` and `ask` in `mcpgate hook`, for servers that a client has started by itself.

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, World};

const POLICY: &str = "~/.config/mcpgate/policy.toml";

/// A world with the approved servers `my-db` and `docs`, and this policy.
fn world_with(policy: &str) -> World {
    let world = World::new();
    let entry = json!({"command": "true"});
    world.servers(".mcp.json", json!({"my-db": entry, "docs": entry}));
    world.ok("approve --yes");
    world.policy(policy);
    world
}

fn hook(world: &World, client: &str, mut event: Value) -> Ran {
    event["cwd"] = json!(world.repo);
    Ran::of(
        &mut world.command(&format!("hook {client}")),
        &event.to_string(),
    )
}

fn event(tool: &str, input: Value) -> Value {
    json!({"tool_name": tool, "tool_input": input})
}

fn claude(server: &str, tool: &str, input: Value) -> Value {
    let mut event = event(&format!("mcp__{server}__{tool}"), input);
    event["mcp_server"] = json!({"name": server});
    event
}

fn gemini(server: &str, tool: &str, input: Value) -> Value {
    let mut event = event(&format!("mcp_{server}_{tool}"), input);
    event["mcp_context"] = json!({"server_name": server, "tool_name": tool});
    event
}

/// Each way in which a client calls `drop.table` on `my-db`.
fn calls_to_drop(input: &Value) -> Vec<(&'static str, Value)> {
    let direct = |name| event(name, input.clone());
    let proxied = |server: Value, tool: &str| {
        event(
            "mcp",
            json!({"server": server, "tool": tool, "args": input}),
        )
    };
    let as_text = json!({"tool": "drop_table", "args": input.to_string()});
    vec![
        ("claude", claude("my-db", "drop_table", input.clone())),
        ("gemini", gemini("my-db", "drop.table", input.clone())),
        ("codex", direct("mcp__my_db__drop_table")),
        (
            "codex",
            direct("mcp__my_db_0123456789ab__drop_table_ba9876543210"),
        ),
        ("pi", direct("my-db_drop_table")),
        ("pi", direct("mcp__my-db_drop_table")),
        ("pi", proxied(json!("my-db"), "drop.table")),
        ("pi", proxied(json!("my-db"), "my-db_drop_table")),
        ("pi", proxied(Value::Null, "my_db_drop-table")),
        ("pi", proxied(Value::Null, "drop.table")),
        ("pi", event("mcp__my_db", as_text)),
    ]
}

fn passes_silently(ran: Ran) {
    assert_eq!(ran.exits(0).stdout, "");
}

fn logged_calls(world: &World) -> Vec<Value> {
    let text = world.read("~/.local/state/mcpgate/audit.jsonl");
    let entries = text
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries.filter(|entry| entry["event"] == "call").collect()
}

#[test]
fn deny_holds_under_every_name_that_a_client_gives_a_tool() {
    let world = world_with(
        "\ndeny = [{ server = 'my-db', tool = 'drop.table', args = { name = { is = 'users' } } }]",
    );
    let file = world.path(POLICY);
    let denied = calls_to_drop(&json!({"name": "users"}));
    for (client, event) in denied.clone() {
        hook(&world, client, event)
            .exits(2)
            .says(&format!("deny rule on line 2 of {}", file.display()));
    }
    for (client, event) in calls_to_drop(&json!({"name": "scratch"})) {
        passes_silently(hook(&world, client, event));
    }
    let input = json!({"name": "users"});
    for (client, event) in [
        ("claude", claude("docs", "drop_table", input.clone())),
        ("claude", claude("my_db", "drop_table", input.clone())),
        ("gemini", gemini("my-db", "drop_table", input.clone())),
        ("codex", event("mcp__my_db__drop_tables", input.clone())),
        ("pi", event("docs_drop_table", input.clone())),
    ] {
        passes_silently(hook(&world, client, event));
    }
    let logged = logged_calls(&world);
    assert_eq!(logged.len(), denied.len());
    for entry in logged {
        let fields = ["server", "tool", "outcome", "decidedBy"].map(|key| entry[key].clone());
        assert_eq!(
            fields,
            ["my-db", "drop.table", "policy", "deny rule on line 2"]
        );
        assert_eq!(entry["project"], json!(world.repo));
    }
}

#[test]
fn the_command_in_a_denial_works() {
    let world = world_with("deny = [{ server = 'my-db' }]");
    let ran = hook(&world, "claude", claude("my-db", "q", json!({}))).exits(2);
    let command = ran.stderr.split('`').nth(1).unwrap();
    world
        .ok(command.strip_prefix("mcpgate ").unwrap())
        .says("deny rule on line 1");
}

#[test]
fn a_name_that_was_cut_or_could_be_read_in_two_ways_is_denied_if_any_reading_is() {
    let long = "a".repeat(60);
    let world = world_with(&format!(
        "deny = [{{ server = 'my-db', tool = '{long}_drop' }}, {{ server = 'x__y', tool = 'z' }}, \
         {{ server = '{long}', tool = 'z' }}, {{ server = 'docs', tool = '_hidden' }}]"
    ));
    for name in [
        format!("mcp__my_db__{}_0123456789ab", &long[..39]),
        format!("mcp__{}__0123456789ab", &long[..45]),
        "mcp__x__y__z".into(),
        "mcp__docs__hidden".into(),
    ] {
        hook(&world, "codex", event(&name, json!({}))).exits(2);
    }
    let other = format!("mcp__my_db__{}_0123456789ab", "b".repeat(39));
    passes_silently(hook(&world, "codex", event(&other, json!({}))));
    hook(&world, "pi", event("mcpScript", json!({"code": ""})))
        .exits(2)
        .says("both `server` and `tool`");
}

#[test]
fn arguments_that_could_be_read_in_two_ways_meet_every_rule_on_arguments() {
    let world = world_with("deny = [{ server = 'docs', args = { name = { is = 'users' } } }]");
    let twice = json!(r#"{"name": "users", "name": "scratch"}"#);
    hook(&world, "claude", claude("docs", "q", twice)).exits(2);
    let padded = json!({"tool": "q", "args": {"name": "users"}, "more": 1});
    hook(&world, "pi", event("mcp__docs", padded)).exits(2);
    let beside = json!({"tool": "q", "name": "users"});
    hook(&world, "pi", event("mcp__docs_q", beside)).exits(2);
}

#[test]
fn ask_raises_a_prompt_where_the_hook_can_and_denies_elsewhere() {
    let world = world_with("mode = 'full_access'\nask = [{ tool = 'drop*' }]");
    for (client, mut event) in calls_to_drop(&json!({"name": "users"})) {
        let ran = hook(&world, client, event.clone()).says("ask rule on line 2");
        if client == "claude" {
            let answer = ran.exits(0).json();
            assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
            continue;
        }
        ran.exits(2).says(&format!("`mcpgate run {client}`"));
        if client == "pi" {
            event["can_ask"] = true.into();
            let answer = hook(&world, client, event).exits(0).json();
            assert!(answer["dialogText"].as_str().unwrap().contains("users"));
        }
    }
    let logged = logged_calls(&world);
    assert_eq!(logged.len(), 10);
    assert!(logged.iter().all(|entry| entry["outcome"] == "no-approver"));
}

#[test]
fn no_mode_allow_or_selection_changes_a_call_or_hides_a_rule() {
    let world = world_with("");
    for policy in [
        "",
        "mode = 'default'",
        "servers = ['docs']",
        "allow = [{ tool = '*' }]",
    ] {
        world.policy(policy);
        for (client, event) in calls_to_drop(&json!({})) {
            passes_silently(hook(&world, client, event));
        }
    }
    world.policy("servers = ['docs']\ndeny = [{ server = 'unlisted' }]");
    hook(&world, "claude", claude("unlisted", "q", json!({})))
        .exits(2)
        .says("deny rule on line 2");
}

#[test]
fn a_broken_policy_denies_calls_to_servers_and_no_built_in_tool() {
    let world = world_with("deny = [");
    for (client, event) in calls_to_drop(&json!({})) {
        hook(&world, client, event).exits(2).says("policy.toml");
    }
    for (client, tool) in [
        ("claude", "Bash"),
        ("codex", "apply_patch"),
        ("gemini", "read_file"),
        ("pi", "mcp"),
        ("pi", "other_extension"),
    ] {
        passes_silently(hook(&world, client, event(tool, json!({}))));
    }
    assert_eq!(logged_calls(&world).len(), 11);
}

#[test]
fn calls_to_our_gateways_are_left_to_the_broker_unless_the_repository_has_their_name() {
    let world = world_with("ask = [{ tool = '*' }]");
    let ours = json!({"command": BINARY, "args": ["serve"]});
    world.servers(
        "~/.gemini/settings.json",
        json!({"gate": ours, "by-hand": ours}),
    );
    for name in ["gate", "by-hand"] {
        passes_silently(hook(&world, "gemini", gemini(name, "q", json!({}))));
    }
    hook(&world, "gemini", gemini("gate_x", "q", json!({}))).exits(2);
    for name in ["gate", "by-hand"] {
        for entry in [
            json!({"command": "true"}),
            json!({"command": "./mcpgate", "args": ["serve"]}),
        ] {
            world.servers(".gemini/settings.json", json!({name: entry}));
            world.run("approve --client gemini --yes");
            hook(&world, "gemini", gemini(name, "q", json!({}))).exits(2);
        }
    }
}

#[test]
fn a_proxy_call_that_names_no_server_is_held_while_any_waits() {
    let world = World::new();
    world.servers(".mcp.json", json!({"db": {"command": "true"}}));
    let bare = event("mcp", json!({"tool": "query"}));
    hook(&world, "pi", bare.clone())
        .exits(2)
        .says("db is pending-approval");
    world.ok("approve --yes");
    passes_silently(hook(&world, "pi", bare));
}
