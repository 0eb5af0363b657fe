//! Symbolic values. Equal ones have one id, and casts, slices and concatenations are seen through, bit by bit.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use num_bigint::{BigInt, Sign};
use oxc_index::define_index_type;

use super::{Declaration, Variable};

/// Wider values are not followed bit by bit.
const MAX_BITS: u64 = 4096;

define_index_type! {
    pub struct TermId = u32;
}

/// A term, and whether it is other than zero.
pub type TermLiteral = (TermId, bool);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(BigInt),
    /// What a variable held at the start.
    Initial(Variable),
    Unknown(usize),
    /// One of the values that an event gave.
    Result(usize, usize),
    Apply(String, Vec<TermId>),
    /// The first value if all the literals hold, else the second.
    Choice(Vec<TermLiteral>, [TermId; 2]),
    /// Bits of other terms side by side, which takes no arithmetic.
    Wiring(Vec<BitSlice>),
    /// A term with the highest of so many bits spread upwards, which takes none either.
    Signed(TermId, u64),
}

/// `(source << shift) & mask`. Without a source it is the mask itself.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BitSlice {
    pub source: Option<TermId>,
    shift: i64,
    mask: BigInt,
}

/// Each term, with a mask of the bits that it can have. A negative mask has no highest bit.
#[derive(Default)]
pub struct TermTable(IndexMap<Term, BigInt>);

/// The mask of an unsigned value of this width.
pub fn get_mask(bits: u64) -> BigInt {
    if bits > MAX_BITS { get_unbounded_mask() } else { (BigInt::from(1) << bits) - 1 }
}

pub fn get_unbounded_mask() -> BigInt {
    BigInt::from(-1)
}

impl Declaration {
    pub fn mask(&self) -> BigInt {
        if self.is_signed { get_unbounded_mask() } else { get_mask(self.bits) }
    }
}

impl std::ops::Index<TermId> for TermTable {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        self.0.get_index(id.index()).expect("ids come from this table").0
    }
}

