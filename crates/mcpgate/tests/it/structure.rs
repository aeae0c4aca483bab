//! What the documents promise: layers that do not know each other, and a test for each threat.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use crate::support::Ran;

fn dependencies(package: &str) -> Ran {
    let arguments = [
        "tree",
        "--offline",
        "--locked",
        "--edges",
        "normal,build",
        "--prefix",
        "none",
        "--package",
        package,
    ];
    Ran::of(Command::new(env!("CARGO")).args(arguments), "").exits(0)
}

#[test]
fn the_protocol_layer_knows_neither_gate_nor_broker() {
    dependencies("mcpgate-mcp")
        .says("mcpgate-os")
        .hides("mcpgate-gate")
        .hides("mcpgate-broker")
        .hides("mcpgate-config");
}

#[test]
fn the_broker_has_no_way_to_do_io_and_the_gate_none_to_connect() {
    dependencies("mcpgate-broker")
        .hides("mcpgate-os")
        .hides("tokio")
        .hides("mcpgate-gate");
    dependencies("mcpgate-gate")
        .hides("mcpgate-mcp")
        .hides("mcpgate-broker")
        .hides("tokio");
}

/// Each crate that is built along these kinds of edge, with its features.
fn crates_with_features(edges: &str) -> BTreeSet<String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))
        .args(["tree", "--offline", "--locked", "--prefix", "none"])
        .args(["--format", "{p} {f}", "--edges", edges]);
    let output = tree.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines()
        .map(|line| line.trim_end_matches(" (*)").to_owned())
        .collect()
}

#[test]
fn the_tests_reuse_every_crate_that_was_built_for_the_demo() {
    let for_the_demo = crates_with_features("normal,build");
    let for_the_tests = crates_with_features("normal,build,dev");
    assert!(for_the_demo.len() > 100);
    let built_twice: Vec<_> = for_the_demo.difference(&for_the_tests).collect();
    assert_eq!(built_twice, [""; 0]);
}

fn sources(folder: &Path) -> String {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .map(|path| {
            if path.is_dir() {
                sources(&path)
            } else {
                fs::read_to_string(path).unwrap()
            }
        })
        .collect()
}

#[test]
fn each_row_of_the_threat_model_names_a_test_that_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let tests = [
        "crates/mcpgate/src/strict_start/tests",
        "crates/mcpgate/tests",
        "crates/mcpgate-broker/tests",
        "crates/mcpgate-confine/src/network/tests",
        "crates/mcpgate-confine/tests",
        "crates/mcpgate-gate/tests",
        "interop/tests",
    ]
    .map(|folder| sources(&root.join(folder)))
    .concat();
    let page = fs::read_to_string(root.join("docs/security.md")).unwrap();
    let tables = page
        .split("\n\n")
        .filter(|block| block.contains("| Test |\n"));
    let names: Vec<_> = tables
        .flat_map(|table| table.lines().skip(2))
        .filter_map(|line| line.strip_suffix(" |")?.rsplit("| ").next())
        .collect();
    assert!(names.len() > 40);
    for name in names {
        let wanted = match name.strip_prefix('`') {
            Some(function) => format!("fn {}(", function.trim_end_matches('`')),
            None => name.trim_matches('"').into(),
        };
        assert!(tests.contains(&wanted), "{name}");
    }
}
