//! A table of the names that the client sees, with the server and name behind each.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use mcpgate_text::Digest;

/// Clients add up to 11 characters of their own, and allow 64.
const MAX_NAME: usize = 53;
/// A name that is taken or too long ends in `_` and this many digits of a hash.
const HASH_DIGITS: usize = 8;
/// A server that has more names than this for what it no longer lists loses them.
const MAX_OLD_NAMES: usize = 1000;

/// A server, and its own name for a tool or a prompt.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Route {
    pub(super) server: Arc<str>,
    pub(super) name: Arc<str>,
}

/// As much of `name` as leaves room for a hash.
fn stem_of(name: &str) -> &str {
    &name[..name.len().min(MAX_NAME - 1 - HASH_DIGITS)]
}

fn first_word(name: &str) -> &str {
    name.split('_').next().unwrap_or_default()
}

/// A name, once given, never leads to another server for as long as the gateway runs.
#[derive(Default)]
pub(super) struct NameTable {
    routes: HashMap<Arc<str>, Route, foldhash::fast::RandomState>,
    /// By prefix and route.
    names: HashMap<(Arc<str>, Route), Arc<str>>,
    /// The first word of each freed name, with the servers that had one. No other gets a new name that starts so.
    reserved: HashMap<String, HashSet<Arc<str>>>,
}

/// The name that is given unless it is taken or too long.
pub(super) fn plain_name(prefix: &str, name: &str) -> String {
    format!("{prefix}_{name}").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl NameTable {
    /// The name of `route` under `prefix`, which is chosen now if it has none.
    pub(super) fn name(&mut self, prefix: &Arc<str>, route: Route) -> Arc<str> {
        let key = (prefix.clone(), route.clone());
        if let Some(name) = self.names.get(&key) {
            return name.clone();
        }
        let name: Arc<str> = self.unused_name(prefix, &route).into();
        self.routes.insert(name.clone(), route);
        self.names.insert(key, name.clone());
        name
    }

    /// The server's own name for `route`, for a gateway that has no other server to clash with.
    pub(super) fn keep_name(&mut self, route: Route) -> Arc<str> {
        let name = route.name.clone();
        self.routes.insert(name.clone(), route);
        name
    }

    /// Frees the names of each server that has too many which are not `listed`.
    pub(super) fn free_old(&mut self, listed: impl Iterator<Item = Route>) {
        if self.routes.len() <= MAX_OLD_NAMES {
            return;
        }
        let listed: HashSet<_> = listed.collect();
        let mut old_counts = HashMap::<Arc<str>, usize>::new();
        for route in self.routes.values().filter(|to| !listed.contains(to)) {
            *old_counts.entry(route.server.clone()).or_default() += 1;
        }
        let is_kept = |route: &Route| {
            listed.contains(route) || old_counts.get(&route.server) <= Some(&MAX_OLD_NAMES)
        };
        self.routes.retain(|_, route| is_kept(route));
        for ((_, route), name) in self.names.extract_if(|(_, route), _| !is_kept(route)) {
            let owners = self.reserved.entry(first_word(&name).into());
            owners.or_default().insert(route.server);
        }
    }

    fn is_reserved_for_another(&self, name: &str, server: &str) -> bool {
        let mut owners = self.reserved.get(first_word(name)).into_iter().flatten();
        owners.any(|owner| **owner != *server)
    }

    fn unused_name(&self, prefix: &str, route: &Route) -> String {
        let Route { server, name } = route;
        let mut plain = plain_name(prefix, name);
        while self.is_reserved_for_another(&plain, server)
            || self.is_reserved_for_another(stem_of(&plain), server)
        {
            let hash = Digest::of(format!("{server}\0{}", first_word(&plain))).hex();
            plain = format!("x{}_{plain}", &hash[..HASH_DIGITS]);
        }
        let stem = stem_of(&plain);
        let is_free = |candidate: &str| {
            candidate.len() <= MAX_NAME && self.routes.get(candidate).is_none_or(|to| to == route)
        };
        let mut candidate = plain.clone();
        let mut attempt = 0;
        while !is_free(&candidate) {
            let hash = Digest::of(format!("{attempt}\0{server}\0{name}")).hex();
            candidate = format!("{stem}_{}", &hash[..HASH_DIGITS]);
            attempt += 1;
        }
        candidate
    }

    pub(super) fn routes_named(&self, fits: impl Fn(&str) -> bool) -> Vec<Route> {
        let fitting = self.routes.iter().filter(|(name, _)| fits(name));
        fitting.map(|(_, route)| route.clone()).collect()
    }

    pub(super) fn route(&self, name: &str) -> Option<Route> {
        self.routes.get(name).cloned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn route(server: &str, name: &str) -> Route {
        Route {
            server: server.into(),
            name: name.into(),
        }
    }

    #[test]
    fn old_names_are_freed_and_never_lead_to_another_server() {
        let mut table = NameTable::default();
        let gone = table.name(&"quiet".into(), route("quiet", "gone"));
        for number in 0..5 * MAX_OLD_NAMES {
            let latest = route("a", &format!("b_{number}"));
            table.name(&"a".into(), latest.clone());
            if number % 100 == 0 {
                table.free_old([latest].into_iter());
            }
        }
        assert!(table.routes.len() < 2 * MAX_OLD_NAMES && table.names.len() == table.routes.len());
        assert_eq!(table.route(&gone), Some(route("quiet", "gone")));
        assert_eq!(&*table.name(&"a".into(), route("a", "b_1")), "a_b_1");
        let other = table.name(&"a_b".into(), route("a-b", "0"));
        assert_eq!(table.route(&other), Some(route("a-b", "0")));
        assert_eq!(table.route("a_b_0"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_tool_gets_one_valid_name_that_leads_back_to_it(
            tools in prop::collection::vec(("[ab_-]{1,3}", "[ab_.é]{0,3}|[a]{60}[ab]"), 1..40)
        ) {
            let mut table = NameTable::default();
            let mut name = |(server, tool): &(String, String)| {
                table.name(&server.replace('-', "_").into(), route(server, tool))
            };
            let names: Vec<_> = tools.iter().map(&mut name).collect();
            prop_assert_eq!(&tools.iter().map(&mut name).collect::<Vec<_>>(), &names);
            for (name, (server, tool)) in names.iter().zip(&tools) {
                prop_assert!(name.len() <= MAX_NAME && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'));
                prop_assert_eq!(table.route(name), Some(route(server, tool)));
            }
        }
    }
}
