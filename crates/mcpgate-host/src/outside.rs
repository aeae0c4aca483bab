//! The policy's `deny` and `ask`, for a call to a server that its client has started outside the broker.

mod names;

use std::{cell::RefCell, rc::Rc, time::Duration};

use mcpgate_broker::{
    Arguments, Broker, Call, CallView, ConversationId, Effect, Evaluation, Policy, Ruling, Source,
    Standing, Target,
};
use mcpgate_clients::profile;
use mcpgate_gate::{Client, Context, Destination, Reader, TracedCall, TracedName};

use crate::{
    audit::{AuditLog, AuditedClient, CallEntry},
    consent::wire,
    error::RequestError,
    log,
    options::Options,
    policy::{PolicyLoadError, load_policy, policy_file},
};

/// What the policy says of the call.
#[must_use]
pub enum Verdict<'a> {
    /// No `deny` or `ask` rule matches, so the client decides as it does alone.
    Pass,
    /// A person must be asked.
    Ask(Restriction),
    /// It must not be made.
    Deny(Restriction),
    /// The policy cannot be read, so it must not be made.
    BrokenPolicy(&'a PolicyLoadError),
}

/// A rule that matches one of the tools that the call could be for.
pub struct Restriction {
    /// The rule and its file, in words.
    pub rule: String,
    /// Whether the call could be for no other server, and its tool's name is known.
    pub is_certain: bool,
    target: Target,
    ruling: Ruling,
}

impl Restriction {
    /// The server's name, or the rule's pattern for it.
    pub fn server(&self) -> &str {
        &self.target.server
    }

    /// The tool's name, or the rule's pattern for it.
    pub fn tool(&self) -> &str {
        &self.target.tool
    }

    /// Why the rule could not judge an argument, if so.
    pub fn hint(&self) -> Option<&'static str> {
        self.ruling.hint()
    }
}

/// A model's call that no gateway will see.
pub struct OutsideCall<'a> {
    options: Options,
    traced: &'a TracedCall,
    arguments: Option<&'a Arguments>,
    client: Client,
    conversation: ConversationId,
    policy: Result<Policy, PolicyLoadError>,
}

fn target(server: &str, tool: &str) -> Target {
    Target::new(server.into(), 0, tool.into(), Standing::Gated)
}

impl<'a> OutsideCall<'a> {
    /// Reads the policy. Without `arguments`, every rule on arguments counts as met.
    pub fn new(
        context: Context,
        client: Client,
        conversation: ConversationId,
        traced: &'a TracedCall,
        arguments: Option<&'a Arguments>,
    ) -> Self {
        let options = Options {
            rules_of: Some(client),
            ..Options::new(context)
        };
        let policy = load_policy(&options, traced.project.as_ref(), &mut Reader::waiting());
        Self {
            options,
            traced,
            arguments,
            client,
            conversation,
            // `servers` chooses what a gateway serves, and would hide the rules for any other server.
            policy: policy.map(Policy::with_every_server),
        }
    }

