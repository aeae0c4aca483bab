use mcpgate_broker::Permit;

fn spend(token: Permit) {
    let _ = token.redeem();
    let _ = token.redeem();
}

fn main() {}
