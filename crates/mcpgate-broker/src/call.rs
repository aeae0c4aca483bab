//! A tool call, and the context that the host derives for it.

use std::{fmt, sync::Arc};

use mcpgate_text::{Arguments, Digest};

use crate::effect::Effect;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

id! {
    /// Names one request for consent. It must be random, and must never reach the caller.
    RequestId
}
id! {
    /// Names one client connection, or one thread of it.
    ConversationId
}
id! {
    /// Names one place where a person can be asked.
    SurfaceId
}
id! {
    /// Names one showing of an MCP App.
    AppId
}

/// Who made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// The model.
    Model,
    /// An MCP App.
    McpApp,
    /// The user, from a command line.
    User,
}

impl Source {
    /// `model`, `mcp-app` or `user`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::McpApp => "mcp-app",
            Self::User => "user",
        }
    }
}

/// How far a tool's server is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// The server is the user's own.
    Own,
    /// The server is the user's own, and marks this tool `readOnlyHint`.
    OwnReadOnly,
    /// A repository had a say in the server, so its hints count for nothing.
    Gated,
}

/// A rule in the settings of the model's client that matches a call, and that the client cannot apply itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientRule {
    /// What the client would do.
    pub effect: Effect,
    /// The rule and where it stands, for a person to read.
    pub origin: Arc<str>,
}

impl ClientRule {
    /// A rule with this effect, which a person finds at `origin`.
    pub fn new(effect: Effect, origin: Arc<str>) -> Self {
        Self { effect, origin }
    }
}

/// The tool that a call is for, as the server knows it: never a proxy tool or a prefixed name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// The server's name.
    pub server: Arc<str>,
    /// A number that the host changes whenever the server's definition does.
    pub generation: u64,
    /// The tool's name.
    pub tool: Arc<str>,
    /// How far the server is believed.
    pub standing: Standing,
    /// The name that the user gave the server, if it is served under another. `deny` and `ask` rules cover both.
    pub original_name: Option<Arc<str>>,
    /// Whether a model's call reaches the host only after the client's own permission system has let it pass.
    pub is_checked_by_client: bool,
    /// The client's own rule on the call, if the broker is to apply one.
    pub client_rule: Option<ClientRule>,
}

impl Target {
    /// The tool `tool` of one generation of `server`.
    pub fn new(server: Arc<str>, generation: u64, tool: Arc<str>, standing: Standing) -> Self {
        Self {
            server,
            generation,
            tool,
            standing,
            original_name: None,
            is_checked_by_client: false,
            client_rule: None,
        }
    }
}

/// One tool call. Nothing in it can change once it is made.
#[derive(Debug)]
pub struct Call(Box<Parts>);

/// They are boxed because a call changes hands many times on its way to the server.
#[derive(Debug)]
struct Parts {
    conversation: ConversationId,
    source: Source,
    app: Option<AppId>,
    target: Target,
    arguments: String,
    hash: Digest,
}

impl Call {
    /// The same call, as made by the App `app`. Its source is then [`Source::McpApp`].
    #[must_use]
    pub fn made_by(mut self, app: AppId) -> Self {
        self.0.source = Source::McpApp;
        self.0.app = Some(app);
        self
    }

    /// The App that made it, if the host has named one.
    pub fn app(&self) -> Option<&AppId> {
        self.0.app.as_ref()
    }

    /// A call with `arguments` that a person and the server will read in the same way.
    pub fn checked(
        conversation: ConversationId,
        source: Source,
        target: Target,
        arguments: Arguments,
    ) -> Self {
        Self::new(conversation, source, target, arguments.into_string())
    }

    /// A call whose `arguments` are the exact JSON text that would be sent.
    ///
    /// The host must have refused duplicate keys in them. [`Call::checked`] leaves no way to forget that.
    pub fn new(
        conversation: ConversationId,
        source: Source,
        target: Target,
        arguments: String,
    ) -> Self {
        Self(Box::new(Parts {
            conversation,
            source,
            app: None,
            target,
            hash: Digest::of(&arguments),
            arguments,
        }))
    }

    /// The conversation that it belongs to.
    pub fn conversation(&self) -> &ConversationId {
        &self.0.conversation
    }

    /// Who made it.
    pub fn source(&self) -> Source {
        self.0.source
    }

    /// What it is for.
    pub fn target(&self) -> &Target {
        &self.0.target
    }

    pub(crate) fn arguments(&self) -> &str {
        &self.0.arguments
    }

    pub(crate) fn into_parts(self) -> (Target, String) {
        (self.0.target, self.0.arguments)
    }

    /// The SHA-256 of the arguments' bytes.
    pub fn hash(&self) -> Digest {
        self.0.hash
    }
}
