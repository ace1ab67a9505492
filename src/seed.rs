//! Seeded choices that come out the same on every machine, in any order.

use std::hash::Hasher;

use fnv::FnvHasher;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

/// A point in a tree of seeds. Each choice takes its own branch, so adding one shifts no other.
#[derive(Clone, Copy, Debug)]
pub struct Seed(u64);

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed).next_u64())
    }

    pub fn branch(self, label: &str) -> Self {
        let mut hasher = FnvHasher::with_key(self.0);
        hasher.write(label.as_bytes());
        Self::new(hasher.finish())
    }

    pub fn nth(self, index: u64) -> Self {
        Self::new(self.0.wrapping_add(index))
    }

    /// A number in `0..count`.
    pub fn below(self, count: u64) -> u64 {
        ((u128::from(self.0) * u128::from(count)) >> 64) as u64
    }

    /// A number in `0.0..1.0`.
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn pick<T>(self, items: &[T]) -> &T {
        &items[self.below(items.len() as u64) as usize]
    }

    /// The card that `turn` gets from a shuffled deck of `0..count`: none repeats until all are dealt.
    pub fn deal(self, turn: u64, count: u64) -> u64 {
        if count == 1 {
            return 0;
        }
        let deck = self.nth(turn / count);
        let mut stride = deck.nth(0).below(count);
        while greatest_common_divisor(stride, count) != 1 {
            stride += 1;
        }
        let card = u128::from(deck.below(count)) + u128::from(turn % count) * u128::from(stride);
        (card % u128::from(count)) as u64
    }

    pub fn deal_from<T>(self, turn: u64, items: &[T]) -> &T {
        &items[self.deal(turn, items.len() as u64) as usize]
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_deck_holds_each_card_once() {
        for count in 1..60 {
            for deck in 0..3 {
                let turns = deck * count..(deck + 1) * count;
                let cards: BTreeSet<_> = turns.map(|turn| Seed::new(7).deal(turn, count)).collect();
                assert_eq!(cards, (0..count).collect());
            }
        }
    }

    #[test]
    fn two_decks_are_not_dealt_in_step() {
        let (a, b) = (Seed::new(1).branch("a"), Seed::new(1).branch("b"));
        let same = (0..2000).filter(|&turn| a.deal(turn, 2) == b.deal(turn, 2)).count();
        assert!((850..1150).contains(&same), "{same}");
    }
}
