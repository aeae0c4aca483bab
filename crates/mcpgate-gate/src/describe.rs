//! The sections of a server's preview. They show the merged definition, which is what will run.

use mcpgate_config::{Author, Entry, Project, Reader, Source, VariableUse, key, variable_uses};
use mcpgate_text::{hide_tokens, names_a_secret};
use serde_json::Value;

use crate::{
    Launch, Server, Tone,
    claim::Claim,
    digest::canonical,
    dotenv,
    lines::Lines,
    mask::{MASK, mask, mask_text},
    pin::{self, Pin, Pins},
    review::Review,
    script_diff::ScriptDiffs,
    server::target_text,
    unpinned,
    variables::can_load_code,
};

pub(crate) struct Description<'a> {
    server: &'a Server,
    pub(crate) lines: Lines,
}

/// A key of the merged entry, masked if it is the user's.
struct ShownKey<'a> {
    name: &'a str,
    value: Value,
    source: &'a Source,
}

fn file_and_author(source: &Source) -> String {
    let whose = match source.author {
        Author::Repository => "the repository's",
        Author::User => "yours",
    };
    format!("{} ({whose})", source.file.display())
}

fn shown_keys(server: &Server) -> Vec<ShownKey<'_>> {
    let keys = server.definition.as_written().keys();
    keys.map(|(name, field)| ShownKey {
        name,
        value: match field.source.author {
            Author::Repository => field.value.clone(),
            Author::User => mask(name, &field.value),
        },
        source: &field.source,
    })
    .collect()
}

/// A review without its pins, as text that a diff of lines can compare.
fn listing(review: &Review) -> String {
    let mut text = canonical(&review.fragment);
    for name in &review.credentials {
        text += &format!("receives {name}\n");
    }
    if review.reading.helper.is_some() {
        text += "runs its headers helper\n";
    }
    text
}

impl<'a> Description<'a> {
    /// The sections that every server has.
    pub(crate) fn of(server: &'a Server, project: Option<&Project>) -> Self {
        let mut lines = Lines::default();
        lines.push(
            Tone::Heading,
            format!("{}: {}", server.name, server.state_word()),
        );
        lines.push(Tone::Plain, format!("  {}", server.detail()));
        let mut description = Self { server, lines };
        let keys = shown_keys(server);
        description.add_target(&keys, project);
        description.add_helper();
        description.add_definition(keys);
        description.add_what_it_receives();
        description.lines.section(
            "Keys that have no effect here",
            Tone::Plain,
            server.unhonoured_keys(),
        );
        description
    }

