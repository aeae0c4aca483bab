use mcpgate_gate::Admitted;

fn spend(token: Admitted) {
    let _ = token.into_launch();
    let _ = token.into_launch();
}

fn main() {}
