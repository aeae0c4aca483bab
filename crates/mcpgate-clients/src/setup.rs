//! What goes into setting a client up, and the edits that come out.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde_json::{Map, Value};

use crate::{
    files::ServerTable,
    gateway::{GATEWAY, Gateway, is_ours},
    hook::HookList,
    locations::Locations,
    rules::RuleEffect,
    settings::{self, members},
};

/// One set-up of a client.
pub struct SetupRequest<'a> {
    /// Where the command runs.
    pub locations: &'a Locations,
    /// The gateway to register.
    pub gateway: &'a Gateway,
    /// Those of the gateway's variables that a server's entry names.
    pub named_variables: &'a BTreeSet<String>,
    /// What the file of the client's [`ServerTable`] held before this set-up, or null if it has none.
    pub settings: &'a Value,
}

/// How to register the gateway and the hook in a client's own files.
#[derive(Debug)]
pub struct SetupPlan {
    /// The edits, in order. One whose result is there already is skipped.
    pub edits: Vec<SetupEdit>,
    /// What to tell the user once they are written.
    pub notice: &'static str,
    /// What a server's entry says about asking, which our layers do not hold.
    pub permissions_in: fn(&Value) -> Vec<EntryPermission>,
    /// The matchers of the user's own hooks that name MCP tools, whose names change when a server moves.
    pub hook_matchers: Vec<String>,
    /// By a server's name, another file that adds to its entry, and that the client would refuse without it.
    pub partial_entries: BTreeMap<String, PathBuf>,
}

/// A client's setting, inside a server's entry, that makes it ask or not ask.
#[derive(Debug, PartialEq, Eq)]
pub struct EntryPermission {
    /// What it does.
    pub effect: RuleEffect,
    /// The tool that it is about, unless it is about all of them.
    pub tool: Option<String>,
}

/// One edit of a client's file.
#[derive(Debug)]
pub enum SetupEdit {
    /// Gives a key a value.
    Set {
        /// The file.
        file: PathBuf,
        /// The keys that lead to the value.
        path: Vec<&'static str>,
        /// The value.
        value: Value,
    },
    /// Gives the user's server `name` an entry.
    SetServer {
        /// Where the user's servers are.
        table: ServerTable,
        /// The server's name.
        name: String,
        /// The entry.
        value: Value,
    },
    /// Adds an item to a list.
    Push {
        /// The file.
        file: PathBuf,
        /// The keys that lead to the list.
        path: Vec<&'static str>,
        /// The item.
        item: Value,
    },
    /// Writes a whole file.
    Create {
        /// The file.
        file: PathBuf,
        /// What it holds.
        text: String,
    },
}

impl SetupEdit {
    /// Puts the gateway's `entry` among the user's servers.
    pub(crate) fn register_gateway(table: ServerTable, entry: Value) -> Self {
        Self::Set {
            file: table.file,
            path: vec![table.key, GATEWAY],
            value: entry,
        }
    }

    /// Adds `entry` to the client's pre-tool hooks.
    pub(crate) fn register_hook(hooks: HookList, entry: Value) -> Self {
        Self::Push {
            file: hooks.file,
            path: hooks.path.to_vec(),
            item: entry,
        }
    }
}

impl SetupRequest<'_> {
    /// The gateway's entry in `table`, if there is one already.
    pub(crate) fn registered(&self, table: &ServerTable) -> &Value {
        let entry = &self.settings[table.key][GATEWAY];
        if is_ours(entry) { entry } else { &Value::Null }
    }

    /// `entry` with the keys and flags that the user has added to the registered one, which may restrict it.
    pub(crate) fn with_users_additions(&self, table: &ServerTable, entry: Value) -> Value {
        let registered = self.registered(table);
        let mut merged: Map<_, _> = registered.as_object().cloned().unwrap_or_default();
        merged.extend(members(&entry).map(|(key, value)| (key.clone(), value.clone())));
        if let Some(args) = registered["args"].as_array() {
            merged.insert("args".into(), self.with_our_flags(args).into());
        }
        merged.into()
    }

    fn with_our_flags(&self, registered: &[Value]) -> Vec<Value> {
        let mut args = registered.to_vec();
        let flags = self.gateway.args.get(1..).unwrap_or_default();
        for flag_and_value in flags.chunks(2) {
            let mut words = registered.iter().filter_map(Value::as_str);
            if !words.any(|word| word.split('=').next() == Some(&flag_and_value[0])) {
                args.extend(flag_and_value.iter().cloned().map(Value::from));
            }
        }
        args
    }

    /// The matchers that name MCP tools, for any event, in the file of `hooks` and in the settings.
    pub(crate) fn hook_matchers(&self, hooks: &HookList) -> Vec<String> {
        let [section, _event] = hooks.path;
        // A file that does not parse stops the set-up when our hook is added to it.
        let hooks_file = settings::read(&hooks.file).unwrap_or_default();
        let mut matchers = Vec::new();
        for (_event, groups) in
            members(&hooks_file[section]).chain(members(&self.settings[section]))
        {
            for group in groups.as_array().into_iter().flatten() {
                if let Some(matcher) = group["matcher"].as_str()
                    && matcher.contains("mcp_")
                {
                    matchers.push(matcher.to_owned());
                }
            }
        }
        matchers
    }
}
