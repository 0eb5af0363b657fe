//! What each primitive does with its parameters.

use itertools::Itertools;
use serde_json::value::RawValue;

use super::{HeaderField, HeaderIndex, LIST, Resolver};
use crate::model::{Location, Result, format_count};
use crate::readers::p4::ir::{Effect, Expression, HASH, Role, Token, Variable};

/// Returns the minimum and maximum number of parameters of a known primitive. Compilers differ in some.
fn get_arity(op: &str) -> Option<(usize, usize)> {
    Some(match op {
        "drop" | "drop_packet" | "exit" | "no_op" | "Checksum" | "Hash" | "InternetChecksum" => (0, 0),
        "resubmit" | "recirculate" | "mark_to_drop" => (0, 1),
        "add_header" | "add_header_fast" | "remove_header" | "truncate" | "send_to_port" | "assert" | "assume" => {
            (1, 1)
        }
        "_jump" | "_InternetChecksum_clear" => (1, 1),
        "clone_ingress_pkt_to_egress" | "clone_egress_pkt_to_egress" | "generate_digest" | "log_msg" => (1, 2),
        "push" | "pop" => (1, 2),
        "assign" | "assign_VL" | "add_to_field" | "subtract_from_field" | "count" | "_Counter_count" => (2, 2),
        "assign_header" | "copy_header" | "assign_union" | "assign_header_stack" | "assign_union_stack" => (2, 2),
        "_jump_if_zero" | "_Random_read" | "_InternetChecksum_get" | "_InternetChecksum_get_state" => (2, 2),
        "_InternetChecksum_add" | "_InternetChecksum_subtract" | "_InternetChecksum_set_state" => (2, 2),
        "modify_field" | "_Meter_execute" => (2, 3),
        "modify_field_rng_uniform" | "register_read" | "register_write" | "execute_meter" => (3, 3),
        "_Hash_get_hash" | "_InternetChecksum_get_verify" | "modify_field_conditionally" => (3, 3),
        "modify_field_with_hash_based_offset" => (4, 4),
        "_Hash_get_hash_mod" => (5, 5),
        _ => get_binary_operator(op).map(|_| (3, 3))?,
    })
}

/// Returns the operator of a P4_14 primitive such as `add(d, a, b)`.
fn get_binary_operator(op: &str) -> Option<&str> {
    Some(match op {
        "add" => "+",
        "subtract" => "-",
        "bit_and" => "&",
        "bit_or" => "|",
        "bit_xor" => "^",
        "shift_left" => "<<",
        "shift_right" => ">>",
        "min" | "max" | "bit_nand" | "bit_nor" | "bit_xnor" | "bit_andca" | "bit_andcb" | "bit_orca" | "bit_orcb" => op,
        _ => return None,
    })
}

/// One call of a primitive.
pub struct Call<'r, 'a> {
    pub resolver: &'r mut Resolver<'a>,
    pub parameters: &'r [&'a RawValue],
    pub at: &'r Location,
}

