//! The system's random numbers.

use std::io;

/// 128 random bits, as hex.
pub fn random_id() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(const_hex::encode(bytes))
}
