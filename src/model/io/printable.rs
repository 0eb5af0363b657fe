//! Escapes control characters in output to a terminal.

use std::io::{self, Write};

/// In UTF-8, each control character past ASCII is this byte and then its own number.
const LEAD: u8 = 0xc2;

/// Writes each control character but the line break as `\u001b`, which is text to a terminal and the same string in
/// JSON.
pub struct Printable<W> {
    out: W,
    /// A write may end in the middle of a character.
    has_pending_lead: bool,
}

impl<W> Printable<W> {
    /// Writes to `out`, which should be buffered.
    pub fn new(out: W) -> Self {
        Self { out, has_pending_lead: false }
    }
}

impl<W: Write> Write for Printable<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(&first) = bytes.first() else { return Ok(0) };
        let is_plain = |byte: u8| byte == b'\n' || !(byte.is_ascii_control() || byte == LEAD);
        match (std::mem::take(&mut self.has_pending_lead), first) {
            (true, 0xa0..) => self.out.write_all(&[LEAD, first])?,
            (false, LEAD) => self.has_pending_lead = true,
            (false, _) if is_plain(first) => {
                return self.out.write(&bytes[..bytes.iter().take_while(|&&byte| is_plain(byte)).count()]);
            }
            _ => write!(self.out, "\\u{first:04x}")?,
        }
        Ok(1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
