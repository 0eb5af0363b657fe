//! What surrounds a certificate's argument: its version, its problem's fingerprint and its checksum.
//! These turn a mix-up or damage into a clear message. No claim rests on them.

use serde::{Deserialize, Serialize};

use super::{CheckResult, Claim, DependentLists, ProofLine, require};
use crate::model::{Problem, compute_fingerprint};

const FORMAT: &str = "stagefit-certificate";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct CertificateHeader {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct CertificateFooter {
    checksum: u32,
}

/// The text of a certificate.
pub(crate) fn seal(claim: &Claim, dependencies: &DependentLists, lines: &[ProofLine]) -> String {
    let mut text = to_json_line(&CertificateHeader { format: FORMAT.into(), version: VERSION });
    text.extend([to_json_line(claim), to_json_line(dependencies)].into_iter().chain(lines.iter().map(to_json_line)));
    let checksum = compute_checksum(&text);
    text + &to_json_line(&CertificateFooter { checksum })
}

/// All lines but the footer, if the text is a complete certificate of this version.
pub(super) fn unseal(text: &str) -> CheckResult<&str> {
    let header = text.lines().next().and_then(|line| serde_json::from_str::<CertificateHeader>(line).ok());
    let version = header.filter(|header| header.format == FORMAT).ok_or("it is not a stagefit certificate")?.version;
    if version != VERSION {
        return Err(format!("it has version {version}, and this stagefit checks version {VERSION}"));
    }
    let (body, last) = text.trim_end().rsplit_once('\n').unwrap_or_default();
    let footer: CertificateFooter =
        serde_json::from_str(last).map_err(|_| "it is cut off: its last line is not a checksum")?;
    require(footer.checksum == compute_checksum(body), "it is damaged: its checksum is wrong").map(|()| body)
}

fn to_json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data can be written as JSON") + "\n"
}

/// It leaves out the ends of lines, which copying can change.
pub(crate) fn compute_checksum(text: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    text.lines().for_each(|line| hasher.update(line.trim_end().as_bytes()));
    hasher.finalize()
}

/// A checksum of the limits, the reading, the blocks and the rules between them.
pub(crate) fn get_fingerprint(problem: &Problem) -> u32 {
    compute_fingerprint(&problem.program, &problem.chip, problem.control, problem.chip.resources.len())
}

/// Whether a certificate with this fingerprint is for `problem`. Resources at the end of the chip that nothing uses
/// change no step, so the certificate's chip need not have had them.
pub(crate) fn matches_fingerprint(problem: &Problem, fingerprint: u32) -> bool {
    let (program, resource_count) = (&problem.program, problem.chip.resources.len());
    let is_used = |resource: usize| {
        program.blocks.iter().any(|block| block.get_demand(resource, 1) > 0)
            || program.groups.iter().any(|group| group.demand[resource] > 0)
    };
    let unused_count = (0..resource_count).rev().take_while(|&resource| !is_used(resource)).count();
    (resource_count - unused_count..=resource_count)
        .rev()
        .any(|count| compute_fingerprint(program, &problem.chip, problem.control, count) == fingerprint)
}
