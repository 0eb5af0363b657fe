//! What the conditions that a packet has passed say about later ones.

use num_bigint::{BigInt, Sign};

use super::{Term, TermId, TermLiteral, TermTable};

/// How deep `and`, `or` and `not` are followed.
const MAX_DEPTH: usize = 12;

/// Literals that all hold.
#[derive(Clone, Default)]
pub struct PathCondition(Vec<TermLiteral>);

/// `subject == bound` or `subject < bound`, which is the same as a term being `when`.
struct Comparison {
    subject: TermId,
    is_equality: bool,
    bound: BigInt,
    when: bool,
}

impl Comparison {
    fn from_term(terms: &TermTable, term: TermId) -> Self {
        let compare = |subject, is_equality, bound, when| Self { subject, is_equality, bound, when };
        if let Term::Apply(operator, operands) = &terms[term]
            && let [a, b] = operands[..]
        {
            match (operator.as_str(), terms.as_constant(a), terms.as_constant(b)) {
                ("==" | "<", _, Some(bound)) => return compare(a, operator == "==", bound.clone(), true),
                ("==", Some(bound), _) => return compare(b, true, bound.clone(), true),
                ("<", Some(bound), _) => return compare(b, false, bound + 1, false),
                _ => {}
            }
        }
        compare(term, true, BigInt::ZERO, false)
    }
}

impl PathCondition {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the conjunction with `more`, or `None` if it is contradictory.
    pub fn conjoin(&self, terms: &TermTable, more: &[TermLiteral]) -> Option<Self> {
        let (mut all, mut pending) = (self.clone(), more.to_vec());
        while let Some((term, holds)) = pending.pop() {
            match all.evaluate(terms, term) {
                Some(known) if known == holds => continue,
                Some(_) => return None,
                None => all.0.push((term, holds)),
            }
            match &terms[term] {
                Term::Apply(operator, parts) if operator == if holds { "and" } else { "or" } => {
                    pending.extend(parts.iter().map(|&part| (part, holds)));
                }
                Term::Apply(operator, parts) if operator == "not" => pending.extend(parts.iter().map(|&p| (p, !holds))),
                _ => {}
            }
        }
        // An earlier `a or b` may have lost both of its sides.
        let new = Self(all.0[self.0.len()..].to_vec());
        self.0.iter().all(|&(term, holds)| new.evaluate(terms, term) != Some(!holds)).then_some(all)
    }

    pub fn conjoin_all(&self, terms: &TermTable, other: &Self) -> Option<Self> {
        self.conjoin(terms, &other.0)
    }

    /// Keeps what also holds on another path to the same statement.
    pub fn keep_common(&mut self, other: &Self) {
        self.0.retain(|literal| other.0.contains(literal));
    }

    pub fn evaluate(&self, terms: &TermTable, term: TermId) -> Option<bool> {
        self.evaluate_to_depth(terms, term, MAX_DEPTH)
    }

    /// Returns the value that `choice` selects, if this condition decides it.
    pub fn resolve_choice(&self, terms: &TermTable, choice: TermId) -> Option<TermId> {
        let Term::Choice(literals, [chosen, other]) = &terms[choice] else { return None };
        let mut truths = literals.iter().map(|&(term, holds)| self.evaluate(terms, term).map(|truth| truth == holds));
        match truths.clone().any(|truth| truth == Some(false)) {
            true => Some(*other),
            false => truths.all(|truth| truth == Some(true)).then_some(*chosen),
        }
    }

    fn evaluate_to_depth(&self, terms: &TermTable, term: TermId, depth: usize) -> Option<bool> {
        if let Some(&(_, holds)) = self.0.iter().find(|literal| literal.0 == term) {
            return Some(holds);
        }
        let inner = |&part: &TermId| self.evaluate_to_depth(terms, part, depth.checked_sub(1)?);
        match &terms[term] {
            Term::Constant(value) => Some(*value != BigInt::ZERO),
            Term::Apply(operator, parts) if operator == "not" => inner(parts.first()?).map(|truth| !truth),
            Term::Apply(operator, parts) if operator == "and" || operator == "or" => {
                let (decisive, truths) = (operator == "or", parts.iter().map(inner).collect::<Vec<_>>());
                match truths.contains(&Some(decisive)) {
                    true => Some(decisive),
                    false => (!truths.contains(&None)).then_some(!decisive),
                }
            }
            _ => {
                let query = Comparison::from_term(terms, term);
                self.compare(terms, &query).map(|truth| truth == query.when)
            }
        }
    }

    fn compare(&self, terms: &TermTable, query: &Comparison) -> Option<bool> {
        let mask = terms.mask(query.subject);
        // Signed values get a range that is wider than any bound.
        let far = BigInt::from(4) << query.bound.bits();
        let is_unsigned = mask.sign() != Sign::Minus;
        let (mut low, mut high) = if is_unsigned { (BigInt::ZERO, mask.clone()) } else { (-&far, far) };
        let mut excluded = Vec::new();
        for &(term, holds) in &self.0 {
            let Comparison { subject, is_equality, bound, when } = Comparison::from_term(terms, term);
            match (is_equality, holds == when) {
                _ if subject != query.subject => {}
                (true, true) => (low, high) = (bound.clone(), bound),
                (true, false) => excluded.push(bound),
                (false, true) => high = high.min(bound - 1),
                (false, false) => low = low.max(bound),
            }
        }
        while excluded.contains(&low) {
            low += 1;
        }
        while excluded.contains(&high) {
            high -= 1;
        }
        let bound = &query.bound;
        match query.is_equality {
            true if *bound < low || *bound > high || excluded.contains(bound) => Some(false),
            true => (low == high).then_some(true),
            false if high < *bound => Some(true),
            false => (low >= *bound).then_some(false),
        }
    }
}
