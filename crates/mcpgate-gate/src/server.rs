//! One row of the gate's state: a server, and whether it may run.

use std::{fmt, path::Path, sync::Arc};

use mcpgate_config::{Context, Definition, Entry, Reader, Scope, Source, Transport, key};
use mcpgate_text::{Digest, shell_word};
use serde_json::{Value, json};

use crate::{
    Ban, Held, HeldKind, Launch, ServerKey, State, Terms, ToolChanges, ToolPins,
    claim::{Approval, Claim, Listing},
    headers_helper, inheritance,
    mask::mask_entry,
    own_folder::{self, NeutralFolder},
    record::Subject,
    server_state::Verdict,
};

/// A launch that nothing stops, unless it is a missing sign-in. Admission puts it under its terms.
#[derive(Clone, PartialEq)]
pub(crate) struct ReadyLaunch {
    pub(crate) launch: Launch,
    pub(crate) identity: Digest,
}

/// A server as the user defines it, or as the repository would have it.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub(crate) name: String,
    pub(crate) source: Arc<Source>,
    pub(crate) definition: Definition,
    pub(crate) claim: Option<Claim>,
    pub(crate) key: ServerKey,
    pub(crate) terms: Option<Terms>,
    pub(crate) verdict: Verdict,
    pub(crate) launch: Option<ReadyLaunch>,
    pub(crate) neutral_folder: Option<NeutralFolder>,
    pub(crate) unhonoured_keys: Vec<String>,
    pub(crate) withheld_variables: Vec<String>,
    pub(crate) tool_pins: Option<ToolPins>,
    pub(crate) ban: Option<Ban>,
}

impl Server {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The layer that declared it, or its import.
    pub fn scope(&self) -> Scope {
        self.source.scope
    }

    /// The file that holds its definition.
    pub fn file(&self) -> &Path {
        &self.source.file
    }

    /// Whether it may run.
    pub fn state(&self) -> State {
        self.verdict.state
    }

    /// The reason for its state.
    pub fn detail(&self) -> &str {
        &self.verdict.detail
    }

    /// What to do next, if anything.
    pub fn remedy(&self) -> Option<&str> {
        self.verdict.remedy.as_deref()
    }

    /// Whether the repository had a say in it.
    pub fn requires_approval(&self) -> bool {
        self.claim.is_some()
    }

    /// Whether it is gated, and approved as it is now.
    pub fn is_approved(&self) -> bool {
        self.claim
            .as_ref()
            .is_some_and(|claim| matches!(claim.approval, Approval::Approved { .. }))
    }

    /// Why the administrator forbids it. Its state is then [`State::Rejected`].
    pub fn ban(&self) -> Option<&Ban> {
        self.ban.as_ref()
    }

