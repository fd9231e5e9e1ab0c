//! Higher-order functions, which run each lambda over a column of many rows' elements at once.

use firesteel_columns::ComparatorSort;
use firesteel_columns::{ElementCursor, Lists, Stretch, Values, Vector, Width, admit_elements};
use firesteel_plan::function::{Iteration, Loop, Transformed};
use firesteel_resources::interrupt::{self, check_buffer};
use firesteel_types::{DataType, Error, Result};

use crate::columns::{self, Patchwork};
use crate::logic::flags;
use crate::node::{Kind, Node};
use crate::scope::Scope;

/// A lambda's body runs over this many elements at a time, so that what it computes stays in the cache.
const STRETCH_ELEMENTS: usize = 4096;

pub fn call(function: Loop, node: &Node, scope: &Scope) -> Result<Vector> {
    let [collection, rest @ ..] = &node.children[..] else { return Err(malformed()) };
    let collection = columns::expand(collection.evaluate(scope)?, scope.len());
    let lists = collection.lists().ok_or_else(malformed)?;
    let each = Each { collection: &collection, lists, spreads: function.spreads, scope };
    match (function.iteration, rest) {
        (Iteration::Transform(part), [lambda]) => each.transform(lambda, part, &node.data_type),
        (Iteration::Filter, [lambda]) => each.filter(lambda),
        (Iteration::Exists, [lambda]) => each.search(lambda, true),
        (Iteration::Forall, [lambda]) => each.search(lambda, false),
        (Iteration::Aggregate, [start, merge, finish @ ..]) => each.aggregate(start, merge, finish.first()),
        (Iteration::Sort, [comparator]) => each.sort(comparator),
        _ => Err(malformed()),
    }
}

fn malformed() -> Error {
    Error::internal("A higher-order function has the wrong arguments")
}

/// The value of a lambda for each of `rows`. Only as many `variables` are asked for as it has.
fn apply(lambda: &Node, scope: &Scope, rows: &[u32], variable: impl Fn(usize) -> Vector) -> Result<Vector> {
    let (Kind::Lambda(variables), [body]) = (&lambda.kind, &lambda.children[..]) else { return Err(malformed()) };
    interrupt::check()?;
    let mut inner = scope.gather(rows);
    variables.iter().enumerate().for_each(|(number, (id, _))| inner.bind(*id, variable(number)));
    Ok(columns::expand(body.evaluate(&inner)?, rows.len()))
}

/// A column of arrays or maps that a function goes through.
struct Each<'a> {
    collection: &'a Vector,
    lists: &'a Lists,
    spreads: bool,
    scope: &'a Scope<'a>,
}

