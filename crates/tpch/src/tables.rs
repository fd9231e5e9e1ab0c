//! Tables that generate their rows as they are scanned.

use std::sync::LazyLock;

use firesteel::arrow::datatypes::SchemaRef;
use firesteel::extension::{Filter, Partition, Table};
use firesteel::{Error, Result, Session};
use tpchgen::distribution::Distributions;
use tpchgen::generators::*;
use tpchgen::text::TextPool;
use tpchgen_arrow::*;

/// The names of the tables.
pub const TABLES: [&str; 8] = ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"];

/// Below this there are no suppliers to pick from, and above it the specification defines nothing.
const SCALES: std::ops::RangeInclusive<f64> = 0.001..=100_000.0;

/// Where the text of the comment columns comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comments {
    /// The specification's 300 MB of text, which the reference answers need.
    Standard,
    /// A little text that takes no time to make. All other columns are as specified.
    Quick,
}

impl Comments {
    fn pool(self) -> &'static TextPool {
        static QUICK: LazyLock<TextPool> = LazyLock::new(|| TextPool::new(1 << 18, Distributions::static_default()));
        match self {
            Self::Standard => TextPool::get_or_init_default(),
            Self::Quick => &QUICK,
        }
    }
}

/// Generates the tables at a scale factor, and caches them in `session`.
pub fn load(session: &Session, scale: f64, comments: Comments) -> Result<()> {
    register(session, scale, comments)?;
    TABLES.iter().try_for_each(|name| session.sql(&format!("CACHE TABLE {name}")).map(drop))
}

/// Makes the tables temporary views, which generate their rows at each scan.
pub fn register(session: &Session, scale: f64, comments: Comments) -> Result<()> {
    if !SCALES.contains(&scale) {
        let message = format!("A TPC-H scale is from {} to {}, not {scale}.", SCALES.start(), SCALES.end());
        return Err(Error::new("INVALID_PARAMETER_VALUE", message));
    }
    TABLES.into_iter().try_for_each(|name| session.register_table(name, Generated { name, scale, comments }))
}

struct Generated {
    name: &'static str,
    scale: f64,
    comments: Comments,
}

impl Generated {
    /// Parts are numbered from one.
    fn part(&self, part: i32, parts: i32, text: &'static TextPool) -> Partition {
        let (scale, shapes) = (self.scale, Distributions::static_default());
        macro_rules! scaled {
            ($reader:ident, $generator:ident) => {
                Box::new($reader::new($generator::new_with_distributions_and_text_pool(
                    scale, part, parts, shapes, text,
                )))
            };
        }
        match self.name {
            "region" => Box::new(RegionArrow::new(RegionGenerator::new_with_distributions_and_text_pool(shapes, text))),
            "nation" => Box::new(NationArrow::new(NationGenerator::new_with_distributions_and_text_pool(shapes, text))),
            "supplier" => scaled!(SupplierArrow, SupplierGenerator),
            "customer" => scaled!(CustomerArrow, CustomerGenerator),
            "part" => scaled!(PartArrow, PartGenerator),
            "partsupp" => Box::new(PartSuppArrow::new(PartSuppGenerator::new_with_text_pool(scale, part, parts, text))),
            "orders" => scaled!(OrderArrow, OrderGenerator),
            _ => scaled!(LineItemArrow, LineItemGenerator),
        }
    }
}

impl Table for Generated {
    fn schema(&self) -> SchemaRef {
        self.part(1, 1, Comments::Quick.pool()).schema()
    }

    fn scan(&self, _: &[usize], _: &[Filter]) -> Result<Vec<Partition>> {
        let parts =
            if matches!(self.name, "region" | "nation") { 1 } else { (self.scale * 8.0).ceil().min(256.0) as i32 };
        Ok((1..=parts).map(|part| self.part(part, parts, self.comments.pool())).collect())
    }
}