    fn add_target(&mut self, keys: &[ShownKey<'_>], project: Option<&Project>) {
        let definition = &self.server.definition;
        if definition.target.is_none() && definition.args().is_empty() {
            return;
        }
        let is_process = definition.command().is_some();
        let title = if is_process || definition.target.is_none() {
            "It runs"
        } else {
            "It connects to"
        };
        let entry: Entry = keys
            .iter()
            .map(|key| (key.name.to_owned(), key.value.clone()))
            .collect();
        self.lines
            .section(title, Tone::Warning, &[target_text(&entry)]);

        if is_process && definition.cwd.is_none() {
            let launch = self.server.launch.as_ref().map(|ready| &ready.launch);
            let folder = match launch {
                Some(Launch::Process(process)) => process.cwd.as_ref(),
                Some(Launch::Remote(_)) | None => project
                    .filter(|_| self.server.requires_approval())
                    .map(|project| &project.root),
            };
            let folder = folder.map_or("a neutral folder".into(), |folder| {
                folder.display().to_string()
            });
            self.lines.push(Tone::Dim, format!("  in {folder}"));
        }
    }

    fn add_helper(&mut self) {
        let Some(helper) = &self.server.definition.headers_helper else {
            return;
        };
        let command = match helper.source.author {
            Author::Repository => helper.value.clone(),
            Author::User => mask_text(&helper.value),
        };
        let title = "To get its headers, it runs this on your machine";
        self.lines.section(title, Tone::Warning, &[command]);
    }

    fn add_definition(&mut self, mut keys: Vec<ShownKey<'_>>) {
        self.lines.heading("Definition");
        keys.sort_by_key(|key| {
            let is_target = matches!(key.name, key::COMMAND | key::URL);
            (key.source.scope, &key.source.file, !is_target)
        });
        for keys_of_file in keys.chunk_by(|one, next| one.source == next.source) {
            let file = file_and_author(keys_of_file[0].source);
            self.lines.push(Tone::Dim, format!("  from {file}"));
            for ShownKey { name, value, .. } in keys_of_file {
                match value.as_object().filter(|members| !members.is_empty()) {
                    Some(members) => {
                        for (member, value) in members {
                            self.lines
                                .push(Tone::Plain, format!("    {name}.{member} = {value}"));
                        }
                    }
                    None => self
                        .lines
                        .push(Tone::Plain, format!("    {name} = {value}")),
                }
            }
        }
    }

    fn add_what_it_receives(&mut self) {
        let entry = self.server.definition.as_written();
        let mut received: Vec<_> = variable_uses(entry)
            .iter()
            .map(VariableUse::sentence)
            .collect();
        if self.server.requires_approval() {
            for name in entry.credentials() {
                received.push(format!("{name} from your own config"));
            }
        }
        self.lines.section("It receives", Tone::Warning, &received);

        let left_behind: Vec<_> = entry
            .left_behind()
            .iter()
            .map(|name| format!("your {name}, because the repository changed where it would go"))
            .collect();
        self.lines
            .section("It does not receive", Tone::Plain, &left_behind);
    }

    /// What the merged definition does not show word for word: overridden keys and other spellings.
    pub(crate) fn add_overridden_keys(&mut self, claim: &Claim) {
        let merged = self.server.definition.as_written();
        for fragment in &claim.fragments {
            if fragment.source.author != Author::Repository {
                continue;
            }
            let mut not_shown = Vec::new();
            for (name, value) in &fragment.entry {
                let is_shown = merged
                    .get(name)
                    .is_some_and(|field| field.value == *value && field.source == fragment.source);
                if !is_shown {
                    not_shown.push(format!("{name} = {value}"));
                }
            }
            let title = format!("As written in {}", file_and_author(&fragment.source));
            self.lines.section(&title, Tone::Plain, &not_shown);
        }
    }

    /// A committed `.env` can set `NODE_OPTIONS`, and an uncommitted one holds secrets.
    pub(crate) fn add_env_file(&mut self, claim: &Claim) {
        let Some(file) = &claim.code.env_file else {
            return;
        };
        let text = Reader::default()
            .text(file)
            .ok()
            .flatten()
            .unwrap_or_default();
        let mut assignments = Vec::new();
        for (variable, value) in dotenv::assignments(&text) {
            if can_load_code(variable) && !names_a_secret(variable) {
                assignments.push(format!("{variable} = {}", hide_tokens(value, MASK)));
            } else {
                assignments.push(format!("{variable} = {MASK}"));
            }
        }
        self.lines
            .section("From its envFile it receives", Tone::Warning, &assignments);
    }

    pub(crate) fn add_changes(
        &mut self,
        claim: &Claim,
        current: &Review,
        mut diffs: ScriptDiffs<'_>,
    ) {
        let Some(approved) = &claim.last_review else {
            return;
        };
        let scripts = claim.changes_from(approved, &current.pins);
        let is_same_but_for_pins =
            approved.narrowed_to(Pins::new()).digest() == current.narrowed_to(Pins::new()).digest();
        if !is_same_but_for_pins || !scripts.is_empty() {
            self.lines.heading("Changes since you approved it");
        }
        let (old, new) = (listing(approved), listing(current));
        if old != new {
            self.lines.diff(&old, &new);
        } else if !is_same_but_for_pins {
            self.lines.push(
                Tone::Warning,
                "  its keys now come from other files, or a masked value changed",
            );
        }
        for change in &scripts {
            diffs.add(&mut self.lines, change, &approved.pins, &current.pins);
        }
        let mut beyond = pin::files_beyond(&approved.pins, &current.pins);
        beyond.retain(|name| scripts.iter().all(|change| change.name() != Some(name)));
        beyond.retain(|name| claim.code.part(name).is_none());
        let title = "Not pinned by your earlier approval, until you approve it again";
        self.lines.section(title, Tone::Warning, &beyond);
    }

    pub(crate) fn add_pins(&mut self, claim: &Claim, review: &Review, is_locked: bool) {
        let mut pinned = vec![format!("the entry: {}", claim.digest)];
        for (name, pin) in &review.pins {
            if *pin != Pin::Folder {
                pinned.push(format!("{name}: {pin}"));
            }
        }
        if pinned.len() > 1 {
            pinned.push(format!("all of these together: {}", review.digest()));
        }
        self.lines.section("Pinned", Tone::Plain, &pinned);

        let not_pinned = unpinned::notes(
            &self.server.definition,
            &claim.code,
            &review.pins,
            is_locked,
        );
        self.lines.section("Not pinned", Tone::Warning, &not_pinned);
    }
}
