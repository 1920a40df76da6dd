//! The columns of a new table, and those that an existing one lacks or has too narrow.

use std::mem::discriminant;

use super::survey::survey;
use super::{Designer, Draft, Dropped};
use crate::mapping::fit;
use crate::mapping::fit::fit_kind;
use crate::mapping::narrowing::narrowing;
use crate::mapping::source::SourceTable;
use crate::model::{
    Affinity, Column, ColumnDefault, ColumnType, Generation, Kind, Result, Snippet, Value,
};
use crate::sql;
use crate::sql::Purpose;

impl Designer<'_> {
    pub(super) async fn design_columns(
        &mut self,
        draft: &mut Draft<'_>,
        parents: &[Draft<'_>],
        dropped: &Dropped,
    ) -> Result<()> {
        let (table, dialect) = (draft.source, self.target.dialect.clone());
        let kinds = match self.same_family() || draft.columns.iter().all(Option::is_some) {
            true => table
                .columns
                .iter()
                .map(|column| self.source.dialect.carried_kind(&column.ty))
                .collect(),
            false => survey(self.source, table, dialect.as_ref()).await?,
        };
        let on_target = |name: &String| {
            draft
                .existing
                .as_ref()?
                .column(name.rsplit(" as ").next()?)
                .cloned()
        };
        let orphans = Vec::from_iter(dropped.columns.iter().filter_map(on_target).filter(|it| {
            !draft
                .columns
                .iter()
                .flatten()
                .any(|own| own.name == it.name)
        }));
        for (position, (column, kind)) in table.columns.iter().zip(&kinds).enumerate() {
            if let Some(old) = &draft.columns[position] {
                self.widen(draft, column, kind, old);
                continue;
            }
            let mut made = self
                .column(table, column, kind, draft.existing.is_none())
                .await?;
            if let Some(ty) = self.parents_type(table, column, parents) {
                made.ty = ty;
            }
            if draft.existing.is_some() {
                let addition = dialect.add_column(&draft.name, &made);
                let came_with_a_drop = dropped
                    .successors
                    .iter()
                    .any(|name| column.name.as_str() == name);
                if let Some(old) = orphans
                    .iter()
                    .filter(|_| came_with_a_drop)
                    .find(|old| discriminant(&old.ty.kind) == discriminant(&made.ty.kind))
                {
                    self.blueprint.refused.push(format!(
                        "{}: {} is gone and {} is new, which may be a rename. If it is, rename \
                         the target's column. If not, run: {addition};",
                        table.label, old.name, column.name
                    ));
                    continue;
                }
                self.blueprint.statements.push(addition);
                self.blueprint
                    .new_columns
                    .entry(table.label.clone())
                    .or_default()
                    .push(column.clone());
            }
            draft.columns[position] = Some(made);
        }
        self.blueprint.refused.extend(orphans.iter().map(|old| {
            format!(
                "{}: the source has dropped {}. The target keeps it until you drop it there.",
                table.label, old.name
            )
        }));
        if draft.existing.is_none() {
            let key = Vec::from_iter(
                draft
                    .counterparts(&draft.key())
                    .into_iter()
                    .flatten()
                    .map(|column| column.name),
            );
            let mut columns = Vec::from_iter(draft.columns.drain(..).flatten());
            dialect.fit_table(&mut columns, &key);
            draft.columns = columns.into_iter().map(Some).collect();
        }
        Ok(())
    }

    /// The type of the column that this one refers to, where a foreign key needs them equal.
    fn parents_type(
        &self,
        table: &SourceTable,
        column: &Column,
        parents: &[Draft],
    ) -> Option<ColumnType> {
        let keys = self.foreign_keys.iter().filter(|key| {
            key.child == table.table.name
                && self.target.dialect.capabilities().needs_equal_key_types
                && !self.same_family()
        });
        keys.into_iter().find_map(|key| {
            let (_, referenced) = key
                .columns
                .iter()
                .zip(&key.referenced)
                .find(|(own, _)| column.name.resembles(own.as_str()))?;
            let parent = parents
                .iter()
                .find(|draft| draft.source.table.name == key.parent)?;
            Some(
                parent
                    .counterparts(std::slice::from_ref(referenced))?
                    .pop()?
                    .ty,
            )
        })
    }

    fn type_for(
        &self,
        table: &SourceTable,
        column: &Column,
        kind: &Kind,
        is_portable: bool,
    ) -> ColumnType {
        let is_indexed = table.key.contains(column)
            || table
                .table
                .unique_indexes()
                .any(|index| index.involves(&column.name))
            || self
                .foreign_keys
                .iter()
                .any(|key| key.child == table.table.name && key.columns.contains(&column.name));
        let purpose = if is_indexed {
            Purpose::Key
        } else {
            Purpose::Data
        };
        match table.setting_for(&table.settings.types, column) {
            Some(declared) => ColumnType::new(Kind::Other, &declared.0),
            None if is_portable => self.target.dialect.portable_type(&column.ty, purpose),
            None => self.target.dialect.type_for(kind, purpose),
        }
    }

    async fn column(
        &mut self,
        table: &SourceTable,
        column: &Column,
        kind: &Kind,
        is_in_new_table: bool,
    ) -> Result<Column> {
        let (name, dialect) = (&column.name, self.target.dialect.clone());
        let is_portable = if column.ty.is_user_defined {
            self.understands(dialect.cast(sql!("NULL"), &column.ty), &[])
                .await?
        } else {
            self.same_family()
        };
        let mut made = Column {
            nullable: column.nullable && !table.key.contains(column),
            ..Column::new(
                self.column_name(table, column),
                self.type_for(table, column, kind, is_portable),
            )
        };
        self.vet_name(&made.name, "rename")?;
        if !is_portable
            && (column.ty.is_user_defined || matches!(kind, Kind::Enum(_) | Kind::Set(_)))
        {
            self.leave_out(
                table,
                format_args!(
                    "the type {} of {name}, which becomes {}",
                    column.ty.declared, made.ty.declared
                ),
            );
        }
        match &column.default {
            _ if column.is_numbered()
                && is_in_new_table
                && table.key == [column.clone()]
                && matches!(kind, Kind::Int(_)) =>
            {
                if !matches!(made.ty.kind, Kind::Int(_) | Kind::Other) {
                    made.ty = dialect.type_for(&Kind::BIGINT, Purpose::Key);
                    self.leave_out(
                        table,
                        format_args!("the values of {name} beyond those of {}", made.ty.declared),
                    );
                }
                if matches!(made.ty.kind, Kind::Int(_)) || self.can_be_numbered(&made.ty) {
                    made.generation = Generation::Identity;
                } else {
                    self.leave_out(table, format_args!("the numbering of {name}"));
                }
            }
            _ if column.is_numbered() => {
                self.leave_out(table, format_args!("the numbering of {name}"))
            }
            _ if column.generation == Generation::Computed => self.leave_out(
                table,
                format_args!("the formula of {name}; its values are copied"),
            ),
            // A column that takes any type stores its default as it is written, whatever its declared type.
            Some(ColumnDefault::Literal(text))
                if self.same_family()
                    && column.ty.affinity.is_some()
                    && !matches!(text.as_str(), "true" | "false") =>
            {
                let is_number = column.ty.affinity != Some(Affinity::Text)
                    && text
                        .parse::<f64>()
                        .is_ok_and(|number| number.is_finite() && number.to_string() == *text);
                let literal = if is_number {
                    Snippet(text.clone())
                } else {
                    dialect.text(text).into()
                };
                made.default = Some(ColumnDefault::Expression(literal));
            }
            Some(
                default @ (ColumnDefault::Literal(text) | ColumnDefault::Expression(Snippet(text))),
            ) => {
                let constant = binary_constant(text, kind).or_else(|| {
                    matches!(default, ColumnDefault::Literal(_)).then(|| text.as_str().into())
                });
                let expression = sql!("{text}", text = Snippet(text.clone()));
                // An engine that cannot alter a table adds only columns with constant defaults.
                let takes_expressions = is_in_new_table || dialect.capabilities().adds_foreign_keys;
                match constant.map(|value| fitted_default(value, kind, &made.ty)) {
                    Some(Some(value)) => {
                        made.default =
                            Some(ColumnDefault::Expression(dialect.literal(&value).into()))
                    }
                    None if takes_expressions && self.understands(expression, &[]).await? => {
                        made.default = Some(default.clone())
                    }
                    _ => self.leave_out(table, format_args!("the default of {name}, {text}")),
                }
            }
            None => {}
        }
        if !is_in_new_table && !made.nullable && made.default.is_none() {
            made.nullable = true;
            self.leave_out(
                table,
                format_args!(
                    "the NOT NULL of {name}, since the target's rows have no value for it yet"
                ),
            );
        }
        Ok(made)
    }

    /// For a type that the settings spell out.
    fn can_be_numbered(&self, ty: &ColumnType) -> bool {
        let (declared, usual) = (
            ty.declared.0.to_lowercase(),
            self.target.dialect.type_for(&Kind::BIGINT, Purpose::Key),
        );
        match usual.affinity {
            Some(_) => usual.declared.0.eq_ignore_ascii_case(&declared),
            None => {
                declared.contains("int")
                    && !declared.contains("point")
                    && !declared.contains("interval")
            }
        }
    }

    /// Alters the target's column if the source's holds more, and only shows the difference if it holds less.
    fn widen(&mut self, draft: &Draft, column: &Column, kind: &Kind, old: &Column) {
        let table = draft.source;
        let is_chosen = table.lists(&table.settings.lossy, column)
            || table.setting_for(&table.settings.types, column).is_some();
        if old.generation == Generation::Computed {
            return;
        }
        let mut new = Column {
            nullable: old.nullable || column.nullable && !table.key.contains(column),
            ..old.clone()
        };
        let wanted = ColumnType {
            collation: old.ty.collation.clone(),
            ..self.type_for(table, column, kind, self.same_family())
        };
        // Every integer of a column that takes any type has 64 bits, whatever its author meant.
        let is_known = !is_chosen
            && old.ty.affinity.is_none()
            && (column.ty.affinity.is_none() || !matches!(kind, Kind::Int(_) | Kind::Other));
        // Two arrays compare as their elements do. A user's type has rules and a name that a new type would lose.
        let are_built_in = !old.ty.is_user_defined && !wanted.is_user_defined;
        let (holds, had, gets) = match (&old.ty.element, &wanted.element) {
            (Some(had), Some(gets)) if are_built_in => (&gets.kind, had.as_ref(), gets.as_ref()),
            _ => (kind, &old.ty, &wanted),
        };
        let (is_too_narrow, would_lose) = (
            narrowing(holds, had).is_some(),
            narrowing(&had.kind, gets).is_some(),
        );
        let is_alike = discriminant(&had.kind) == discriminant(&gets.kind);
        if !is_known {
        } else if wanted.declared == old.ty.declared {
            if is_too_narrow && old.ty.is_user_defined {
                self.leave_out(
                    table,
                    format_args!("the new values of the type {}", old.ty.declared),
                );
            }
        } else if is_too_narrow && is_alike && !would_lose {
            new.ty = wanted;
        } else if self.same_family() && (would_lose || !is_alike) {
            self.blueprint.refused.push(format!(
                "{}: {} is {} on the source and {} on the target. Changing that could lose values.",
                table.label, column.name, column.ty.declared, old.ty.declared
            ));
        }
        if new != *old && old.has_domain {
            self.blueprint.refused.push(format!(
                "{}: the target's {} is too strict for the source's values. Its type is a \
                 domain, whose rules would be lost. Change the domain.",
                table.label, old.name
            ));
        } else if new != *old {
            match self.target.dialect.alter_column(&draft.name, old, &new) {
                Some(statements) => self.blueprint.refinements.extend(statements),
                None => self.leave_out(
                    table,
                    format_args!(
                        "the new definition of {}, since the target cannot alter a column",
                        column.name
                    ),
                ),
            }
        }
    }
}

/// Bits or bytes, as the engines' catalogs spell them.
fn binary_constant(text: &str, kind: &Kind) -> Option<Value> {
    let digits = |prefixes: &[&str]| {
        prefixes
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix)?.split('\'').next())
    };
    match kind {
        Kind::Bytes { .. } => hex::decode(digits(&["0x", "x'", "X'", "'\\x", "\\x"])?)
            .ok()
            .map(Value::Bytes),
        Kind::Bits { .. } | Kind::Bool => i128::from_str_radix(digits(&["b'", "B'"])?, 2)
            .ok()
            .map(Value::Int),
        _ => None,
    }
}

fn fitted_default(value: Value, from: &Kind, to: &ColumnType) -> Option<Value> {
    fit(
        fit_kind(&value, from, false).ok()?.unwrap_or(value),
        to,
        false,
    )
    .ok()
}

pub(in crate::mapping) fn default_value(text: &str, from: &Kind, to: &ColumnType) -> Option<Value> {
    fitted_default(text.into(), from, to)
}
