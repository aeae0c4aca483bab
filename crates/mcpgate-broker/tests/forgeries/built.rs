use mcpgate_broker::Permit;

fn build(call: mcpgate_broker::Call) -> Permit {
    Permit { call, decider: mcpgate_broker::Decider::Nobody }
}

fn main() {}
