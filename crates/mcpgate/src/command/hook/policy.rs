//! Applying the gate, and then the policy's `deny` and `ask`, to a call that no gateway will see.

use std::io;

use mcpgate_clients::{HookAsking, profile};
use mcpgate_gate::{Client, Context, Route, guard_and_trace};
use mcpgate_host::{
    hook_link::HookAdvice,
    outside::{OutsideCall, Restriction, Verdict},
};
use mcpgate_text::{shell_word, visible};

use super::{event::ToolUse, messages};
use crate::error::{CommandError, CommandResult};

/// How the client was started.
#[derive(Clone, Copy)]
pub(super) enum Start {
    Alone,
    UnderRun,
}

/// What the client is to ask a person before it makes the call.
pub(super) enum Question {
    Prompt { reason: String },
    Dialog { title: String, text: String },
}

impl Question {
    /// Answers the client, and shows `notices` too.
    pub(super) fn ask(self, client: Client, notices: Vec<String>) -> io::Result<()> {
        match self {
            Self::Prompt { reason } => messages::advise(client, HookAdvice::Ask(reason), notices),
            Self::Dialog { title, text } => {
                messages::ask_in_dialog(client, &title, &text, &notices)
            }
        }
    }
}

/// Denies the call with an error, or says what must be asked first.
pub(super) fn check(
    context: Context,
    client: Client,
    tool_use: &ToolUse,
    start: Start,
) -> CommandResult<Option<Question>> {
    let traced = guard_and_trace(context.clone(), client, &tool_use.attempt);
    let Some(traced) = traced.map_err(CommandError::problem)? else {
        return Ok(None);
    };
    let call = OutsideCall::new(
        context,
        client,
        tool_use.conversation.clone(),
        &traced,
        tool_use.arguments.as_ref(),
    );
    let (restriction, remedy) = match call.verdict() {
        Verdict::Pass => return Ok(None),
        Verdict::BrokenPolicy(error) => {
            call.log_broken_policy();
            return Err(CommandError::Problem(format!(
                "every call to a server is denied while the policy is broken: {}\n  \
                 {}; see `mcpgate doctor`",
                visible(&error.to_string()),
                visible(&error.remedy())
            )));
        }
        Verdict::Deny(restriction) => {
            let remedy = how_to_see_the_rule(&restriction, client, &traced.known_servers);
            (restriction, remedy)
        }
        Verdict::Ask(restriction) => match question(&restriction, &call, client, tool_use) {
            Some(question) => return Ok(Some(question)),
            None => (restriction, how_to_be_asked(client, start)),
        },
    };
    call.log_refusal(&restriction);
    let mut message = format!(
        "{} is denied by {}",
        subject(&restriction),
        rule(&restriction)
    );
    if let Some(hint) = restriction.hint() {
        message += &format!("\n  {hint}");
    }
    if let Some(doubt) = doubt(&restriction, &tool_use.attempt.route) {
        message += &format!("\n  {doubt}");
    }
    Err(CommandError::Problem(format!("{message}\n  {remedy}")))
}

fn subject(restriction: &Restriction) -> String {
    let (tool, server) = (visible(restriction.tool()), visible(restriction.server()));
    if restriction.is_certain {
        format!("{tool} on {server}")
    } else {
        format!("a call that could be {tool} on {server}")
    }
}

fn rule(restriction: &Restriction) -> String {
    visible(&restriction.rule).into_owned()
}

/// How the model can make a call that may be innocent in a way that can be judged.
fn doubt(restriction: &Restriction, route: &Route) -> Option<&'static str> {
    let names_no_server = matches!(route, Route::Script | Route::Proxy { server: None, .. });
    (names_no_server && !restriction.is_certain)
        .then_some("if it is for another tool, call `mcp` with both `server` and `tool`")
}

fn question(
    restriction: &Restriction,
    call: &OutsideCall<'_>,
    client: Client,
    tool_use: &ToolUse,
) -> Option<Question> {
    let (subject, rule) = (subject(restriction), rule(restriction));
    match profile(client).hook().asking {
        HookAsking::Prompt => Some(Question::Prompt {
            reason: format!("mcpgate asks before {subject}, by {rule}."),
        }),
        HookAsking::Dialog if tool_use.can_ask => Some(Question::Dialog {
            title: format!("allow {subject}?"),
            text: format!("{}\nby {rule}", call.dialog_text()?),
        }),
        HookAsking::Dialog | HookAsking::Impossible => None,
    }
}

fn how_to_see_the_rule(restriction: &Restriction, client: Client, known: &[String]) -> String {
    let (server, tool) = (restriction.server(), restriction.tool());
    if !known.iter().any(|name| name == server) {
        return "only an edit of that file changes this; `mcpgate log` lists the denials".into();
    }
    let names = format!("{} {}", shell_word(server), shell_word(tool));
    format!(
        "to see what would change that, run `mcpgate explain --client {client} -- {}`",
        visible(&names)
    )
}

fn how_to_be_asked(client: Client, start: Start) -> String {
    let remedy = match start {
        Start::Alone => {
            format!("start the client with `mcpgate run {client}`, where the broker asks")
        }
        Start::UnderRun => "put the server behind the broker; see `mcpgate add --help`".into(),
    };
    format!("{client} started this server itself, and its hook cannot ask you here: {remedy}")
}
