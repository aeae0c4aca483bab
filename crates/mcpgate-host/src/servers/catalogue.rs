//! What a server offers: its tools, prompts and resources, each kept as the JSON that it sent unless that needed repair.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
    sync::Arc,
};

use mcpgate_mcp::{
    ParamHeader,
    json::{self, Object},
};

pub(crate) use super::list::List;
use super::{
    greeting::Greeting,
    notes::{self, Note},
    strict,
};

/// The version of the cached form.
const VERSION: &str = "1";

/// A prompt, a resource or a template.
#[derive(Clone)]
pub(crate) struct Item {
    /// Its name, URI or URI template.
    pub(crate) key: Arc<str>,
    pub(crate) json: String,
}

pub(crate) struct Tool {
    pub(crate) name: Arc<str>,
    /// The name as a JSON string.
    pub(crate) name_json: String,
    pub(crate) json: String,
    pub(crate) read_only: bool,
    pub(crate) for_model: bool,
    pub(crate) for_app: bool,
    /// The `ui://` resource of its App.
    pub(crate) app: Option<String>,
    /// The arguments that HTTP repeats in headers.
    pub(crate) mirrored: Vec<ParamHeader>,
}

/// MCP Apps 2026-01-26: with no `visibility`, both the model and the App may call a tool.
fn is_visible_to(ui: &Object<'_>, whom: &str) -> bool {
    let mut listed = ui.items("visibility").into_iter().filter_map(json::text);
    ui.get("visibility").is_none() || listed.any(|item| item == whom)
}

impl Tool {
    /// A tool of which only the name is known.
    pub(crate) fn named(name: &str) -> Self {
        Self::new(Item {
            key: name.into(),
            json: "{}".into(),
        })
    }

    fn new(Item { key, json }: Item) -> Self {
        let tool = Object::of(Some(&json));
        let meta = tool.object("_meta");
        let ui = meta.object("ui");
        let app = ui.text("resourceUri").or(meta.text("ui/resourceUri"));
        let schema = tool.get("inputSchema").unwrap_or("{}");
        Self {
            name_json: json::quoted(&key),
            name: key,
            read_only: tool.object("annotations").get("readOnlyHint") == Some("true"),
            for_model: is_visible_to(&ui, "model"),
            for_app: is_visible_to(&ui, "app"),
            app: app.filter(|uri| uri.starts_with("ui://")).map(Into::into),
            mirrored: ParamHeader::from_schema(schema).unwrap_or_default(),
            json,
        }
    }

