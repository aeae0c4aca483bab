//! The members of a message that JSON-RPC names.

/// Each member's raw value, which can be `null`. Of two members with one key, the last counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are JSON-RPC's own")]
pub struct Envelope<'a> {
    pub jsonrpc: Option<&'a str>,
    pub id: Option<&'a str>,
    pub method: Option<&'a str>,
    pub result: Option<&'a str>,
    pub error: Option<&'a str>,
    /// Whether `params` is there, and could not be split into members.
    pub has_unsplit_params: bool,
}

impl<'a> Envelope<'a> {
    /// Takes one member. Any other than JSON-RPC's own is passed over.
    #[inline(always)]
    pub fn add(&mut self, key: &str, value: &'a str) {
        match key {
            "jsonrpc" => self.jsonrpc = Some(value),
            "id" => self.id = Some(value),
            "method" => self.method = Some(value),
            "result" => self.result = Some(value),
            "error" => self.error = Some(value),
            "params" => self.has_unsplit_params = true,
            _ => {}
        }
    }
}