impl<'a> Call<'_, 'a> {
    /// None if the primitive is not known.
    pub fn compute_effects(&mut self, op: &str) -> Result<Option<Vec<Effect>>> {
        let (Some((min, max)), count) = (get_arity(op), self.parameters.len()) else { return Ok(None) };
        if !(min..=max).contains(&count) {
            let found = format_count(count as u64, "parameter", "parameters");
            let takes = [min, max].into_iter().dedup().join(" or ");
            return Err(self.at.error(format!("{op} has {found}, but takes {takes}")));
        }
        let effects = match op {
            "assign" | "assign_VL" | "modify_field" if count == 2 => self.store(0, |call| call.parse_value(1)),
            "modify_field" => self.store(0, |call| call.apply("modify under a mask", &[0, 1, 2])),
            "modify_field_conditionally" => self.store(0, |call| call.apply("?", &[1, 2, 0])),
            "add_to_field" => self.store(0, |call| call.apply("+", &[0, 1])),
            "subtract_from_field" => self.store(0, |call| call.apply("-", &[0, 1])),
            "modify_field_with_hash_based_offset" => self.store(0, |call| call.apply(HASH, &[1, 2, 3])),
            "_Hash_get_hash" => self.store(1, |call| call.apply(HASH, &[0, 2])),
            "_Hash_get_hash_mod" => self.store(1, |call| call.apply(HASH, &[0, 2, 3, 4])),
            "modify_field_rng_uniform" => self.store(0, |call| call.draw_random(&[1, 2])),
            "_Random_read" => self.store(1, |call| call.draw_random(&[0])),

            "register_read" => self.store(0, |call| call.access_array(1, &[2])),
            "execute_meter" | "_Meter_execute" if count == 3 => self.store(2, |call| call.access_array(0, &[1])),
            "register_write" => Ok(vec![Effect::Scatter(Vec::new(), self.access_array(0, &[1, 2])?)]),
            "count" | "_Counter_count" | "_Meter_execute" => {
                Ok(vec![Effect::Scatter(Vec::new(), self.access_array(0, &[1])?)])
            }

            "assign_header" | "copy_header" | "assign_union" | "assign_header_stack" | "assign_union_stack" => {
                self.copy_headers()
            }
            "add_header" | "add_header_fast" | "remove_header" => self.set_validity(op),
            "push" | "pop" => self.shift_stack(op == "push"),

            "drop" | "mark_to_drop" => self.mark_to_drop(),
            // BMv2 copies the fields of a list when the pipeline ends, so the call reads none of them.
            "clone_ingress_pkt_to_egress" | "clone_egress_pkt_to_egress" => self.add_request("clone"),
            "generate_digest" => self.add_request("digest"),
            "send_to_port" | "drop_packet" => self.add_request("port"),
            "resubmit" | "recirculate" | "truncate" => self.add_request(op),

            "exit" => Ok(vec![Effect::Exit]),
            "_jump" => Ok(vec![Effect::Jump(self.parse_jump_target(0)?, None)]),
            "_jump_if_zero" => Ok(vec![Effect::Jump(self.parse_jump_target(1)?, Some(self.parse_value(0)?))]),
            _ if op.starts_with("_InternetChecksum_") => self.apply_checksum(op),
            _ => match get_binary_operator(op) {
                Some(operator) => self.store(0, |call| call.apply(operator, &[1, 2])),
                // The rest does nothing, or serves to debug the software switch alone.
                None => self.resolver.apply_operator(LIST, self.parameters).map(|_| Vec::new()),
            },
        };
        effects.map(Some)
    }

    /// Assumes that the primitive reads and writes each of its parameters.
    pub fn compute_conservative_effects(&mut self) -> Result<Vec<Effect>> {
        let mut written = Vec::new();
        for parameter in self.parameters {
            written.extend(self.resolver.find_written(parameter)?.into_iter().flatten());
        }
        Ok(vec![Effect::Scatter(written, self.resolver.apply_operator(LIST, self.parameters)?)])
    }

    fn parse_value(&mut self, parameter: usize) -> Result<Expression> {
        self.resolver.parse_expression(self.parameters[parameter])
    }

    fn apply(&mut self, operator: &str, parameters: &[usize]) -> Result<Expression> {
        self.resolver
            .apply_operator(operator, &parameters.iter().map(|&position| self.parameters[position]).collect_vec())
    }

    fn store(&mut self, target: usize, value: impl FnOnce(&mut Self) -> Result<Expression>) -> Result<Vec<Effect>> {
        let value = value(self)?;
        self.resolver.assign(self.parameters[target], value)
    }

    fn draw_random(&mut self, parameters: &[usize]) -> Result<Expression> {
        Ok([self.apply(LIST, parameters)?, vec![Token::Unknown, Token::apply("random", 2)]].concat())
    }

    fn parse_name(&self, parameter: usize) -> Result<(String, String)> {
        let named = self.resolver.parse_name(self.parameters[parameter])?;
        named.ok_or_else(|| self.at.error(format!("parameter {} must be a name", parameter + 1)))
    }

    fn access_array(&mut self, array: usize, operands: &[usize]) -> Result<Expression> {
        let ((kind, name), mut tokens) = (self.parse_name(array)?, self.apply(LIST, operands)?);
        tokens.pop();
        tokens.push(self.resolver.create_access(&kind, &name, operands.len(), self.at)?);
        Ok(tokens)
    }

    fn parse_constant(&mut self, parameter: usize) -> Result<Option<usize>> {
        Ok(if let [Token::Constant(value)] = &self.parse_value(parameter)?[..] { value.try_into().ok() } else { None })
    }

    fn parse_jump_target(&mut self, parameter: usize) -> Result<usize> {
        self.parse_constant(parameter)?.ok_or_else(|| self.at.error("the target of a jump must be a hex constant"))
    }

    fn find_headers(&self, parameter: usize) -> Result<Option<Vec<HeaderIndex>>> {
        self.resolver.find_headers(self.parameters[parameter], self.at)
    }

    /// The last request of a kind wins, so each kind is a variable.
    fn add_request(&mut self, kind: &str) -> Result<Vec<Effect>> {
        let value = if self.parameters.is_empty() { vec![Token::Unknown] } else { self.parse_value(0)? };
        Ok(vec![Effect::Assign(self.resolver.intern_variable(format!("{kind} request"), Role::Field), value)])
    }

    fn mark_to_drop(&mut self) -> Result<Vec<Effect>> {
        let (headers, at, mut fields) = (&self.resolver.headers, self.at, Vec::new());
        if self.parameters.is_empty() {
            let port = headers.find_built_in("standard_metadata", "egress_spec")?;
            fields.push(port.ok_or_else(|| at.error("drop needs the field standard_metadata.egress_spec"))?);
            fields.extend(headers.find_built_in("intrinsic_metadata", "mcast_grp")?);
        } else {
            let (kind, name) = self.parse_name(0)?;
            for header in headers.find_headers(&kind, &name, at)? {
                fields.push(headers.find_header_field(header, "egress_spec", at)?);
                fields.extend(headers.find_header_field(header, "mcast_grp", at));
            }
        }
        let assign_unknown = |field| Ok(Effect::Assign(self.resolver.intern_field(field, at)?, vec![Token::Unknown]));
        fields.into_iter().map(assign_unknown).collect()
    }

    fn copy_headers(&mut self) -> Result<Vec<Effect>> {
        if let (Some(to), Some(from)) = (self.find_headers(0)?, self.find_headers(1)?)
            && let Some(mut effects) = self.copy_fields(&to, &from)?
        {
            if let [header] = to[..] {
                effects.extend(self.resolver.invalidate_siblings(header, self.at)?);
            }
            return Ok(effects);
        }
        self.store(0, |call| call.parse_value(1))
    }

    /// Field by field, if both sides have as many.
    fn copy_fields(&mut self, to: &[HeaderIndex], from: &[HeaderIndex]) -> Result<Option<Vec<Effect>>> {
        let (to, from) = (self.resolver.intern_headers(to, self.at)?, self.resolver.intern_headers(from, self.at)?);
        let copy = |(&to, &from): (&Variable, &Variable)| Effect::Assign(to, vec![Token::Variable(from)]);
        Ok((to.len() == from.len()).then(|| to.iter().zip(&from).map(copy).collect()))
    }

    fn set_validity(&mut self, op: &str) -> Result<Vec<Effect>> {
        let is_valid = op != "remove_header";
        let Some(headers) = self.find_headers(0)? else { return self.store(0, |_| Ok(vec![Token::Unknown])) };
        let mut effects = Vec::new();
        for header in headers {
            // BMv2 zeroes the fields of a header that was not valid.
            effects.extend(self.assign_validity(header, is_valid, op == "add_header")?);
            if is_valid {
                effects.extend(self.resolver.invalidate_siblings(header, self.at)?);
            }
        }
        Ok(effects)
    }

    fn assign_validity(&mut self, header: HeaderIndex, is_valid: bool, resets_fields: bool) -> Result<Vec<Effect>> {
        let bit = self.resolver.intern_field(HeaderField::validity(header), self.at)?;
        let fields = if resets_fields { self.resolver.intern_headers(&[header], self.at)? } else { Vec::new() };
        let resets = fields.into_iter().filter(|&field| field != bit).map(Effect::Reset);
        Ok(resets.chain([Effect::Assign(bit, vec![Token::Constant(is_valid.into())])]).collect())
    }

    fn shift_stack(&mut self, is_push: bool) -> Result<Vec<Effect>> {
        let count = if self.parameters.len() > 1 { self.parse_constant(1)? } else { Some(1) };
        let (Some(count), Some(_)) = (count, self.find_headers(0)?) else {
            return self.store(0, |call| call.resolver.apply_operator(LIST, call.parameters));
        };
        let (kind, name) = self.parse_name(0)?;
        let mut elements = self.resolver.headers.list_elements(&kind, &name, self.at)?;
        // Each element is copied before it is overwritten.
        if is_push {
            elements.reverse();
        }
        let mut effects = Vec::new();
        for (position, to) in elements.iter().enumerate() {
            match elements.get(position.saturating_add(count)) {
                Some(from) => effects.extend(self.copy_fields(to, from)?.into_iter().flatten()),
                None => to
                    .iter()
                    .try_for_each(|&header| self.assign_validity(header, false, true).map(|own| effects.extend(own)))?,
            }
        }
        Ok(effects)
    }

    /// One unit adds up all that an action gives it, so its state is a temporary.
    fn apply_checksum(&mut self, op: &str) -> Result<Vec<Effect>> {
        let (kind, name) = self.parse_name(0)?;
        self.resolver.state.find(&kind, &name, self.at)?;
        let state = self.resolver.intern_variable(format!("checksum {name}"), Role::Temporary);
        let with_state = |call: &mut Self, others: &[usize]| {
            Ok([vec![Token::Variable(state)], call.apply(LIST, others)?, vec![Token::apply(op, 2)]].concat())
        };
        match op.trim_start_matches("_InternetChecksum_") {
            "get" | "get_state" => self.store(1, |call| with_state(call, &[])),
            "get_verify" => self.store(1, |call| with_state(call, &[2])),
            "clear" => Ok(vec![Effect::Assign(state, vec![Token::Unknown])]),
            "set_state" => Ok(vec![Effect::Assign(state, self.parse_value(1)?)]),
            _ => Ok(vec![Effect::Assign(state, with_state(self, &[1])?)]),
        }
    }
}