    pub(crate) fn description(&self) -> String {
        let tool = Object::of(Some(&self.json));
        tool.text("description").unwrap_or_default().into()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Catalogue {
    pub(super) greeting: Rc<Greeting>,
    pub(crate) tools: Vec<Rc<Tool>>,
    tools_by_name: HashMap<Arc<str>, Rc<Tool>, foldhash::fast::RandomState>,
    pub(crate) prompts: Vec<Item>,
    pub(crate) resources: Vec<Item>,
    pub(crate) templates: Vec<Item>,
    /// The lists that the server has and that were never fetched.
    missing: Vec<List>,
    notes: Vec<Note>,
}

impl Catalogue {
    /// An empty catalogue.
    pub(super) fn new(greeting: Rc<Greeting>) -> Self {
        Self {
            greeting,
            ..Self::default()
        }
    }

    pub(crate) fn declares(&self, capability: &str) -> bool {
        Object::of(Some(&self.greeting.capabilities))
            .get(capability)
            .is_some()
    }

    /// Whether the server says when `list` changes.
    pub(super) fn announces_changes(&self, list: List) -> bool {
        let declared = Object::of(Some(&self.greeting.capabilities)).object(list.capability());
        declared.get("listChanged") == Some("true")
    }

    /// The items that every client can take. Each of the others, and each that lost a part, gets a note.
    fn admit(&mut self, list: List, items: impl IntoIterator<Item = String>) -> Vec<Item> {
        let mut note = |key: Option<&str>, left_out: Option<&str>, text| {
            self.notes.push(Note {
                list: list.items_member().into(),
                left_out: left_out.map(Into::into),
                key: key.map(Into::into),
                text,
            });
        };
        let mut taken = HashSet::new();
        let mut kept = Vec::new();
        for json in items {
            let (noun, member) = (list.noun(), list.key_member());
            let Some(key) = Object::of(Some(&json)).text(member).map(Arc::<str>::from) else {
                note(
                    None,
                    None,
                    format!("a {noun} is left out: its `{member}` is missing or is not valid text"),
                );
                continue;
            };
            let subject = || notes::subject(noun, &key);
            match strict::repair(&strict::with_name(&json, &key), list.shape()) {
                Err(why) => note(
                    Some(&key),
                    Some(&key),
                    format!("{} is left out: {why}", subject()),
                ),
                Ok(_) if !taken.insert(key.clone()) => {
                    note(
                        Some(&key),
                        None,
                        format!("{} is listed again, and only the first is kept", subject()),
                    );
                }
                Ok(strict::Repaired { json, losses }) => {
                    if !losses.is_empty() {
                        note(
                            Some(&key),
                            None,
                            format!("{}: {}", subject(), losses.join("; ")),
                        );
                    }
                    kept.push(Item { key, json });
                }
            }
        }
        kept
    }

    /// What was left out of `lists`, in a bounded number of lines.
    pub(crate) fn notes(&self, lists: &[List]) -> Vec<String> {
        let is_wanted = |note: &&Note| lists.iter().any(|list| list.items_member() == note.list);
        notes::lines(self.notes.iter().filter(is_wanted))
    }

    /// The notes on every list, less those on a tool whose name `is_hidden`.
    pub(super) fn notes_without_tools(&self, is_hidden: impl Fn(&str) -> bool) -> Vec<String> {
        let is_on_hidden_tool = |note: &Note| {
            note.list == List::Tools.items_member() && note.key.as_deref().is_some_and(&is_hidden)
        };
        notes::lines(self.notes.iter().filter(|note| !is_on_hidden_tool(note)))
    }

    /// Why an item whose key `fits` is not in `list`, if the server listed one.
    pub(crate) fn why_left_out(&self, list: List, fits: impl Fn(&str) -> bool) -> Option<&str> {
        let mut notes = self
            .notes
            .iter()
            .filter(|note| note.list == list.items_member());
        let note = notes.find(|note| note.left_out.as_deref().is_some_and(&fits))?;
        Some(&note.text)
    }

    /// Replaces one list.
    pub(super) fn set(&mut self, list: List, items: impl IntoIterator<Item = String>) {
        self.missing.retain(|missing| *missing != list);
        self.notes.retain(|note| note.list != list.items_member());
        let kept = self.admit(list, items);
        match list {
            List::Tools => {
                self.tools = kept.into_iter().map(Tool::new).map(Rc::new).collect();
                let tools = self.tools.iter();
                self.tools_by_name = tools
                    .map(|tool| (tool.name.clone(), tool.clone()))
                    .collect();
            }
            List::Prompts => self.prompts = kept,
            List::Resources => self.resources = kept,
            List::Templates => self.templates = kept,
        }
    }

    /// A copy with only the tools that `keeps` picks, and with no note on any tool, since a note quotes the server.
    pub(super) fn with_only_tools(&self, mut keeps: impl FnMut(&Tool) -> bool) -> Self {
        let mut copy = self.clone();
        for tool in copy.tools.extract_if(.., |tool| !keeps(tool)) {
            copy.tools_by_name.remove(&tool.name);
        }
        copy.notes
            .retain(|note| note.list != List::Tools.items_member());
        copy
    }

    /// Notes that `list` is still to be fetched. Until then, what an `earlier` catalogue had stands in.
    pub(super) fn expect(&mut self, list: List, earlier: Option<&Self>) {
        match earlier {
            Some(earlier) if earlier.has(list) => {
                let items = earlier.items(list).iter();
                self.set(list, items.map(|item| item.json.clone()));
            }
            _ => self.missing.push(list),
        }
    }

    pub(super) fn has(&self, list: List) -> bool {
        !self.missing.contains(&list)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.missing.is_empty()
    }

    /// The prompts, the resources or the templates.
    pub(crate) fn items(&self, list: List) -> &[Item] {
        match list {
            List::Tools => &[],
            List::Prompts => &self.prompts,
            List::Resources => &self.resources,
            List::Templates => &self.templates,
        }
    }

    pub(crate) fn item(&self, list: List, key: &str) -> Option<&Item> {
        self.items(list).iter().find(|item| *item.key == *key)
    }

    pub(super) fn tool(&self, name: &str) -> Option<&Rc<Tool>> {
        self.tools_by_name.get(name)
    }

    fn list_json(&self, list: List) -> String {
        if list == List::Tools {
            json::list(self.tools.iter().map(|tool| &tool.json))
        } else {
            json::list(self.items(list).iter().map(|item| &item.json))
        }
    }

    /// The form in which it is cached.
    pub(super) fn to_json(&self) -> String {
        let lists = List::ALL.map(|list| self.list_json(list));
        let instructions = self.greeting.instructions.as_deref().map(json::quoted);
        let notes = serde_json::to_string(&self.notes)
            .ok()
            .filter(|_| !self.notes.is_empty());
        let mut object = Object::default()
            .with("version", VERSION)
            .with("capabilities", self.greeting.capabilities.as_str())
            .with("serverInfo", self.greeting.server_info.as_deref())
            .with("notes", notes.as_deref())
            .with("instructions", instructions.as_deref());
        for (list, json) in List::ALL.into_iter().zip(&lists) {
            if self.has(list) {
                object = object.with(list.items_member(), json.as_str());
            }
        }
        object.to_json()
    }

    pub(super) fn from_json(json: &str) -> Option<Self> {
        let object = Object::parse(json).ok()?;
        if object.get("version") != Some(VERSION) {
            return None;
        }
        let mut catalogue = Self::new(Rc::new(Greeting::from_members(&object)));
        for list in List::ALL {
            if object.get(list.items_member()).is_some() {
                let items = object.items(list.items_member());
                catalogue.set(list, items.into_iter().map(Into::into));
            } else {
                catalogue.missing.push(list);
            }
        }
        let notes = object.items("notes").into_iter();
        catalogue
            .notes
            .extend(notes.filter_map(|note| serde_json::from_str::<Note>(note).ok()));
        Some(catalogue)
    }
}
