//! What the administrator's file demands of the terms that a user chooses.

use mcpgate_confine::{BannedHost, HostRule, Level};

use super::{AdminPolicy, Ban};
use crate::{DecideError, Server, Strictness, Terms};

impl AdminPolicy {
    /// The strictness that an approval gets in place of the one that was `asked` for.
    pub(crate) fn strictness(
        &self,
        asked: Option<Strictness>,
    ) -> Result<Option<Strictness>, DecideError> {
        match asked {
            _ if !self.is_strict => Ok(asked),
            Some(Strictness::Unconfined) => Err(DecideError::StrictOnly(self.file.clone())),
            Some(Strictness::Loose | Strictness::Strict | Strictness::Confined) | None => {
                Ok(Some(Strictness::Confined))
            }
        }
    }

    /// Whether `strict` forbids `terms` for a server that has code here. It asks no more than this machine can do.
    pub(crate) fn forbids_unconfined(&self, terms: &Terms) -> bool {
        self.is_strict && !terms.is_confined() && Level::available() != Level::No
    }

    /// The hosts to which no confined server connects.
    pub fn banned_hosts(&self) -> Vec<BannedHost> {
        self.banned
            .iter()
            .filter_map(|rule| rule.host.clone())
            .collect()
    }

    fn ban_on_grant(&self, grant: &HostRule) -> Option<Ban> {
        let granted = BannedHost::parse(&grant.to_string())?;
        let mut rules = self.banned.iter();
        let rule = rules.find(|rule| {
            rule.host
                .as_ref()
                .is_some_and(|it| it.covers_all_of(&granted))
        })?;
        Some(Ban::of_host(&self.file, rule))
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
        if self.is_strict && before.is_confined() && !terms.is_confined() {
            return Err(DecideError::StrictOnly(self.file.clone()));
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
