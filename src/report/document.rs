//! A result as blocks, for a terminal or for Markdown.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};

use super::text::printable;

/// The first is the header.
pub type Rows = Vec<Vec<String>>;

pub enum Block {
    /// Our own words, and names from the project.
    Prose(String),
    Table(Rows),
    /// May hold what an agent or caller said.
    Verbatim(String),
}

#[derive(Default)]
pub struct Document(pub Vec<Block>);

impl From<String> for Document {
    fn from(text: String) -> Self {
        Self(vec![Block::Verbatim(text)])
    }
}

impl Document {
    pub fn prose(&mut self, text: impl Into<String>) {
        self.0.push(Block::Prose(text.into()));
    }

    pub fn verbatim(&mut self, lines: impl IntoIterator<Item = String>) {
        self.0.push(Block::Verbatim(lines.into_iter().collect::<Vec<_>>().join("\n")));
    }

    /// One with only a header is left out.
    pub fn table(&mut self, rows: Rows) {
        self.0.extend((rows.len() > 1).then_some(Block::Table(rows)));
    }

    pub fn text(self) -> String {
        self.joined(|block| match block {
            Block::Prose(text) | Block::Verbatim(text) => text,
            Block::Table(rows) => table(rows),
        })
    }

    pub fn markdown(self) -> String {
        self.joined(|block| match block {
            Block::Prose(text) => text.lines().map(escaped).collect::<Vec<_>>().join("  \n"),
            Block::Verbatim(text) if text.is_empty() => text,
            // Only inside a fence is a mention, a link or an image inert.
            Block::Verbatim(text) => {
                let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest.max(2) + 1);
                format!("{fence}text\n{}\n{fence}", text.trim_end())
            }
            Block::Table(rows) => {
                let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
                let rule = (0..rows[0].len())
                    .map(|column| if column == 0 { "---" } else { "---:" }.into());
                let mut lines: Vec<_> = rows
                    .iter()
                    .map(|row| line(row.iter().map(|cell| escaped(cell)).collect()))
                    .collect();
                lines.insert(1, line(rule.collect()));
                lines.join("\n")
            }
        })
    }

    fn joined(self, render: impl Fn(Block) -> String) -> String {
        let blocks = self.0.into_iter().map(render).filter(|block| !block.is_empty());
        printable(&blocks.map(|block| block.trim_end().to_owned()).collect::<Vec<_>>().join("\n\n"))
    }
}

fn escaped(text: &str) -> String {
    let escape = |c: char| r"\`*_[]<>|#~&$!@".contains(c).then_some('\\').into_iter().chain([c]);
    text.trim().chars().flat_map(escape).collect()
}

/// The first column to the left, and the rest to the right.
pub(super) fn table(rows: Rows) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if at == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if at == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}

/// Less the columns that are blank below the header.
pub(super) fn without_blanks(rows: Rows) -> Rows {
    let in_use = |column: &usize| rows[1..].iter().any(|row| !row[*column].is_empty());
    rows.iter()
        .map(|row| (0..row.len()).filter(in_use).map(|column| row[column].clone()).collect())
        .collect()
}
