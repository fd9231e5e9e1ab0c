//! The columns and rows of JSON files.

use firesteel_formats::json::{JsonInference, JsonReader, Kind, Members, Node, Observed, merge};
use firesteel_formats::{Options, ParseMode};
use firesteel_runtime::Flow;
use firesteel_types::{Conf, DataType, Datum, Error, Result, StructField};

use super::records::{Framing, Piece, Text};
use super::{Format, ReadRecord};

const NOT_AN_OBJECT: &str = "it is not a JSON object. One that spans lines needs the option multiLine";

pub(super) struct Json {
    reader: JsonReader,
    /// For a compressed file that is one record. Spark cannot go back in it for a value's own spelling.
    stream_reader: JsonReader,
    inference: JsonInference,
    multi_line: bool,
    /// What a malformed record adds to the inferred columns.
    corrupt: DataType,
}

impl Json {
    pub fn new(options: &Options, conf: &Conf) -> Result<Self> {
        let column = StructField::new(options.corrupt_record_column(), DataType::String, true);
        let stream_reader = JsonReader::new(options, conf)?;
        let mut reader = stream_reader.clone();
        reader.exact_strings = options.get("encoding").or(options.get("charset")).is_none();
        Ok(Self {
            reader,
            stream_reader,
            inference: JsonInference::new(options, conf)?,
            multi_line: options.flag("multiLine", false)?,
            corrupt: DataType::Struct(
                (options.mode() == ParseMode::Permissive).then_some(column).into_iter().collect(),
            ),
        })
    }

    /// Visits the record's object, or each of an array of them, or else `None`.
    fn objects(&self, text: &[u8], mut visit: impl FnMut(Option<Node>) -> Result<()>) -> Result<()> {
        let Some(document) = self.reader.syntax.parse(text) else { return visit(None) };
        let (root, is_object) = (document.root(), |node: Node| node.kind() == Kind::Object);
        match root.kind() {
            Kind::Array if root.elements().all(is_object) => root.elements().try_for_each(|object| visit(Some(object))),
            _ => visit(is_object(root).then_some(root)),
        }
    }

    fn infer_piece(&self, text: &Text, piece: &Piece) -> Result<DataType> {
        let mut observed = Observed::default();
        let mut has_malformed = false;
        text.read(piece, self.framing(), |record| {
            self.objects(record.text, |object| {
                match object {
                    Some(object) => self.inference.observe(object, &mut observed),
                    None if has_malformed => {}
                    None => {
                        has_malformed = true;
                        text.warnings.add("malformed", record, format_args!("{NOT_AN_OBJECT}."));
                    }
                }
                Ok(())
            })?;
            Ok(Flow::Continue)
        })?;
        let found = observed.data_type();
        Ok(if has_malformed { merge(&found, &self.corrupt) } else { found })
    }
}

impl Format for Json {
    fn framing(&self) -> Framing<'_> {
        if self.multi_line { Framing::WholeFile } else { Framing::Line }
    }

    fn columns(&self, text: &Text, declared: Option<Vec<StructField>>) -> Result<Vec<StructField>> {
        if let Some(declared) = declared {
            return Ok(declared);
        }
        let found = text.workers.map(text.pieces.len(), |at| self.infer_piece(text, &text.pieces[at]))?;
        Ok(match self.inference.finish(&found.iter().fold(DataType::Null, |known, found| merge(&known, found))) {
            Some(DataType::Struct(fields)) => fields.to_vec(),
            _ => Vec::new(),
        })
    }

    fn record_reader(&self, wanted: &[StructField]) -> Result<Box<ReadRecord<'_>>> {
        let has_other_keys = |part: &DataType| matches!(part, DataType::Map(keys, _) if **keys != DataType::String);
        if wanted.iter().any(|field| field.data_type.exists(&has_other_keys)) {
            return Err(Error::unsupported("reading a map whose keys are not strings from JSON"));
        }
        let members = Members::new(wanted);
        Ok(Box::new(move |record, row| {
            let is_stream = self.multi_line && record.file.path.extension().is_some_and(|it| it == "gz");
            let reader = if is_stream { &self.stream_reader } else { &self.reader };
            self.objects(record.text, |object| {
                let Some(object) = object else {
                    row.cells.iter_mut().for_each(|cells| cells.push(Datum::Null));
                    return row.end(record, Some(&NOT_AN_OBJECT));
                };
                let mut unfit = false;
                reader.record(object, &members, &mut row.cells, &mut unfit);
                row.end(record, unfit.then_some(&"a value in it is not of its column's type"))
            })
        }))
    }
}