impl TermTable {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, term: Term, mask: BigInt) -> TermId {
        TermId::new(self.0.insert_full(term, mask).0)
    }

    pub fn mask(&self, id: TermId) -> &BigInt {
        &self.0[id.index()]
    }

    pub fn add_constant(&mut self, value: BigInt) -> TermId {
        self.add(Term::Constant(value.clone()), value)
    }

    pub fn as_constant(&self, id: TermId) -> Option<&BigInt> {
        if let Term::Constant(value) = &self[id] { Some(value) } else { None }
    }

    pub fn add_unknown(&mut self, mask: BigInt) -> TermId {
        self.add(Term::Unknown(self.len()), mask)
    }

    pub fn add_choice(&mut self, literals: Vec<TermLiteral>, [chosen, other]: [TermId; 2]) -> TermId {
        if chosen == other {
            return chosen;
        }
        self.add(Term::Choice(literals, [chosen, other]), self.mask(chosen) | self.mask(other))
    }

    /// What a variable holds once a value is stored in it.
    pub fn cast(&mut self, value: TermId, variable: &Declaration) -> TermId {
        if variable.is_signed {
            self.sign_extend(value, variable.bits)
        } else {
            self.apply_mask(value, &variable.mask())
        }
    }

    /// An operator that is kept as it is.
    pub fn add_opaque(&mut self, operator: &str, operands: Vec<TermId>) -> TermId {
        let is_test = matches!(operator, "==" | "<" | "and" | "or" | "not");
        self.add(Term::Apply(operator.into(), operands), if is_test { get_mask(1) } else { get_unbounded_mask() })
    }

    /// Comparisons come out as `==` and `<` alone.
    pub fn apply(&mut self, operator: &str, operands: Vec<TermId>) -> TermId {
        let simpler = match (operator, &operands[..]) {
            ("!=" | ">=" | "<=", &[a, b]) => {
                let opposite = [("!=", "=="), (">=", "<")].into_iter().find(|pair| pair.0 == operator);
                let opposite = self.apply(opposite.map_or(">", |pair| pair.1), vec![a, b]);
                Some(self.apply("not", vec![opposite]))
            }
            (">", &[a, b]) => Some(self.apply("<", vec![b, a])),
            ("?", &[condition, a, b]) => Some(match self.as_constant(condition) {
                Some(value) => [b, a][usize::from(*value != BigInt::ZERO)],
                None => self.add_choice(vec![(condition, true)], [a, b]),
            }),
            ("not", &[a]) => self.as_constant(a).map(|a| *a == BigInt::ZERO).map(|not| self.add_constant(not.into())),
            (_, &[a, b]) => self.fold_constants(operator, a, b).or_else(|| self.fold_wiring(operator, a, b)),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.add_opaque(operator, operands))
    }

    fn fold_constants(&mut self, operator: &str, a: TermId, b: TermId) -> Option<TermId> {
        let (a, b) = (self.as_constant(a)?, self.as_constant(b)?);
        let value = match operator {
            "+" => a + b,
            "-" => a - b,
            "*" if a.bits() + b.bits() <= MAX_BITS => a * b,
            "|" => a | b,
            "^" => a ^ b,
            "==" => (a == b).into(),
            "<" => (a < b).into(),
            _ => return None,
        };
        Some(self.add_constant(value))
    }

    fn fold_wiring(&mut self, operator: &str, a: TermId, b: TermId) -> Option<TermId> {
        let distance = self.as_constant(b).and_then(|b| u64::try_from(b).ok()).filter(|&bits| bits <= MAX_BITS);
        match operator {
            "&" => {
                let mut sides = [(a, b), (b, a)].into_iter();
                let (value, mask) = sides.find_map(|(value, mask)| Some((value, self.as_constant(mask)?.clone())))?;
                Some(self.apply_mask(value, &mask))
            }
            "<<" if self.mask(a).bits() <= MAX_BITS => Some(self.apply_shift(a, distance? as i64)),
            ">>" => Some(self.apply_shift(a, -(distance? as i64))),
            "|" if self.mask(a) & self.mask(b) == BigInt::ZERO => {
                Some(self.add_wiring([self.get_slices(a), self.get_slices(b)].concat()))
            }
            "two_comp_mod" => Some(self.sign_extend(a, distance?)),
            _ => None,
        }
    }

    /// A cast to a signed type. It only spreads the sign, but a constant that it changes is not followed.
    fn sign_extend(&mut self, value: TermId, bits: u64) -> TermId {
        match self.as_constant(value) {
            Some(constant) if constant.bits() >= bits => self.add_unknown(get_unbounded_mask()),
            Some(_) => value,
            None if self.mask(value).sign() == Sign::Minus || self.mask(value).bits() < bits => value,
            None => self.add(Term::Signed(value, bits), get_unbounded_mask()),
        }
    }

    fn apply_mask(&mut self, value: TermId, mask: &BigInt) -> TermId {
        if self.mask(value) & mask == *self.mask(value) {
            return value;
        }
        self.add_wiring(
            self.get_slices(value).into_iter().map(|slice| BitSlice { mask: slice.mask & mask, ..slice }).collect(),
        )
    }

    fn apply_shift(&mut self, value: TermId, left: i64) -> TermId {
        let shift = |slice: BitSlice| {
            let mask = if left < 0 { slice.mask >> -left } else { slice.mask << left };
            BitSlice { mask, shift: slice.source.map_or(0, |_| slice.shift + left), ..slice }
        };
        self.add_wiring(self.get_slices(value).into_iter().map(shift).collect())
    }

    pub fn get_slices(&self, id: TermId) -> Vec<BitSlice> {
        match &self[id] {
            Term::Wiring(slices) => slices.clone(),
            Term::Constant(value) => vec![BitSlice { source: None, shift: 0, mask: value.clone() }],
            _ => vec![BitSlice { source: Some(id), shift: 0, mask: self.mask(id).clone() }],
        }
    }

    pub fn add_wiring(&mut self, slices: Vec<BitSlice>) -> TermId {
        let mut joined = BTreeMap::<_, BigInt>::new();
        for slice in slices.into_iter().filter(|slice| slice.mask != BigInt::ZERO) {
            *joined.entry((slice.source, slice.shift)).or_default() |= slice.mask;
        }
        let slices: Vec<BitSlice> =
            joined.into_iter().map(|((source, shift), mask)| BitSlice { source, shift, mask }).collect();
        let mask = slices.iter().fold(BigInt::ZERO, |mask, slice| mask | &slice.mask);
        match slices[..] {
            [] | [BitSlice { source: None, .. }] => self.add_constant(mask),
            [BitSlice { source: Some(source), shift: 0, .. }] if *self.mask(source) == mask => source,
            _ => self.add(Term::Wiring(slices), mask),
        }
    }
}