    /// The strictest ruling on any tool that the call could be for.
    pub fn verdict(&self) -> Verdict<'_> {
        let policy = match &self.policy {
            Ok(policy) => policy,
            Err(error) => return Verdict::BrokenPolicy(error),
        };
        let mut verdict = Verdict::Pass;
        for destination in &self.traced.destinations {
            for target in self.targets(policy, destination) {
                let ruling = policy.rule_on_arguments(&target, Source::Model, self.arguments());
                if ruling.ground.mode().is_some() {
                    continue;
                }
                if ruling.effect == Effect::Deny {
                    return Verdict::Deny(self.restriction(destination, target, ruling));
                }
                if ruling.effect == Effect::Ask && matches!(verdict, Verdict::Pass) {
                    verdict = Verdict::Ask(self.restriction(destination, target, ruling));
                }
            }
        }
        verdict
    }

    /// The broker cannot decode the empty text, and then lets every `deny` and `ask` on arguments count.
    fn arguments(&self) -> &str {
        self.arguments.map_or("", Arguments::as_str)
    }

    /// For each rule that could cover `destination`, a tool that it does cover.
    fn targets(&self, policy: &Policy, destination: &Destination) -> Vec<Target> {
        let mut targets = Vec::new();
        for rule in policy.rules() {
            if rule.effect() == Effect::Allow || policy.why_unused(rule).is_some() {
                continue;
            }
            let Destination { server, tool } = destination;
            let server = self.spelling(server, rule.covers_server(server.text()), rule.servers());
            let tool = self.spelling(tool, rule.covers_tool(tool.text()), rule.tools());
            if let (Some(server), Some(tool)) = (server, tool) {
                let target = target(&server, &tool);
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
        }
        targets
    }

    /// A spelling of `name` that one of a rule's `patterns` matches. A pattern matches its own text.
    fn spelling(
        &self,
        name: &TracedName,
        is_covered: bool,
        patterns: Vec<String>,
    ) -> Option<String> {
        if is_covered && !name.text().is_empty() {
            return Some(name.text().into());
        }
        if patterns.is_empty() {
            return Some("*".into());
        }
        let is_trimmed = profile(self.client).hook().trims_names;
        patterns
            .into_iter()
            .find(|pattern| names::could_match(pattern, name, is_trimmed))
    }

    fn restriction(
        &self,
        destination: &Destination,
        target: Target,
        ruling: Ruling,
    ) -> Restriction {
        let mut all = self.traced.destinations.iter();
        let is_whole = |name| !matches!(name, &TracedName::Start(_));
        let mut rule = format!("the {}", ruling.ground);
        if !ruling.ground.is_administrators() {
            rule += &format!(" of {}", policy_file(&self.options.context).display());
        }
        Restriction {
            rule,
            is_certain: all.all(|other| other.server == destination.server)
                && is_whole(&destination.server)
                && is_whole(&destination.tool),
            target,
            ruling,
        }
    }

    /// The arguments as a dialog shows them, if they are known.
    pub fn dialog_text(&self) -> Option<String> {
        let view = CallView::of(self.arguments?.as_str()).fit(wire::dialog_room());
        Some(wire::in_dialog(&view, "Parts are cut."))
    }

    /// Logs that the call was denied by `restriction`, or for want of a way to ask.
    pub fn log_refusal(&self, restriction: &Restriction) {
        let Ok(policy) = &self.policy else { return };
        let target = &restriction.target;
        let arguments = self.arguments().into();
        let call = Call::new(
            self.conversation.clone(),
            Source::Model,
            target.clone(),
            arguments,
        );
        let hash = call.hash();
        let evaluation = Broker::default().evaluate(policy, call, Duration::ZERO, || None);
        if let Evaluation::Refused(refusal) = evaluation {
            self.log(&target.server, &target.tool, |mut entry| {
                entry.set_hash(hash);
                entry.refused_by_broker(&refusal, target);
            });
        }
    }

    /// Logs that the call was denied because the policy cannot be read.
    pub fn log_broken_policy(&self) {
        if let (Err(error), Some(likeliest)) = (&self.policy, self.traced.destinations.first()) {
            let error = RequestError::policy(error.to_string());
            self.log(likeliest.server.text(), likeliest.tool.text(), |entry| {
                entry.refused_before_broker(&error, self.arguments());
            });
        }
    }

    fn log(&self, server: &str, tool: &str, write: impl FnOnce(CallEntry<'_>)) {
        let project = self.traced.project.as_ref().map(|project| &*project.root);
        let client = AuditedClient {
            name: Rc::new(RefCell::new(self.client.to_string())),
            connection: self.conversation.clone(),
        };
        let audit = AuditLog::open(&self.options.context, project, Some(client));
        write(CallEntry::new(&audit, server, tool, Source::Model));
        audit.flush();
        log::flush();
    }
}
