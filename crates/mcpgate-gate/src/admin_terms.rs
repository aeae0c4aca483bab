//! What the administrator's file demands of the terms that a user chooses.

use mcpgate_confine::Level;

use crate::{AdminPolicy, DecideError, Server, Strictness, Terms};

impl AdminPolicy {
    /// The strictness that an approval gets in place of the one that was `asked` for.
    pub(crate) fn strictness(
        &self,
        asked: Option<Strictness>,
    ) -> Result<Option<Strictness>, DecideError> {
        match asked {
            _ if !self.is_strict() => Ok(asked),
            Some(Strictness::Unconfined) => Err(DecideError::StrictOnly(self.file().into())),
            Some(Strictness::Loose | Strictness::Strict | Strictness::Confined) | None => {
                Ok(Some(Strictness::Confined))
            }
        }
    }

    /// Whether `strict` forbids `terms` for a server that has code here. It asks no more than this machine can do.
    pub(crate) fn forbids_unconfined(&self, terms: &Terms) -> bool {
        self.is_strict() && !terms.is_confined() && Level::available() != Level::No
    }

    /// Takes out the hosts that the server would be refused anyway.
    pub(crate) fn drop_banned_grants(&self, terms: &mut Terms) {
        terms
            .grants
            .net
            .retain(|grant| self.ban_on_grant(grant).is_none());
    }

    /// Whether `grant` may put `server` on `terms`.
    pub fn check_terms(&self, server: &Server, terms: &Terms) -> Result<(), DecideError> {
        let Some(before) = server.terms() else {
            return Err(DecideError::NoTerms(server.name().into()));
        };
        if self.is_strict() && before.is_confined() && !terms.is_confined() {
            return Err(DecideError::StrictOnly(self.file().into()));
        }
        for grant in terms.grants.net.difference(&before.grants.net) {
            if let Some(ban) = self.ban_on_grant(grant) {
                return Err(DecideError::Banned(grant.to_string(), ban));
            }
        }
        if server.approved_by().is_some() {
            return Err(DecideError::ApprovedByAdmin(server.name().into()));
        }
        Ok(())
    }
}
