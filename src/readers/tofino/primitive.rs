//! One operation of an action in `context.json`, and the fields that it reads and writes.

use serde::Deserialize;
use serde_json::Value;

use super::strip_gress;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Primitive {
    pub name: String,
    operation: String,
    dst: Operand,
    /// As many ones as it writes bits of `dst`.
    dst_mask: Operand,
    src1: Operand,
    src2: Operand,
    src3: Operand,
    /// A hash is named `hash_` and its destination.
    idx: Operand,
    pub hash_inputs: Vec<String>,
    /// The instruction of a register, whose keys depend on the instruction.
    stateful_alu_details: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operand {
    r#type: String,
    name: String,
}

impl Operand {
    fn get_field(&self) -> Option<&str> {
        matches!(self.r#type.as_str(), "phv" | "header").then(|| strip_gress(&self.name))
    }

    /// A constant is written with or without its width, as `0` or `16w0`.
    fn get_constant(&self) -> Option<u128> {
        self.name.rsplit(['w', 's']).next().filter(|_| self.r#type == "immediate")?.parse().ok()
    }
}

impl Primitive {
    pub fn get_reads(&self) -> impl Iterator<Item = &str> {
        let steps = self.stateful_alu_details.as_object().into_iter().flat_map(|steps| steps.values());
        let register_inputs = steps.flat_map(|step| {
            let operands = [("operand_1_type", "operand_1_value"), ("operand_2_type", "operand_2_value")];
            operands.into_iter().filter_map(|(kind, value)| step[value].as_str().filter(|_| step[kind] == "phv"))
        });
        let sources = [&self.src1, &self.src2, &self.src3].into_iter().filter_map(Operand::get_field);
        sources.chain(self.hash_inputs.iter().map(String::as_str).chain(register_inputs).map(strip_gress))
    }

    pub fn get_write(&self) -> Option<&str> {
        self.dst.get_field().or_else(|| self.get_register_output().map(|(_, field)| field))
    }

    /// The constant that it assigns, if it does.
    pub fn get_constant(&self) -> Option<u128> {
        self.src1.get_constant().filter(|_| self.operation == "set")
    }

    /// The number of bits that it writes of [`Self::get_write`], if the compiler says.
    pub fn count_written_bits(&self) -> Option<u32> {
        self.dst_mask.name.parse().ok().map(u64::count_ones)
    }

    /// The minimum width of the hash that it writes to a field of `field_bits` bits. The compiler writes the slice
    /// `[31:0]` as `$310`, so this takes the narrowest slice with those digits.
    pub fn count_hash_bits(&self, field_bits: u32) -> Option<u32> {
        let slice = self.idx.name.strip_prefix("hash_")?.strip_prefix(&self.dst.name)?;
        let Some(digits) = slice.strip_prefix('$') else { return slice.is_empty().then_some(field_bits) };
        let get_width = |index: usize| {
            let (msb, lsb) = digits.split_at_checked(index)?;
            let msb = msb.parse().ok().filter(|&msb: &u32| msb < field_bits)?;
            Some(msb.checked_sub(lsb.parse().ok()?)? + 1)
        };
        (1..digits.len()).filter_map(get_width).min()
    }

    /// The register that it runs, and the field that receives the result.
    pub fn get_register_output(&self) -> Option<(&str, &str)> {
        Some((&self.dst.name, strip_gress(self.stateful_alu_details["output_dst"].as_str()?)))
    }

    /// Whether PHV allocation could have added it, to clear an overlaid field or to move a field between containers.
    pub fn may_be_initialization(&self) -> bool {
        self.operation == "set"
            && (self.src1.get_constant() == Some(0) || self.src1.get_field() == self.dst.get_field())
    }
}
