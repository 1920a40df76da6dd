//! A plan as one page that needs no other file.

use minijinja::{AutoEscape, Environment, context};
use stageprop_core::report::{Plan, RowPlan};

use super::plan::Marked;

pub(crate) fn review_page(pipeline: &str, plan: &Plan) -> std::io::Result<String> {
    let mut templates = Environment::new();
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    templates.set_trim_blocks(true);
    let cells: Vec<Vec<Vec<_>>> = plan.tables.iter().map(|table| table.rows.iter().map(cells).collect()).collect();
    templates.render_str(include_str!("review.html"), context! { pipeline, plan, cells }).map_err(std::io::Error::other)
}

/// For each column, the target's value and the new one.
fn cells(row: &RowPlan) -> Vec<[Option<Marked>; 2]> {
    row.columns.iter().map(Marked::sides).collect()
}