impl Each<'_> {
    fn stretches(&self) -> ElementCursor<'_> {
        ElementCursor::new(self.lists, self.collection.nulls(), false, STRETCH_ELEMENTS)
    }

    /// The rows that are not NULL.
    fn present(&self) -> Vec<u32> {
        columns::positions(self.collection.len(), (0..self.collection.len()).map(|row| !self.collection.is_null(row)))
    }

    /// The element at `position` of each of `rows`, which all have one.
    fn at(&self, rows: &[u32], position: usize) -> Stretch {
        let places = rows.iter().map(|&row| (self.lists.span(row as usize).start + position) as u32);
        Stretch::of(rows.to_vec(), places.collect())
    }

    /// A lambda of an element and its position, or of an element's fields.
    fn apply(&self, lambda: &Node, stretch: &Stretch) -> Result<Vector> {
        let Kind::Lambda(variables) = &lambda.kind else { return Err(malformed()) };
        let elements = stretch.elements(self.lists).decoded();
        apply(lambda, self.scope, &stretch.rows, |number| match number {
            _ if self.spreads => crate::nested::field(&elements, number, &variables[number].1),
            0 => elements.clone(),
            _ => stretch.positions(self.lists),
        })
    }

    fn transform(&self, lambda: &Node, part: Transformed, result: &DataType) -> Result<Vector> {
        let (mut parts, mut bytes) = (Vec::new(), 0);
        for stretch in self.stretches() {
            let values = self.apply(lambda, &stretch)?;
            let kept = |field| stretch.elements(self.lists).vector.field(field).map(|field| field.decoded());
            let elements = match part {
                Transformed::Elements => values,
                Transformed::Keys => Vector::of_fields(vec![Some(values), kept(1)], stretch.rows.len(), None),
                Transformed::Values => Vector::of_fields(vec![kept(0), Some(values)], stretch.rows.len(), None),
            };
            bytes += elements.memory();
            check_buffer(bytes)?;
            parts.push(elements);
        }
        let offsets = offsets(self.lists.spans(self.collection.nulls()).map(|span| span.len()))?;
        let none =
            || Vector::from_values(result, []).lists().map(|lists| lists.elements().decoded()).ok_or_else(malformed);
        let elements = if parts.is_empty() { none()? } else { Vector::concat(Width::I8, &parts)? };
        Ok(Vector::of_offsets(elements, offsets.into(), self.collection.nulls().cloned()))
    }

    fn filter(&self, lambda: &Node) -> Result<Vector> {
        let (mut kept, mut counts) = (Vec::new(), vec![0; self.collection.len()]);
        for stretch in self.stretches() {
            let passed = flags(&self.apply(lambda, &stretch)?, true, stretch.rows.len());
            for at in columns::positions(passed.len(), passed.iter().map(|&flag| flag != 0)) {
                kept.push(stretch.places[at as usize]);
                counts[stretch.rows[at as usize] as usize] += 1;
            }
            check_buffer(size_of_val(&kept[..]))?;
        }
        self.rearranged(&kept, counts.into_iter())
    }

    /// Arrays of these `lengths`, of the elements at `places`.
    fn rearranged(&self, places: &[u32], lengths: impl Iterator<Item = usize>) -> Result<Vector> {
        let lists = Lists::of_offsets(self.lists.elements().map(|all| all.take(places)), offsets(lengths)?.into());
        Ok(Vector::new(Values::List(lists), self.collection.nulls().cloned()))
    }

    /// Whether some element gives `decisive`, or for `forall` the opposite of that.
    fn search(&self, lambda: &Node, decisive: bool) -> Result<Vector> {
        let mut search =
            Search { decisive, decided: vec![0; self.collection.len()], saw_null: vec![0; self.collection.len()] };
        let at_once =
            self.stretches().try_for_each(|it| self.apply(lambda, &it).map(|answers| search.absorb(&it, &answers)));
        if at_once.is_err() {
            // The element that failed may come after one that decides its row, and then it is never reached.
            search.decided.fill(0);
            search.saw_null.fill(0);
            let mut rows = self.present();
            for position in 0.. {
                rows.retain(|&row| position < self.lists.span(row as usize).len() && search.decided[row as usize] == 0);
                if rows.is_empty() {
                    break;
                }
                let stretch = self.at(&rows, position);
                search.absorb(&stretch, &self.apply(lambda, &stretch)?);
            }
        }
        Ok(search.finish().or_null(self.collection.nulls()))
    }

    /// Each step takes the next element of every row that has one.
    fn aggregate(&self, start: &Node, merge: &Node, finish: Option<&Node>) -> Result<Vector> {
        let mut results = Patchwork::new(&finish.unwrap_or(start).data_type, self.collection.len());
        let mut rows = self.present();
        let mut states = columns::expand(start.evaluate(&self.scope.subset(&rows))?, rows.len());
        for position in 0.. {
            let goes_on = |row: &u32| position < self.lists.span(*row as usize).len();
            if !rows.iter().all(goes_on) {
                let ended = columns::positions(rows.len(), rows.iter().map(|row| !goes_on(row)));
                let ended_rows: Vec<_> = ended.iter().map(|&at| rows[at as usize]).collect();
                let last = states.take(&ended);
                let finished =
                    finish.map(|finish| apply(finish, self.scope, &ended_rows, |_| last.clone())).transpose()?;
                results.put(&ended_rows, finished.unwrap_or(last));
                states = states.take(&columns::positions(rows.len(), rows.iter().map(goes_on)));
                rows.retain(goes_on);
            }
            if rows.is_empty() {
                break;
            }
            let elements = self.at(&rows, position).elements(self.lists).decoded();
            states = apply(merge, self.scope, &rows, |number| [&states, &elements][number].clone())?;
        }
        results.finish()
    }

    /// All the merges of all the rows make their next comparison at once.
    fn sort(&self, comparator: &Node) -> Result<Vector> {
        let spans: Vec<_> = self.lists.spans(self.collection.nulls()).collect();
        check_buffer(spans.iter().map(|span| span.len() * size_of::<[u64; 4]>()).sum())?;
        let mut sorts: Vec<_> = spans.iter().map(|span| ComparatorSort::new(span.len())).collect();
        let mut open: Vec<_> = (0..sorts.len()).collect();
        loop {
            open.retain(|&row| sorts[row].questions() > 0);
            let asked = |&row: &usize| (0..sorts[row].questions()).rev().map(move |number| (row, number));
            let questions: Vec<_> = open.iter().flat_map(asked).collect();
            if questions.is_empty() {
                break;
            }
            let rows: Vec<_> = questions.iter().map(|(row, _)| *row as u32).collect();
            let answers = apply(comparator, self.scope, &rows, |side| {
                let place =
                    |&(row, number): &(usize, usize)| spans[row].start as u32 + sorts[row].question(number)[side];
                self.lists.elements().map(|all| all.take(&questions.iter().map(place).collect::<Vec<_>>())).decoded()
            })?;
            questions
                .iter()
                .enumerate()
                .try_for_each(|(at, &(row, number))| sorts[row].answer(number, answers.get(at)))?;
        }
        let places =
            sorts.iter().zip(&spans).flat_map(|(sort, span)| sort.order().iter().map(|at| span.start as u32 + at));
        self.rearranged(&places.collect::<Vec<_>>(), spans.iter().map(|span| span.len()))
    }
}

fn offsets(lengths: impl Iterator<Item = usize>) -> Result<Vec<i32>> {
    let (mut offsets, mut total) = (vec![0], 0);
    for length in lengths {
        total += length;
        offsets.push(total as i32);
    }
    admit_elements(total).map(|()| offsets)
}

/// An `exists` or a `forall` in progress.
struct Search {
    decisive: bool,
    decided: Vec<u8>,
    saw_null: Vec<u8>,
}

impl Search {
    fn absorb(&mut self, stretch: &Stretch, answers: &Vector) {
        let deciding = flags(answers, self.decisive, stretch.rows.len());
        stretch.rows.iter().zip(deciding).for_each(|(&row, flag)| self.decided[row as usize] |= flag);
        if let Some(nulls) = answers.nulls() {
            stretch.rows.iter().zip(nulls).for_each(|(&row, null)| self.saw_null[row as usize] |= null);
        }
    }

    fn finish(self) -> Vector {
        crate::logic::verdicts(self.decisive, &self.decided, &self.saw_null)
    }
}
