//! What the architecture promises: layers that do not know each other.

use std::process::Command;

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
    dependencies("mcpgate-broker").hides("mcpgate-os").hides("tokio").hides("mcpgate-gate");
    dependencies("mcpgate-gate").hides("mcpgate-mcp").hides("mcpgate-broker").hides("tokio");
}
