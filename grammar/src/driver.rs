//! Runs LALRPOP's tables over tokens that have more than one reading.
//!
//! Where the tables allow several readings of a token, all are followed side by side, building
//! nothing, until only one is left. Readings that reach the same state, or the end, are equally
//! valid, and the token's preferred one is taken.

use lalrpop_util::ParseError;
use lalrpop_util::state_machine::{ParserAction, ParserDefinition, SimulatedReduce};

use crate::actions::Context;
use crate::error::ParserError;
use crate::token::{Terminal, Token};
use crate::{MAX_DEPTH, SyntaxError};

/// A level of nesting holds fewer states than this on the stack.
const STATES_PER_LEVEL: usize = 16;
/// Past these bounds, looking ahead ends and the preferred surviving reading is taken.
const MAX_TRIALS: usize = 32;
const MAX_STEPS: usize = 2_048;

pub trait Tables:
    ParserDefinition<Location = usize, Token = Terminal, Error = SyntaxError, StateIndex: PartialEq>
{
}

impl<T> Tables for T where
    T: ParserDefinition<Location = usize, Token = Terminal, Error = SyntaxError, StateIndex: PartialEq>
{
}

/// Takes the place of LALRPOP's own loop, whose token stream it does not use.
pub fn drive<T: Tables>(context: &Context, mut tables: T, _: impl Iterator) -> Result<T::Success, ParserError> {
    let tokens = context.tokens;
    let mut states = vec![tables.start_state()];
    let mut symbols = Vec::new();
    let mut lookahead = Lookahead { pushed: Vec::new(), trials: Vec::new(), survivors: Vec::new(), too_deep: false };

    for (position, token) in tokens.iter().enumerate() {
        context.dialect.go_on(position)?;
        let span = token.span;
        if lookahead.too_deep || states.len() > MAX_DEPTH * STATES_PER_LEVEL {
            return Err(SyntaxError::too_deep(span).into());
        }
        let terminal = lookahead.choose(&tables, &states, token, &tokens[position + 1..]);
        let unexpected =
            || ParseError::UnrecognizedToken { token: (span.start, terminal, span.end), expected: Vec::new() };
        let index = tables.token_to_index(&terminal).ok_or_else(unexpected)?;
        loop {
            let action = tables.action(states[states.len() - 1], index);
            if let Some(state) = action.as_shift() {
                states.push(state);
                symbols.push((span.start, tables.token_to_symbol(index, terminal), span.end));
                break;
            }
            let rule = action.as_reduce().ok_or_else(unexpected)?;
            if let Some(result) = tables.reduce(rule, None, &mut states, &mut symbols) {
                return Err(result.err().unwrap_or_else(unexpected));
            }
        }
    }

    let location = tokens.last().map_or(0, |token| token.span.end);
    while let Some(rule) = tables.eof_action(states[states.len() - 1]).as_reduce() {
        if let Some(result) = tables.reduce(rule, None, &mut states, &mut symbols) {
            return result;
        }
    }
    Err(ParseError::UnrecognizedEof { location, expected: Vec::new() })
}

/// The top of an imagined stack.
#[derive(Clone, Copy)]
struct Top {
    /// Into the real stack or, past its end, into `Lookahead::pushed`.
    index: usize,
    depth: usize,
}

impl Top {
    fn real(index: usize) -> Self {
        Self { index, depth: index }
    }
}

/// One way to read the tokens looked at so far.
#[derive(Clone, Copy)]
struct Trial {
    first_reading: Terminal,
    top: Top,
}

struct Lookahead<T: Tables> {
    /// The states that trials have pushed, each with what lies beneath it.
    pushed: Vec<(T::StateIndex, Top)>,
    /// In order of preference.
    trials: Vec<Trial>,
    survivors: Vec<Trial>,
    /// One token closed more levels than may be open, as after a long run of `NOT`.
    too_deep: bool,
}

