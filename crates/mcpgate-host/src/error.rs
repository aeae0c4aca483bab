//! Why a request did not get its server's answer, and how the caller is told.

use mcpgate_broker::{
    ADMINISTRATOR_FILE, Effect, Ground, Mode, Outcome, Policy, Refusal, Ruling, Target,
};
use mcpgate_gate::{Held, HeldKind, State};
use mcpgate_mcp::{ErrorObject, Failure, frame::code};
use mcpgate_text::{shell_word, visible_lines};
use serde_json::{Value, json};

/// Ends a refusal whose remedy a model must not try by itself.
const FOR_THE_MODEL: &str = "\nOnly the user can do that, in a terminal of their own.";
const POLICY_FILE: &str = "~/.config/mcpgate/policy.toml";

pub(crate) fn error_with_data(code: i32, message: &str, data: Value) -> ErrorObject {
    ErrorObject::from_json(json!({"code": code, "message": message, "data": data}).to_string())
}

/// Who refused a request, and on what ground.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalReason {
    /// The gate does not let the server run.
    Gate(HeldKind),
    /// The policy or a person did not let the call pass.
    Consent(Outcome),
}

impl RefusalReason {
    pub(crate) const APPROVAL_CHANGED: Self = Self::Gate(HeldKind::State(State::ApprovalChanged));
    pub(crate) const NEEDS_AUTH: Self = Self::Gate(HeldKind::State(State::NeedsAuth));
    const POLICY: Self = Self::Consent(Outcome::Policy);

    /// The reason's name in replies and in the audit log.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gate(kind) => kind.as_str(),
            Self::Consent(outcome) => outcome.as_str(),
        }
    }
}

/// Why a request has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestError {
    /// The gate, the policy or a person said no.
    #[error("{text}")]
    Refused {
        /// The reason, for programs.
        reason: RefusalReason,
        /// The cause and the remedy, for the caller to read.
        text: String,
    },
    /// The client's own settings forbid the server or the tool.
    #[error(
        "{subject} is refused, because the client's own settings forbid it: {origin}\n  \
         only the user can change that"
    )]
    Forbidden {
        /// The server, or the tool and its server, in words.
        subject: String,
        /// The rule and where it stands.
        origin: String,
    },
    /// The administrator's policy came to forbid the tool while its call waited.
    #[error("{subject} was not run: the administrator's policy now forbids it ({origin}).")]
    ForbiddenByAdministrator {
        /// The tool and its server, in words.
        subject: String,
        /// The rule and where it stands.
        origin: String,
    },
    /// There is no such server, tool, prompt or resource, or there no longer is.
    #[error("{0}")]
    NotFound(String),
    /// The request is malformed or ambiguous.
    #[error("{0}")]
    Malformed(String),
    /// The server could not be reached, or died.
    #[error("{0}")]
    Failed(String),
    /// The server answered with an error.
    #[error("{0}")]
    Rpc(ErrorObject),
}

impl From<Held> for RequestError {
    fn from(held: Held) -> Self {
        if held.kind() == HeldKind::UnknownServer {
            return Self::NotFound(held.to_string());
        }
        Self::Refused {
            reason: RefusalReason::Gate(held.kind()),
            text: format!("{held}{FOR_THE_MODEL}"),
        }
    }
}

/// `mcpgate VERB SERVER TOOL` in backticks, ready to paste whatever the names hold.
fn command_for(verb: &str, target: &Target) -> String {
    let Target { server, tool, .. } = target;
    let looks_like_flag = server.starts_with('-') || tool.starts_with('-');
    let end_of_flags = if looks_like_flag { "-- " } else { "" };
    let (server, tool) = (shell_word(server), shell_word(tool));
    format!("`mcpgate {verb} {end_of_flags}{server} {tool}`")
}