    /// Its state in a word for people, which is `banned` where the administrator rejected it.
    pub fn state_word(&self) -> &'static str {
        match self.ban {
            Some(_) => "banned",
            None => self.state().as_str(),
        }
    }

    /// The administrator's file, if it runs because that lists it.
    pub fn approved_by(&self) -> Option<&Path> {
        match self.claim.as_ref()?.listing.as_ref()? {
            Listing::Applies(file) => Some(file),
            Listing::DoesNotCount(_) => None,
        }
    }

    /// What it is held to, if it is approved strictly or the user's own config confines it.
    pub fn terms(&self) -> Option<&Terms> {
        self.terms.as_ref()
    }

    /// Whether it is approved as it is now, and that approval has terms.
    pub fn is_approved_strictly(&self) -> bool {
        self.is_approved() && self.claim.as_ref().is_some_and(|it| it.terms.is_some())
    }

    /// Whether its headers helper is the repository's, or runs the repository's code.
    pub fn has_repositorys_helper(&self) -> bool {
        let names_project_code = self.claim.as_ref().is_some_and(|it| !it.code.is_empty());
        headers_helper::has_repositorys_helper(&self.definition, names_project_code)
    }

    /// The name under which its lasting files are kept.
    pub fn key(&self) -> &ServerKey {
        &self.key
    }

    /// The linked checkout whose approval it runs on, unless it is approved here or not at all.
    pub fn approved_in(&self) -> Option<&Path> {
        let checkout = self.claim.as_ref()?.decided_in.as_deref();
        checkout.filter(|_| self.is_approved())
    }

    /// Whether approving it would change anything that a person is waiting for.
    pub fn awaits_review(&self) -> bool {
        let withholds = |claim: &Claim| !claim.withheld().is_empty();
        self.state().waits()
            || (self.state() != State::Disabled && self.claim.as_ref().is_some_and(withholds))
    }

    /// The digest that an approval is pinned to.
    pub fn digest(&self) -> Option<Digest> {
        self.claim.as_ref().map(|claim| claim.digest)
    }

    /// For a server that may start: a value that changes whenever a running one must be restarted.
    pub fn identity(&self) -> Option<Digest> {
        self.launch
            .as_ref()
            .filter(|_| self.state() == State::Ready)
            .map(|launch| launch.identity)
    }

    /// Whether it is invalid because its `envFile` cannot be read.
    pub fn is_env_file_broken(&self) -> bool {
        self.verdict.is_env_file_broken
    }

    /// How it is reached, if its entry says.
    pub fn transport(&self) -> Option<Transport> {
        self.definition.transport()
    }

    /// The arguments of its program, unexpanded and unmasked.
    pub fn arguments(&self) -> &[String] {
        self.definition.args()
    }

    /// The file that holds its `oauth` block, or else its address.
    pub fn oauth_file(&self) -> Option<&Path> {
        let source = match &self.definition.oauth {
            Some(oauth) => &oauth.source,
            None => &self.definition.target.as_ref()?.source,
        };
        Some(&source.file)
    }

    /// Its arguments as a process would get them, if it is ready to start as one. They may hold secrets.
    pub fn expanded_arguments(&self) -> Option<&[String]> {
        match &self.launch.as_ref()?.launch {
            Launch::Process(process) => Some(&process.args),
            Launch::Remote(_) => None,
        }
    }

    /// Its own program and arguments, if it is ready to start as a process. They may hold secrets.
    ///
    /// They are for looking at. Only [`GateState::admit`](crate::GateState::admit) gives a launch that keeps its terms.
    pub fn plain_process(&self) -> Option<(&str, &[String])> {
        match &self.launch.as_ref()?.launch {
            Launch::Process(process) => Some((&process.program, &process.args)),
            Launch::Remote(_) => None,
        }
    }

    /// The merged entry with one spelling of each key, unexpanded and unmasked. It may hold secrets.
    pub fn entry(&self) -> Entry {
        self.definition.as_written().to_entry()
    }

    /// The merged entry, with every literal variable, header and secret masked.
    pub fn masked_entry(&self) -> Entry {
        mask_entry(&self.entry())
    }

    /// Its command line or URL, masked.
    pub fn target(&self) -> String {
        target_text(&self.masked_entry())
    }

    /// Why this row may not start, unless it may.
    pub fn held(&self) -> Option<Held> {
        if self.state() == State::Ready {
            return None;
        }
        let cause = match &self.ban {
            Some(ban) => format!("{} is {ban}", self.name),
            None => format!("{} is {}: {}", self.name, self.state(), self.detail()),
        };
        Some(Held::new(
            HeldKind::State(self.state()),
            cause,
            self.remedy().unwrap_or("see `mcpgate doctor`").into(),
        ))
    }

    /// Why this server of the user's own does not start in the project, if it does not.
    pub fn neutral_folder(&self) -> Option<&NeutralFolder> {
        self.neutral_folder.as_ref()
    }

    /// An argument that seems to name a project's file, and so finds nothing in the neutral folder.
    pub fn relative_argument(&self) -> Option<&str> {
        own_folder::relative_argument(&self.definition)
    }

    /// The keys of its entry that have no effect here, such as `oauth.tokenUrl`. Unknown keys count.
    pub fn unhonoured_keys(&self) -> &[String] {
        &self.unhonoured_keys
    }

    /// The names of the user's variables that the gate keeps from it, with those of credentials first.
    ///
    /// An entry in a client's file has none, since it gets what that client would give it.
    pub fn withheld_variables(&self) -> &[String] {
        &self.withheld_variables
    }

    /// Sentences for a failure's message, which name the first of those variables and give the remedy.
    pub fn withheld_variables_note(&self) -> Option<String> {
        inheritance::note(&self.withheld_variables, self.requires_approval())
    }

    /// The name that it had before it made way for another server. What forbids that name covers it too.
    pub fn original_name(&self) -> Option<&str> {
        self.definition.original_name.as_deref()
    }

    /// The pins that a host must hold its tools and instructions to, if its approval is strict.
    pub fn tool_pins(&self) -> Option<&ToolPins> {
        self.tool_pins.as_ref()
    }

    /// Whether some of its tools, or its instructions, are withheld until a person has reviewed them.
    pub fn has_tool_changes(&self) -> bool {
        let pins = self.tool_pins();
        self.state() == State::Ready && pins.and_then(ToolPins::summary).is_some()
    }

    /// Those changes, to show and then to accept.
    pub fn tool_changes(&self) -> Option<ToolChanges> {
        let pins = self.tool_pins().filter(|_| self.has_tool_changes())?;
        Some(ToolChanges::of(pins))
    }

    /// Reads the pins of its approval, if that has any.
    pub(crate) fn read_tool_pins(&mut self, context: &Context, reader: &mut Reader) {
        let Some(terms) = self.terms().filter(|terms| terms.pins_tools) else {
            return;
        };
        let pins = ToolPins::read(context, &self.name, &terms.id, reader);
        if self.state() == State::Ready
            && let Some(summary) = pins.summary()
        {
            self.verdict.detail = summary;
            self.verdict.remedy = Some(pins.remedy());
        }
        self.tool_pins = Some(pins);
    }

    pub(crate) fn subject(&self) -> Option<Subject> {
        self.claim.as_ref().map(|claim| claim.subject)
    }

    /// Its row in `mcpgate list --json`.
    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "scope": self.scope().as_str(),
            "origin": self.source.origin_name(),
            "requiresApproval": self.requires_approval(),
            "file": self.file().to_string_lossy(),
            "transport": self.transport().map(Transport::as_str),
            "state": self.state().as_str(),
            "detail": self.detail(),
            "remedy": self.remedy(),
            "digest": self.digest().map(|digest| digest.to_string()),
            "entry": self.masked_entry(),
            "banned": self.ban().map(Ban::to_json),
            "approvedBy": self.approved_by().map(Path::to_string_lossy),
            "toolChanges": self.tool_changes().map(|changes| changes.to_json()),
            "unhonouredKeys": self.unhonoured_keys,
            "originalName": self.original_name(),
            "neutralFolder": self.neutral_folder().map(ToString::to_string),
        })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.name)
            .field("verdict", &self.verdict)
            .finish_non_exhaustive()
    }
}

/// The command line or URL of a normalised entry, for showing.
pub(crate) fn target_text(entry: &Entry) -> String {
    if let Some(url) = entry.get(key::URL).and_then(Value::as_str) {
        return url.into();
    }
    let arguments = entry.get(key::ARGS).and_then(Value::as_array);
    let words: Vec<_> = entry
        .get(key::COMMAND)
        .into_iter()
        .chain(arguments.into_iter().flatten())
        .filter_map(Value::as_str)
        .map(shell_word)
        .collect();
    words.join(" ")
}
