//! Dynamic programming over pairs of connected sets of items, after Moerkotte and Neumann's DPccp. Past a budget, and
//! between sets that nothing connects, joins are chosen greedily.

use firesteel_plan::Plan;
use rustc_hash::FxHashMap;

use super::graph::{Graph, Items, Joined, members};
use crate::statistics::KeyPair;

/// The most sets and pairs of sets that dynamic programming may try.
const BUDGET: usize = 3000;
/// Larger regions would nearly always exceed the budget.
const MAX_EXHAUSTIVE_ITEMS: usize = 14;

/// The cheapest plan that was found for all of the items.
pub fn cheapest(graph: &Graph) -> Option<Plan> {
    let singles = graph.singles.iter().map(|single| (single.items, Best { joined: *single, sides: None }));
    let mut search = Search { graph, best: singles.collect(), budget: BUDGET, keys: Vec::new() };
    let all = graph.singles.iter().fold(0, |all, single| all | single.items);
    if graph.singles.len() > MAX_EXHAUSTIVE_ITEMS || search.exhaustively().is_none() || !search.best.contains_key(&all)
    {
        search.greedily()?;
    }
    graph.plan(all, &|items| search.best.get(&items)?.sides)
}

#[derive(Clone, Copy)]
struct Best {
    joined: Joined,
    sides: Option<(Items, Items)>,
}

struct Search<'a> {
    graph: &'a Graph<'a>,
    best: FxHashMap<Items, Best>,
    budget: usize,
    keys: Vec<KeyPair>,
}

/// Each subset of `set` but the empty one, none before its own subsets.
fn subsets(set: Items) -> impl Iterator<Item = Items> {
    let next = move |subset: &Items| Some(subset.wrapping_sub(set) & set).filter(|next| *next != 0);
    std::iter::successors(next(&0), next)
}

/// The items numbered `at` or lower.
fn up_to(at: usize) -> Items {
    Items::MAX >> (Items::BITS as usize - 1 - at)
}

impl Search<'_> {
    fn neighbours(&self, set: Items) -> Items {
        members(set).fold(0, |all, at| all | self.graph.neighbours[at]) & !set
    }

    fn join(&mut self, a: Items, b: Items) -> Option<Best> {
        let (left, right) = self.graph.arrange(self.best.get(&a)?.joined, self.best.get(&b)?.joined)?;
        Some(Best { joined: self.graph.join(left, right, &mut self.keys), sides: Some((left.items, right.items)) })
    }

    fn keep_if_cheapest(&mut self, candidate: Best) {
        let best = self.best.entry(candidate.joined.items).or_insert(candidate);
        if candidate.joined.cost < best.joined.cost {
            *best = candidate;
        }
    }

    /// `None` once the budget is spent.
    fn exhaustively(&mut self) -> Option<()> {
        for at in (0..self.graph.singles.len()).rev() {
            self.pair_with_others(1 << at)?;
            self.grow(1 << at, up_to(at), &mut Self::pair_with_others)?;
        }
        Some(())
    }

    /// Visits each connected set that adds to `set` some items that are not `excluded`.
    fn grow(
        &mut self,
        set: Items,
        excluded: Items,
        visit: &mut dyn FnMut(&mut Self, Items) -> Option<()>,
    ) -> Option<()> {
        let neighbours = self.neighbours(set) & !excluded;
        for more in subsets(neighbours) {
            self.budget = self.budget.checked_sub(1)?;
            visit(self, set | more)?;
        }
        subsets(neighbours).try_for_each(|more| self.grow(set | more, excluded | neighbours, visit))
    }

    fn pair_with_others(&mut self, set: Items) -> Option<()> {
        let excluded = set | up_to(set.trailing_zeros() as usize);
        let neighbours = self.neighbours(set) & !excluded;
        let pair = &mut |search: &mut Self, other: Items| {
            search.join(set, other).into_iter().for_each(|candidate| search.keep_if_cheapest(candidate));
            Some(())
        };
        for at in members(neighbours) {
            self.budget = self.budget.checked_sub(1)?;
            pair(self, 1 << at)?;
            self.grow(1 << at, excluded | (neighbours & up_to(at)), pair)?;
        }
        Some(())
    }

    /// Keeps making the join that gives the fewest rows, of connected sets while there are any.
    fn greedily(&mut self) -> Option<()> {
        let mut parts: Vec<Items> = self.graph.singles.iter().map(|single| single.items).collect();
        let mut tried = FxHashMap::default();
        while parts.len() > 1 {
            let mut chosen: Option<((bool, f64, f64), Best)> = None;
            for (at, &a) in parts.iter().enumerate() {
                let neighbours = self.neighbours(a);
                for &b in &parts[..at] {
                    let Some(candidate) = *tried.entry((a, b)).or_insert_with(|| self.join(a, b)) else { continue };
                    let rank = (neighbours & b == 0, candidate.joined.rows, candidate.joined.cost);
                    if chosen.is_none_or(|(best, _)| rank < best) {
                        chosen = Some((rank, candidate));
                    }
                }
            }
            let (_, best) = chosen?;
            self.keep_if_cheapest(best);
            parts.retain(|part| part & best.joined.items == 0);
            parts.push(best.joined.items);
        }
        Some(())
    }
}