impl<T: Tables> Lookahead<T> {
    /// The reading of `token` that gets furthest into `rest`.
    fn choose(&mut self, tables: &T, stack: &[T::StateIndex], token: &Token, rest: &[Token]) -> Terminal {
        if let [only] = token.readings() {
            return *only;
        }
        let top = Top::real(stack.len() - 1);
        let has_action = |reading: &Terminal| {
            tables.token_to_index(reading).is_some_and(|index| !tables.action(stack[top.index], index).is_error())
        };
        let mut candidates = token.readings().iter().copied().filter(has_action);
        let Some(first) = candidates.next() else { return token.kind() };
        let Some(second) = candidates.next() else { return first };

        self.pushed.clear();
        self.trials.clear();
        for first_reading in [first, second].into_iter().chain(candidates) {
            if let Some(top) = self.step(tables, stack, top, Some(first_reading)) {
                self.trials.push(Trial { first_reading, top });
            }
        }
        self.race(tables, stack, rest).unwrap_or(first)
    }

    fn race(&mut self, tables: &T, stack: &[T::StateIndex], rest: &[Token]) -> Option<Terminal> {
        let mut rest = rest.iter();
        let mut steps = 0;
        loop {
            let leader = self.trials.first()?.first_reading;
            steps += self.trials.len();
            let decided = self.trials.iter().all(|trial| trial.first_reading == leader);
            if decided || self.trials.len() > MAX_TRIALS || steps > MAX_STEPS {
                return Some(leader);
            }
            self.advance(tables, stack, rest.next());
            if self.trials.is_empty() {
                return Some(leader);
            }
        }
    }

    /// Moves every trial over every reading of `token`. At the end, one that is complete survives.
    fn advance(&mut self, tables: &T, stack: &[T::StateIndex], token: Option<&Token>) {
        self.survivors.clear();
        for index in 0..self.trials.len() {
            let trial = self.trials[index];
            let Some(token) = token else {
                if self.step(tables, stack, trial.top, None).is_some() {
                    self.survivors.push(trial);
                    break;
                }
                continue;
            };
            for &reading in token.readings() {
                if let Some(top) = self.step(tables, stack, trial.top, Some(reading))
                    && !self.survivors.iter().any(|other| self.same_stack(stack, other.top, top))
                {
                    self.survivors.push(Trial { top, ..trial });
                }
            }
        }
        std::mem::swap(&mut self.trials, &mut self.survivors);
    }

    /// The stack after `terminal`, or after the end of the text, if the grammar allows it there.
    fn step(&mut self, tables: &T, stack: &[T::StateIndex], mut top: Top, terminal: Option<Terminal>) -> Option<Top> {
        let index = match terminal {
            Some(terminal) => Some(tables.token_to_index(&terminal)?),
            None => None,
        };
        for _ in 0..MAX_DEPTH + STATES_PER_LEVEL * 4 {
            let (state, _) = self.entry(stack, top);
            let action = index.map_or_else(|| tables.eof_action(state), |index| tables.action(state, index));
            if let Some(next) = action.as_shift() {
                return Some(self.push(stack, next, top));
            }
            let SimulatedReduce::Reduce { states_to_pop, nonterminal_produced } =
                tables.simulate_reduce(action.as_reduce()?)
            else {
                return Some(top);
            };
            for _ in 0..states_to_pop {
                top = self.entry(stack, top).1;
            }
            top = self.push(stack, tables.goto(self.entry(stack, top).0, nonterminal_produced), top);
        }
        self.too_deep = true;
        None
    }

    fn entry(&self, stack: &[T::StateIndex], top: Top) -> (T::StateIndex, Top) {
        match stack.get(top.index) {
            Some(&state) => (state, Top::real(top.index.saturating_sub(1))),
            None => self.pushed[top.index - stack.len()],
        }
    }

    fn push(&mut self, stack: &[T::StateIndex], state: T::StateIndex, beneath: Top) -> Top {
        self.pushed.push((state, beneath));
        Top { index: stack.len() + self.pushed.len() - 1, depth: beneath.depth + 1 }
    }

    fn same_stack(&self, stack: &[T::StateIndex], mut a: Top, mut b: Top) -> bool {
        while a.index != b.index {
            let ((state_a, beneath_a), (state_b, beneath_b)) = (self.entry(stack, a), self.entry(stack, b));
            if a.depth != b.depth || state_a != state_b {
                return false;
            }
            (a, b) = (beneath_a, beneath_b);
        }
        true
    }
}