/// How to have such a call pass without being asked. `ground` is why the broker asks.
fn way_to_stop_asking(ground: Ground, target: &Target, policy: &Policy) -> String {
    // `allow` takes such a name for a pattern, and would let other tools pass too.
    let allow = if target.tool.contains(['*', '?']) || target.server.contains(['*', '?']) {
        format!("write a rule for it in {POLICY_FILE}")
    } else {
        format!(
            "allow it in {POLICY_FILE} with {}",
            command_for("allow", target)
        )
    };
    let nearest_to_client = policy.allowed_modes().at_most(Mode::Client);
    if let Ground::AdministratorRule(..) = ground {
        format!("ask your administrator about the {ground}, which asks in every mode")
    } else if ground.mode().is_some() && nearest_to_client == Some(Mode::Default) {
        format!(
            "ask your administrator about `modes` in {ADMINISTRATOR_FILE}, under which no `allow` rule counts"
        )
    } else if ground.mode().is_some() && nearest_to_client != Some(Mode::Client) {
        format!("{allow}. {ADMINISTRATOR_FILE} does not allow mode client")
    } else if ground.mode() == Some(Mode::Client) {
        allow
    } else if ground.mode().is_some() {
        format!(
            "{allow}. With `--mode client`, `mcpgate run` leaves the asking to a client that has \
             prompts of its own"
        )
    } else if let Ground::ClientRule(_) = ground {
        format!("change the rule that asks: {}", ground.describe(target))
    } else {
        format!(
            "change the {ground} of {POLICY_FILE}, which asks even with `--mode client`. See more with {}",
            command_for("explain", target)
        )
    }
}

/// Why the broker refused a call, and what can be done. `ground` is that of the policy's ruling.
fn advice(refusal: &Refusal, target: &Target, ground: Ground, policy: &Policy) -> String {
    let unanswered = |cause: &str| {
        format!(
            "{cause}\n  keep `mcpgate watch` or `mcpgate console` open to answer the next one, or {}.{FOR_THE_MODEL}",
            way_to_stop_asking(ground, target, policy)
        )
    };
    match refusal.outcome {
        Outcome::Policy if ground == Ground::ClientRule(Effect::Deny) => format!(
            "the client's own settings forbid it: {}\n  change that rule to let it pass.{FOR_THE_MODEL}",
            ground.describe(target)
        ),
        Outcome::Policy if ground.is_administrators() => format!(
            "the administrator's policy forbids it ({ground})\n  \
             only an administrator can change that; see more with {}",
            command_for("explain", target)
        ),
        Outcome::Policy => format!(
            "{POLICY_FILE} forbids it ({})\n  see what to change with {}{FOR_THE_MODEL}",
            refusal.decider,
            command_for("explain", target)
        ),
        Outcome::Denied => "the user denied it. Do not try it again unless they ask.".into(),
        Outcome::Timeout => unanswered("nobody answered the request for consent in time"),
        Outcome::SurfaceClosed => unanswered("the request for consent was closed with no answer"),
        Outcome::NoApprover => unanswered("it needs consent, and there is nobody to ask"),
        Outcome::TooManyPending => format!(
            "too many calls already wait for consent\n  answer those in `mcpgate watch`, or {}.{FOR_THE_MODEL}",
            way_to_stop_asking(ground, target, policy)
        ),
        Outcome::Revoked => {
            "its server's definition changed while it waited. Call it again.".into()
        }
        // `Outcome` is not exhaustive. What remains is a cancellation or the end of the conversation.
        _ => "its caller went away.".into(),
    }
}

impl RequestError {
    pub(crate) fn refused(outcome: Outcome, text: String) -> Self {
        let reason = RefusalReason::Consent(outcome);
        Self::Refused { reason, text }
    }

    pub(crate) fn policy(text: String) -> Self {
        Self::refused(Outcome::Policy, text)
    }

    pub(crate) fn approval_changed(text: String) -> Self {
        let reason = RefusalReason::APPROVAL_CHANGED;
        Self::Refused { reason, text }
    }

    pub(crate) fn from_refusal(
        refusal: &Refusal,
        target: &Target,
        ruling: Ruling,
        policy: &Policy,
    ) -> Self {
        let Target { server, tool, .. } = target;
        let mut advice = advice(refusal, target, ruling.ground, policy);
        // The hint goes between the cause and what can be done. With no such line, the policy is not the cause.
        if let Some(hint) = ruling.hint() {
            advice = advice.replacen('\n', &format!("\n  {hint}\n"), 1);
        }
        let text = format!("{tool} on {server} was not run: {advice}");
        if refusal.outcome == Outcome::Revoked {
            Self::approval_changed(text)
        } else {
            Self::refused(refusal.outcome, text)
        }
    }

