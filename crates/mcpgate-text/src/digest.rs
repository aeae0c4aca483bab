//! SHA-256, in the `sha256:<hex>` form that every stored format uses.

use std::{fmt, io, str::FromStr};

use sha2::{Digest as _, Sha256};

const PREFIX: &str = "sha256:";
const EXPECTED_FORM: &str = "a digest is `sha256:` and 64 hex digits";

/// A SHA-256 digest. It prints and parses as `sha256:<64 hex digits>`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The hex digits alone, for file names.
    pub fn hex(&self) -> String {
        const_hex::encode(self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PREFIX)?;
        f.write_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut bytes = [0; 32];
        // The decoder would also take `0x` before the digits.
        let digits = text
            .strip_prefix(PREFIX)
            .filter(|digits| digits.len() == 64);
        let digits = digits.ok_or(EXPECTED_FORM)?;
        const_hex::decode_to_slice(digits, &mut bytes).map_err(|_| EXPECTED_FORM)?;
        Ok(Self(bytes))
    }
}

/// Makes a [`Digest`] of bytes that come in pieces.
#[derive(Default)]
pub struct Hasher(Sha256);

impl Hasher {
    /// Adds the next piece.
    pub fn update(&mut self, piece: impl AsRef<[u8]>) {
        self.0.update(piece);
    }

    /// The digest of all the pieces, joined.
    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

/// The digest of all that `reader` yields.
pub fn digest_of_reader(mut reader: impl io::Read) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    let mut chunk = [0; 16 * 1024];
    loop {
        let length = reader.read(&mut chunk)?;
        if length == 0 {
            return Ok(hasher.finish());
        }
        hasher.update(&chunk[..length]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_read_back_only_from_the_form_that_it_prints() {
        let digest = Digest::of("abc");
        let digits = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(digest.to_string(), format!("sha256:{digits}"));
        assert_eq!(digest.to_string().parse(), Ok(digest));
        for text in [
            digits.into(),
            format!("sha256:0x{digits}"),
            format!("sha256:0x{}", &digits[2..]),
            format!("sha256:{}", &digits[1..]),
        ] {
            assert_eq!(text.parse::<Digest>(), Err(EXPECTED_FORM), "{text}");
        }
    }
}
