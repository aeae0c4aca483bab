use mcpgate_gate::Admitted;

fn copy(token: Admitted) {
    let _ = token.clone();
}

fn main() {}
