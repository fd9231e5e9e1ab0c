//! Finds a row's candidates in a join table, and loops over those that match.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, Value};
use firesteel_pipeline::{Probe, ProbeMode};
use firesteel_plan::Expr;
use firesteel_runtime::{IndexKind, Interval};
use firesteel_types::Result;

use super::emitter::Emitter;
use super::value::{Form, Val};
use crate::abi::{Slot, TablePart};
use crate::calls;

/// An interruptible probe looks for an interrupt after this many candidates. A power of two.
const UNCHECKED_CANDIDATES: i64 = 1 << 16;

/// A row's candidates, of which there is at least one.
#[derive(Clone, Copy)]
struct Candidates {
    first: Value,
    /// `None` if there is only one.
    end: Option<Value>,
    /// What the table needs to pass over the gaps between them, if they may have any.
    floor: Option<Value>,
}

impl Emitter<'_> {
    pub fn probe(&mut self, probe: &Probe) -> Result<()> {
        let keys = self.exprs(&probe.keys)?;
        match probe.mode {
            ProbeMode::Inner => self.next = self.each_match(probe, &keys, self.next)?,
            // The first match settles the row, so the loop is not resumed.
            ProbeMode::Semi => _ = self.each_match(probe, &keys, self.next)?,
            ProbeMode::Anti => {
                let unmatched = self.block();
                self.scoped(|e| e.each_match(probe, &keys, unmatched))?;
                self.jump(self.next, &[]);
                self.enter(unmatched);
            }
            ProbeMode::Exists(register) => {
                let unmatched = self.block();
                let merge = self.merge(Form::Bool, false, Some((0, 1)));
                self.scoped(|e| e.each_match(probe, &keys, unmatched))?;
                let found = Val::boolean(self.flag(true), None);
                merge.give(self, found);
                self.enter(unmatched);
                let missing = Val::boolean(self.flag(false), None);
                self.registers[register] = Some(merge.finish(self, missing));
            }
            ProbeMode::Outer => self.outer(probe, &keys)?,
            ProbeMode::Single => self.single(probe, &keys)?,
        }
        Ok(())
    }

    /// Matched and padded rows go on from one block, so what follows is emitted once.
    fn outer(&mut self, probe: &Probe, keys: &[Val]) -> Result<()> {
        let exhausted = self.block();
        let joined = self.block();
        let resume = self.block();
        let [row, padded] = [I64, I8].map(|kind| self.builder.append_block_param(joined, kind));
        // Where to go on from is held in variables, since a padded row reaches `resume` around the loop.
        let [cursor, end, floor, found] = [I64, I64, I64, I8].map(|kind| self.builder.declare_var(kind));
        let zero = self.int(0);
        let no = self.flag(false);
        let yes = self.flag(true);
        [(cursor, zero), (end, zero), (floor, zero), (found, no)]
            .into_iter()
            .for_each(|(variable, value)| self.builder.def_var(variable, value));
        let candidates = self.candidates(probe, keys, exhausted)?;
        let unique = candidates.end.is_none();
        let candidate = match candidates.end {
            None => candidates.first,
            Some(stop) => {
                self.builder.def_var(cursor, candidates.first);
                self.builder.def_var(end, stop);
                self.builder.def_var(floor, candidates.floor.unwrap_or(zero));
                self.jump(resume, &[]);
                self.enter(resume);
                let candidate = self.builder.use_var(cursor);
                let stop = self.builder.use_var(end);
                let more = ins!(self, icmp(IntCC::UnsignedLessThan, candidate, stop));
                self.leave_unless(more, (exhausted, &[]));
                let floor = candidates.floor.map(|_| self.builder.use_var(floor));
                let following = self.following(probe.table, candidate, stop, floor);
                self.builder.def_var(cursor, following);
                candidate
            }
        };
        self.scoped(|e| e.test_match(probe, candidate, if unique { exhausted } else { resume }))?;
        self.builder.def_var(found, yes);
        self.jump(joined, &[candidate, no]);

        self.enter(exhausted);
        if !unique {
            let settled = self.builder.use_var(found);
            self.leave_if(settled, (self.next, &[]));
            self.builder.def_var(found, yes);
            self.next = resume;
        }
        self.jump(joined, &[zero, yes]);
        self.enter(joined);
        self.matches.insert(probe.table, (row, Some(padded)));
        Ok(())
    }

    /// Looks at every candidate before going on, since a second match is an error.
    fn single(&mut self, probe: &Probe, keys: &[Val]) -> Result<()> {
        let [row, found] = [I64, I8].map(|kind| self.builder.declare_var(kind));
        let exhausted = self.block();
        let zero = self.int(0);
        let no = self.flag(false);
        let yes = self.flag(true);
        self.builder.def_var(row, zero);
        self.builder.def_var(found, no);
        let more = self.scoped(|e| e.each_match(probe, keys, exhausted))?;
        let second = self.cold_block();
        let first = self.block();
        let repeated = self.builder.use_var(found);
        self.branch(repeated, (second, &[]), (first, &[]));
        self.enter(second);
        let status = self.call_in_context(calls::second_match as _, &[]);
        self.jump(self.exit, &[status]);
        self.enter(first);
        self.builder.def_var(row, self.matches[&probe.table].0);
        self.builder.def_var(found, yes);
        self.jump(more, &[]);
        self.enter(exhausted);
        let row = self.builder.use_var(row);
        let found = self.builder.use_var(found);
        let padded = self.not(found);
        self.matches.insert(probe.table, (row, Some(padded)));
        Ok(())
    }

    /// Goes on at the first match, and gives the block that looks for the next. With none left it goes to `exhausted`.
    fn each_match(&mut self, probe: &Probe, keys: &[Val], exhausted: Block) -> Result<Block> {
        let Candidates { first, end, floor } = self.candidates(probe, keys, exhausted)?;
        let Some(end) = end else { return self.test_match(probe, first, exhausted).map(|()| exhausted) };
        let head = self.block();
        let latch = self.block();
        let candidate = self.builder.append_block_param(head, I64);
        self.jump(head, &[first]);
        self.enter(latch);
        let following = self.following(probe.table, candidate, end, floor);
        let more = ins!(self, icmp(IntCC::NotEqual, following, end));
        self.branch(more, (head, &[following]), (exhausted, &[]));
        self.enter(head);
        self.test_match(probe, candidate, latch).map(|()| latch)
    }

    /// The candidate after this one, or else `end`.
    fn following(&mut self, table: usize, candidate: Value, end: Value, floor: Option<Value>) -> Value {
        let adjacent = ins!(self, iadd_imm_s(candidate, 1));
        let Some(floor) = floor else { return adjacent };
        let table = self.slot(Slot::Table(table, TablePart::Whole));
        self.call(calls::next_candidate as _, &[table, adjacent, end, floor])
    }

    fn test_match(&mut self, probe: &Probe, candidate: Value, rejected: Block) -> Result<()> {
        if probe.interruptible {
            self.count_candidate();
        }
        self.matches.insert(probe.table, (candidate, None));
        probe.condition.iter().try_for_each(|condition| self.require(condition, rejected))?;
        if probe.mark {
            // Threads only ever store one, so a plain byte store is their relaxed atomic one.
            let mark = ins!(self, iadd(self.slot(Slot::Table(probe.table, TablePart::Marks)), candidate));
            let set = self.flag(true);
            self.store(set, mark, 0);
        }
        Ok(())
    }

    fn count_candidate(&mut self) {
        let count = ins!(self, iadd_imm_s(self.builder.use_var(self.tried), 1));
        self.builder.def_var(self.tried, count);
        let is_early = ins!(self, band(count, self.int(UNCHECKED_CANDIDATES - 1)));
        let check = self.cold_block();
        let rest = self.block();
        self.branch(is_early, (rest, &[]), (check, &[]));
        self.enter(check);
        let status = self.call_in_context(calls::check_interrupt as _, &[]);
        self.fail_if(status);
        self.jump(rest, &[]);
        self.enter(rest);
    }

    /// With none it goes to `missed`.
    fn candidates(&mut self, probe: &Probe, keys: &[Val], missed: Block) -> Result<Candidates> {
        let candidates = match (self.run(probe, keys, missed), &probe.interval) {
            ((start, Some(end)), Some(interval)) => {
                self.scoped(|e| e.overlapping(probe.table, interval, [start, end], missed))?
            }
            ((first, end), _) => Candidates { first, end, floor: None },
        };
        let floor = probe.has_gaps.then(|| candidates.floor.unwrap_or_else(|| self.int(0)));
        Ok(Candidates { floor, ..candidates })
    }

    /// The rows of `run` that the table's range index offers.
    fn overlapping(
        &mut self,
        table: usize,
        interval: &Interval<Expr>,
        run: [Value; 2],
        missed: Block,
    ) -> Result<Candidates> {
        self.require(&interval.exists, missed)?;
        let ends = self.exprs([&interval.low, &interval.high])?;
        let cells = self.fill_cells(&ends);
        let index = self.slot(Slot::Table(table, TablePart::Ranges));
        let found = self.call(calls::search_ranges as _, &[index, run[0], run[1], cells]);
        let first = ins!(self, uextend(I64, ins!(self, ireduce(I32, found))));
        let end = ins!(self, ushr_imm_s(found, 32));
        let any = ins!(self, icmp(IntCC::UnsignedLessThan, first, end));
        self.leave_unless(any, (missed, &[]));
        Ok(Candidates { first, end: Some(end), floor: Some(self.load(I64, cells, 0)) })
    }

    /// The first row that the keys find, and their end unless there is only one. With none it goes to `missed`.
    fn run(&mut self, probe: &Probe, keys: &[Val], missed: Block) -> (Value, Option<Value>) {
        let part = |part| Slot::Table(probe.table, part);
        for null in keys.iter().zip(&probe.null_safe).filter(|(_, safe)| !**safe).filter_map(|(key, _)| key.null) {
            self.leave_if(null, (missed, &[]));
        }
        let (start, end) = match probe.index {
            IndexKind::Contiguous => return (self.dense_position(probe.table, keys[0], missed), None),
            IndexKind::Dense { unique } => {
                let position = self.dense_position(probe.table, keys[0], missed);
                let rank = self.rank(probe.table, position, missed);
                if unique {
                    return (rank, None);
                }
                let offsets = self.slot(part(TablePart::Offsets));
                let run = self.element(offsets, rank, 4);
                return (self.load_row_number(run, 0), Some(self.load_row_number(run, 4)));
            }
            IndexKind::Hash => return self.bucket(probe.table, keys, missed),
            IndexKind::All => (self.int(0), self.slot(part(TablePart::Rows))),
            // The run is data, so its end is clamped, and the unsigned test below then bounds its start.
            IndexKind::Merged => {
                let end = ins!(self, umin(self.scalar(keys[1], Form::Int), self.slot(part(TablePart::Rows))));
                (self.scalar(keys[0], Form::Int), end)
            }
        };
        let any = ins!(self, icmp(IntCC::UnsignedLessThan, start, end));
        self.leave_unless(any, (missed, &[]));
        (start, Some(end))
    }

    fn dense_position(&mut self, table: usize, key: Val, missed: Block) -> Value {
        let (key, overflows) = self.narrow(key);
        overflows.into_iter().for_each(|overflows| self.leave_if(overflows, (missed, &[])));
        let position = ins!(self, isub(key, self.slot(Slot::Table(table, TablePart::Low))));
        let inside =
            ins!(self, icmp(IntCC::UnsignedLessThan, position, self.slot(Slot::Table(table, TablePart::Span))));
        self.leave_unless(inside, (missed, &[]));
        position
    }

    fn rank(&mut self, table: usize, position: Value, missed: Block) -> Value {
        let words = self.slot(Slot::Table(table, TablePart::Words));
        let number = ins!(self, ushr_imm_s(position, 5));
        let word = self.element(words, number, 8);
        // A 32-bit shift takes its count modulo 32. This one puts the key's bit on top, above those before it.
        let shifted = ins!(self, ishl(self.load(I32, word, 0), ins!(self, bnot(position))));
        let present = ins!(self, icmp_imm_s(IntCC::SignedLessThan, shifted, 0));
        self.leave_unless(present, (missed, &[]));
        let through = ins!(self, iadd(ins!(self, popcnt(shifted)), self.load(I32, word, 4)));
        ins!(self, iadd_imm_s(ins!(self, uextend(I64, through)), -1))
    }

    /// A bucket with the key's tag has at least one row.
    fn bucket(&mut self, table: usize, keys: &[Val], missed: Block) -> (Value, Option<Value>) {
        let hash = self.hash(keys);
        let words = self.slot(Slot::Table(table, TablePart::Words));
        let number = ins!(self, ushr(hash, self.slot(Slot::Table(table, TablePart::Shift))));
        let word = self.element(words, number, 8);
        let tags = self.load(I32, word, 4);
        let both =
            ins!(self, band(ins!(self, ushr(tags, hash)), ins!(self, ushr(tags, ins!(self, ushr_imm_s(hash, 5))))));
        let tagged = ins!(self, band_imm_s(both, 1));
        self.leave_unless(tagged, (missed, &[]));
        (self.load_row_number(word, 0), Some(self.load_row_number(word, 8)))
    }
}
