//! The columns and rows of JSON files.

use firesteel_formats::json::{JsonInference, JsonReader, Kind, Node, merge};
use firesteel_formats::{Options, ParseMode};
use firesteel_runtime::Flow;
use firesteel_types::{Conf, DataType, Result, StructField};

use super::Format;
use super::records::{Framing, Piece, Record, Text};
use super::scan::Row;

const NOT_AN_OBJECT: &str = "it is not a JSON object. One that spans lines needs the option multiLine";

pub(super) struct Json {
    reader: JsonReader,
    inference: JsonInference,
    multi_line: bool,
    /// What a malformed record adds to the inferred columns.
    corrupt: DataType,
}

impl Json {
    pub fn new(options: &Options, conf: &Conf) -> Result<Self> {
        let column = StructField::new(options.corrupt_record_column(), DataType::String, true);
        Ok(Self {
            reader: JsonReader::new(options, conf)?,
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
        let mut known = DataType::Null;
        text.read(piece, self.framing(), |record| {
            self.objects(record.text, |object| {
                let found = object.map_or_else(|| self.corrupt.clone(), |object| self.inference.infer(object));
                if object.is_none() {
                    text.warnings.add("malformed", record, format_args!("{NOT_AN_OBJECT}."));
                }
                if found != known {
                    known = merge(&known, &found);
                }
                Ok(())
            })?;
            Ok(Flow::Continue)
        })?;
        Ok(known)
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

    fn read(&self, record: &mut Record, row: &mut Row) -> Result<()> {
        self.objects(record.text, |object| {
            let mut unfit = false;
            row.push_values(
                &object.map(|object| self.reader.record(object, &row.wanted, &mut unfit)).unwrap_or_default(),
            );
            match object {
                None => row.end(record, Some(&NOT_AN_OBJECT)),
                Some(_) => row.end(record, unfit.then_some(&"a value in it is not of its column's type")),
            }
        })
    }
}
