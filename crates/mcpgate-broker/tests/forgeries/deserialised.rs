use mcpgate_broker::Permit;

fn read() {
    let _ = <Permit>::deserialize;
}

#[expect(unused_imports)]
use serde::Deserialize;

fn main() {}
