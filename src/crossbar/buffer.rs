//! One input's buffer: eight linked lists in sixteen shared entries.

use std::hint::select_unpredictable;

use super::{ENTRIES, PORTS};

const QUEUES: usize = 2 * PORTS;

#[derive(Clone, Debug, Default)]
pub(super) struct Buffer<T> {
    entries: [T; ENTRIES],
    /// A tail points at itself.
    next: [u8; ENTRIES],
    /// A bit for each entry: the free list, inverted so that all zeros is the state after a reset.
    taken: u16,
    head: [u8; QUEUES],
    tail: [u8; QUEUES],
    /// A bit for each queue that holds a packet.
    pub valid: u8,
}

impl<T: Copy> Buffer<T> {
    /// Appends to a queue, unless the buffer is full.
    pub fn push(&mut self, queue: usize, item: T) -> bool {
        let entry = self.taken.trailing_ones() as u8;
        let Some(slot) = self.entries.get_mut(usize::from(entry)) else { return false };
        *slot = item;
        self.taken |= 1 << entry;
        let linked = self.valid >> queue & 1 == 1;
        self.next[usize::from(select_unpredictable(linked, self.tail[queue], entry))] = entry;
        self.next[usize::from(entry)] = entry;
        self.head[queue] = select_unpredictable(linked, self.head[queue], entry);
        self.tail[queue] = entry;
        self.valid |= 1 << queue;
        true
    }

    /// Takes the oldest item of a queue.
    pub fn pop(&mut self, queue: usize) -> Option<T> {
        if self.valid >> queue & 1 == 0 {
            return None;
        }
        let entry = self.head[queue];
        self.head[queue] = self.next[usize::from(entry)];
        self.valid &= !(u8::from(self.head[queue] == entry) << queue);
        self.taken &= !(1 << entry);
        Some(self.entries[usize::from(entry)])
    }

    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        std::iter::from_fn(|| (0..QUEUES).find_map(|queue| self.pop(queue)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_insertion_writes_the_new_address_to_two_next_pointers() {
        let mut buffer = Buffer::default();
        let list = |buffer: &Buffer<char>| (buffer.head[5], buffer.tail[5], buffer.next[3]);
        // Queue 0 takes the entries in between.
        assert!([0, 0, 0, 5, 0, 0].into_iter().all(|queue| buffer.push(queue, 'a')));
        assert_eq!(list(&buffer), (3, 3, 3));
        assert!(buffer.push(5, 'b'));
        assert_eq!((list(&buffer), buffer.next[6]), ((3, 6, 6), 6));
        assert_eq!((buffer.pop(5), buffer.valid), (Some('a'), 0b10_0001));
        assert_eq!((buffer.pop(5), buffer.valid), (Some('b'), 0b00_0001));
        assert!(buffer.push(7, 'c'));
        assert_eq!(buffer.head[7], 3, "the first free entry is taken");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn linked_lists_behave_as_plain_queues(steps in prop::collection::vec((any::<bool>(), 0..QUEUES), 0..400)) {
            let (mut buffer, mut plain) = (Buffer::default(), vec![VecDeque::new(); QUEUES]);
            for (item, (is_push, queue)) in steps.into_iter().enumerate() {
                if is_push {
                    let has_free_entry = plain.iter().flatten().count() < ENTRIES;
                    prop_assert_eq!(buffer.push(queue, item), has_free_entry);
                    plain[queue].extend(has_free_entry.then_some(item));
                } else {
                    prop_assert_eq!(buffer.pop(queue), plain[queue].pop_front());
                }
                prop_assert_eq!(buffer.valid >> queue & 1 == 0, plain[queue].is_empty());
            }
            prop_assert!(buffer.drain().eq(plain.into_iter().flatten()));
        }
    }
}
