use mcpgate_broker::Permit;

fn copy(token: Permit) {
    let _ = token.clone();
}

fn main() {}