    /// Why the request was refused, if it was.
    pub(crate) fn reason(&self) -> Option<RefusalReason> {
        match self {
            Self::Refused { reason, .. } => Some(*reason),
            Self::Forbidden { .. } | Self::ForbiddenByAdministrator { .. } => {
                Some(RefusalReason::POLICY)
            }
            Self::NotFound(_) | Self::Malformed(_) | Self::Failed(_) | Self::Rpc(_) => None,
        }
    }

    /// Whether the policy or a person refused the request with `outcome`.
    pub(crate) fn is_refusal(&self, outcome: Outcome) -> bool {
        self.reason() == Some(RefusalReason::Consent(outcome))
    }

    /// What the user is told, unless this is no refusal or is their own doing.
    pub(crate) fn for_user(&self) -> Option<String> {
        let opening = match self.reason()? {
            RefusalReason::Consent(
                Outcome::Denied | Outcome::Cancelled | Outcome::ConversationEnded,
            ) => return None,
            RefusalReason::Consent(_) => "",
            // The gate's text is about the server alone.
            RefusalReason::Gate(_) => "a call was refused: ",
        };
        Some(format!("{opening}{}", self.text_for_user()))
    }

    /// The text, less what is said only to a model.
    pub fn text_for_user(&self) -> String {
        let text = self.to_string();
        text.strip_suffix(FOR_THE_MODEL).unwrap_or(&text).into()
    }

    /// The same error for a caller who is the user, and not a model.
    pub(crate) fn addressed_to_user(mut self) -> Self {
        if let Self::Refused { text, .. } = &mut self
            && let Some(kept) = text.strip_suffix(FOR_THE_MODEL)
        {
            text.truncate(kept.len());
        }
        self
    }

    /// Whether a call can end like this because its server was revoked.
    pub(crate) fn can_follow_revocation(&self) -> bool {
        match self {
            Self::Refused { reason, .. } => {
                matches!(reason, RefusalReason::Gate(_)) && *reason != RefusalReason::NEEDS_AUTH
            }
            Self::NotFound(_) | Self::Failed(_) => true,
            Self::Forbidden { .. }
            | Self::ForbiddenByAdministrator { .. }
            | Self::Malformed(_)
            | Self::Rpc(_) => false,
        }
    }

    /// The outcome that the audit log records.
    pub(crate) fn audit_name(&self) -> &'static str {
        match self {
            Self::Refused { reason, .. } => reason.as_str(),
            Self::Forbidden { .. } | Self::ForbiddenByAdministrator { .. } => {
                RefusalReason::POLICY.as_str()
            }
            Self::NotFound(_) | Self::Malformed(_) => "unknown",
            Self::Failed(_) | Self::Rpc(_) => "failed",
        }
    }

    /// As the reply to a tool call: a result that the model can read, unless it is the server's own error.
    pub(crate) fn into_tool_reply(self) -> Result<String, ErrorObject> {
        if let Self::Rpc(error) = self {
            return Err(error);
        }
        let content = json!({"type": "text", "text": visible_lines(&self.to_string())});
        let mut result = json!({"content": [content], "isError": true});
        if let Some(reason) = self.reason() {
            result["_meta"] = refusal_data(reason);
        }
        Ok(result.to_string())
    }

    pub(crate) fn into_rpc_error(self) -> ErrorObject {
        let refusal = |reason, text: &str| {
            error_with_data(
                code::INVALID_PARAMS,
                &visible_lines(text),
                refusal_data(reason),
            )
        };
        match self {
            Self::Refused { reason, text } => refusal(reason, &text),
            Self::Forbidden { .. } | Self::ForbiddenByAdministrator { .. } => {
                refusal(RefusalReason::POLICY, &self.to_string())
            }
            Self::NotFound(text) | Self::Malformed(text) => {
                ErrorObject::new(code::INVALID_PARAMS, &visible_lines(&text))
            }
            Self::Failed(text) => ErrorObject::new(code::INTERNAL_ERROR, &visible_lines(&text)),
            Self::Rpc(error) => error,
        }
    }
}

fn refusal_data(reason: RefusalReason) -> Value {
    json!({"mcpgate/refusal": {"reason": reason.as_str()}})
}

/// A failure that the protocol crate has no case for.
pub(crate) fn broken(why: impl Into<String>) -> Failure {
    Failure::Broken(why.into())
}
