use mcpgate_gate::Admitted;

fn read() {
    let _ = <Admitted>::deserialize;
}

#[expect(unused_imports)]
use serde::Deserialize;

fn main() {}
