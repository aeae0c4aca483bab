use mcpgate_gate::Admitted;

fn build(launch: mcpgate_gate::Launch, identity: mcpgate_gate::Digest) -> Admitted {
    Admitted { launch, identity }
}

fn main() {}
