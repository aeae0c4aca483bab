//! When a running gateway hashes a pinned script again.

use std::fs;

use serde_json::json;

use crate::support::{GLOBAL, World, bytes_read, eventually};

const SCRIPT_BYTES: usize = 2 << 20;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_script_is_hashed_again_only_after_an_edit_even_one_that_keeps_its_size_and_time() {
    let world = World::with_own(&[], "mode = 'full_access'");
    let mock = world.mock("pinned", &[]);
    let script = |filler: &str| {
        let padding = filler.repeat(SCRIPT_BYTES);
        format!("exec {} {}\n#{padding}", mock["command"], mock["args"][0])
    };
    let file = world.path("serve.sh");
    world.write("serve.sh", script("a"));
    world.servers(
        ".mcp.json",
        json!({"pinned": {"command": "sh", "args": ["serve.sh"]}}),
    );
    world.ok("approve pinned --yes");
    eventually("the script is old enough", || {
        !mcpgate_os::Stamp::of(&file).is_unsettled()
    });
    let mut session = world.serve("");
    session.call("pinned_echo", json!({}));

    let gateway = session.gateway.child.id();
    let before = bytes_read(gateway);
    for _ in 0..4 {
        world.write(GLOBAL, world.read(GLOBAL) + " ");
        session.call("pinned_echo", json!({}));
    }
    assert!(bytes_read(gateway) - before < SCRIPT_BYTES);
    assert_eq!(world.calls("pinned"), 5);

    let modified = fs::metadata(&file).unwrap().modified().unwrap();
    fs::write(&file, script("b")).unwrap();
    fs::File::open(&file)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    session.call("pinned_echo", json!({}));
    assert_eq!(world.calls("pinned"), 5);
}
