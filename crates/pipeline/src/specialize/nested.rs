//! Gives the parts of a stored nested value registers of their own, so that they have facts as any column does.

use firesteel_columns::Facts;
use firesteel_plan::{Expr, ExprKind, Patterns, TreeNode, with_stack};
use firesteel_types::{DataType, Result};

use super::Specializer;
use crate::{Generate, Register, Step, as_register};

impl Specializer<'_> {
    /// Whether a register's value is read from a column, whose children are then just as its facts say.
    fn is_stored(&self, register: usize) -> bool {
        self.registers[register].0 != Register::Computed || self.stored_elements.contains(&register)
    }

    /// The register that holds `expr`, if that is one, or is a field of a stored struct.
    pub(super) fn register_of(&mut self, expr: &Expr) -> Option<usize> {
        let (&ExprKind::GetStructField(field), [parent]) = expr.parts() else { return as_register(expr) };
        let parent = with_stack(|| self.register_of(parent)).filter(|parent| self.is_stored(*parent))?;
        let wanted = Register::Field { parent, field };
        let register = match self.fields.get(&wanted) {
            Some(register) => *register,
            None => self.add_register(wanted, self.facts[parent].children.get(field)?.clone()),
        };
        self.fields.insert(wanted, register);
        // The parent may have been padded since.
        self.facts[register].nullable |= self.facts[parent].nullable;
        Some(register)
    }

    /// `expr` with each field of a stored struct as a register.
    pub(super) fn with_fields(&mut self, expr: &Expr) -> Expr {
        expr.replace(Patterns::EXTRACT_VALUE, &mut |node| {
            let ExprKind::GetStructField(_) = node.kind() else { return None };
            Some(Expr::bound(self.register_of(node)?, node.data_type().clone(), true))
        })
    }

    pub(super) fn generate(&mut self, generate: &Generate) -> Result<Step> {
        let collection = self.value(&generate.collection)?;
        let mut facts = match as_register(&collection).filter(|register| self.is_stored(*register)) {
            Some(register) => {
                self.stored_elements.push(generate.element);
                self.facts[register].clone()
            }
            None => Facts::of_type(collection.data_type(), true),
        };
        let mut element = std::mem::take(&mut facts.children).into_vec().pop().unwrap_or(facts);
        element.nullable |= generate.outer;
        self.set(generate.element, element);
        let range = Some((0, i32::MAX.into()));
        self.set(generate.position, Facts { range, ..Facts::of_type(&DataType::Integer, generate.outer) });
        self.max_rows = self.max_rows.saturating_mul(i32::MAX as usize);
        Ok(Step::Generate(Generate { collection, ..*generate }))
    }
}
