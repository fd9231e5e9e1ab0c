//! Damages the pages of a sound Parquet file, and queries it. The engine's tests run this too, with fixed inputs.
//!
//! Random bytes would seldom get past the footer, which the `parquet` crate reads. The pages are firesteel's to decode.

use std::sync::LazyLock;

use firesteel::Session;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

/// Each physical type that the decoder reads, with and without NULLs, in runs and scattered.
const ROWS: &str = "
    SELECT id AS long, int(id % 7) AS few, if(id % 5 = 0, NULL, smallint(id div 40)) AS runs, id % 3 = 0 AS flag,
      if(id % 50 < 20, NULL, id / 4) AS ratio, float(id % 9) AS single, decimal(id) * 1e20BD AS wide,
      concat('w', id % 4) AS word, if(id % 9 = 0, NULL, concat('a text too long to be inline ', id)) AS text,
      named_struct('a', nullif(id % 4, 0), 'b', array_repeat(string(id % 3), int(id % 3))) AS nested
    FROM range(200)";

/// A damaged value can reach a filter on codes, an array of groups, a join's index and a dictionary's table.
const QUERIES: &[&str] = &[
    "SELECT * FROM t",
    "SELECT * FROM t WHERE few = 3 AND word > 'w1' AND runs IS NOT NULL",
    "SELECT few, runs, upper(word), flag, max(text), sum(ratio), count(nested.a) FROM t GROUP BY ALL",
    "SELECT count(*) FROM t a JOIN t b ON a.long = b.few AND a.word = b.word",
];

static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let batches = Session::new().sql(ROWS).unwrap().collect().unwrap();
    let mut files = Vec::new();
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        for dictionary in [true, false] {
            for compression in [Compression::UNCOMPRESSED, Compression::SNAPPY] {
                let properties = WriterProperties::builder()
                    .set_writer_version(version)
                    .set_dictionary_enabled(dictionary)
                    .set_compression(compression)
                    .set_write_batch_size(70)
                    .set_data_page_row_count_limit(70);
                let mut writer =
                    ArrowWriter::try_new(Vec::new(), batches[0].schema(), Some(properties.build())).unwrap();
                batches.iter().for_each(|batch| writer.write(batch).unwrap());
                files.push(writer.into_inner().unwrap());
            }
        }
    }
    files
});

/// The first byte picks a file, and each three that follow are a place in its pages and a byte to put there.
fn damaged(input: &[u8]) -> Option<Vec<u8>> {
    const MAGIC: usize = "PAR1".len();
    let (choice, changes) = input.split_first()?;
    let mut file = FILES[usize::from(*choice) % FILES.len()].clone();
    let (rest, footer_length) = file[..file.len() - MAGIC].split_last_chunk()?;
    let footer = rest.len() - u32::from_le_bytes(*footer_length) as usize;
    let pages = &mut file[MAGIC..footer];
    for [low, high, byte] in changes.as_chunks().0 {
        pages[usize::from(u16::from_le_bytes([*low, *high])) % pages.len()] = *byte;
    }
    Some(file)
}

/// Each query must give rows or refuse the file, on both back ends. Gives whether any refused.
pub fn query(input: &[u8]) -> bool {
    let Some(bytes) = damaged(input) else { return false };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    std::fs::write(&path, bytes).unwrap();
    let mut is_refused = false;
    for session in &*SESSIONS {
        session
            .sql(&format!("CREATE OR REPLACE TEMP VIEW t USING parquet OPTIONS (path '{}')", path.display()))
            .unwrap();
        for sql in QUERIES {
            if let Err(error) = session.sql(sql).and_then(|frame| frame.rows()).map(|rows| rows.to_text()) {
                assert!(error.condition().starts_with("FAILED_READ_FILE"), "{sql} fails with {error}");
                is_refused = true;
            }
        }
    }
    is_refused
}

/// They last so that their code caches do.
static SESSIONS: LazyLock<[Session; 2]> = LazyLock::new(|| {
    [("spark.sql.codegen.wholeStage", "false"), ("spark.sql.codegen.minRows", "0")].map(|(key, value)| {
        let session = Session::new();
        session.set(key, value).unwrap();
        session
    })
});
