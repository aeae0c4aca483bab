//! The last check before a call is sent.

use std::rc::Rc;

use mcpgate_broker::{Decider, Effect, Ground, Permit};

use super::{catalogue::Tool, inventory::Inventory};
use crate::{configuration::Snapshot, error::RequestError};

/// The proof that a permitted call passed the last check. Sending a call spends one.
#[must_use]
pub(crate) struct ClearedCall {
    permit: Permit,
    tool: Rc<Tool>,
}

impl ClearedCall {
    pub(crate) fn permit(&self) -> &Permit {
        &self.permit
    }

    pub(crate) fn tool(&self) -> &Rc<Tool> {
        &self.tool
    }

    pub(super) fn into_permit(self) -> Permit {
        self.permit
    }
}

/// Checks the gate, the tool, the policy and the client's rules again, since any may have changed while a
/// person decided or a server started. `server` is the one that answers to the permit's name now.
pub(crate) fn last_check(
    snapshot: &Snapshot,
    server: &Inventory,
    permit: Permit,
    has_waited: bool,
) -> Result<ClearedCall, RequestError> {
    let permitted = permit.call().target();
    let source = permit.call().source();
    let changed = |what: &str| {
        RequestError::approval_changed(format!(
            "{} on {} was not run: {what} changed while it waited. Call it again.",
            permitted.tool, permitted.server
        ))
    };
    if server.generation != permitted.generation {
        return Err(changed("its server's definition"));
    }
    let Some(tool) = server.tool(&permitted.tool) else {
        let refusal = server.refusal_by_pins(|name| *name == *permitted.tool);
        return Err(refusal.unwrap_or_else(|| changed("its server's list of tools")));
    };
    let mut target = server.target(&tool, source)?;
    let policy = snapshot.policy()?;
    snapshot
        .permissions()?
        .apply_to(&mut target, source, Some(permit.arguments()));
    // The broker has just ruled on this very target, under this snapshot.
    if !has_waited && target == *permitted {
        return Ok(ClearedCall { permit, tool });
    }
    let ruling = policy.rule_on_call(&target, permit.call());
    if ruling.ground == Ground::ClientRule(Effect::Deny) {
        return Err(RequestError::Forbidden {
            subject: format!("{} on {}", tool.name, server.name),
            origin: ruling.ground.describe(&target).to_string(),
        });
    }
    if ruling.effect == Effect::Deny && ruling.ground.is_administrators() {
        return Err(RequestError::ForbiddenByAdministrator {
            subject: format!("{} on {}", tool.name, server.name),
            origin: ruling.ground.to_string(),
        });
    }
    let passes = match ruling.effect {
        Effect::Allow => true,
        Effect::Ask => matches!(permit.decider(), Decider::Person(_)),
        Effect::Deny => false,
    };
    if !passes {
        return Err(RequestError::policy(format!(
            "{} on {} was not run: the policy no longer lets it pass ({}).",
            tool.name,
            server.name,
            ruling.ground.describe(&target)
        )));
    }
    Ok(ClearedCall { permit, tool })
}
