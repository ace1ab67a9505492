//! A CSV file as a spreadsheet saves it: any separator, and perhaps a title above the header.

use std::cmp::Reverse;
use std::sync::Arc;

use csv::{Position, ReaderBuilder, StringRecord, Trim};

use super::{Place, Problem, Source};

/// Rows that a title may take up above the header.
const TITLE_ROWS: usize = 10;
const LONGEST_TITLE: usize = 200;

pub struct Sheet<'a> {
    file: &'a Arc<Source>,
    separator: u8,
    pub header: StringRecord,
}

impl<'a> Sheet<'a> {
    pub const OPEN_QUOTE: &'static str = "a quote in this row is never closed";

    /// The header is the row with the most titles that are `known`.
    pub fn find(file: &'a Arc<Source>, known: impl Fn(&str) -> bool) -> Option<Self> {
        Self::find_fitting(file, known, |_, _| true)
    }

    /// A row of data may have a cell such as "email", so a title counts only if it `fits` a cell below it.
    pub fn find_fitting(
        file: &'a Arc<Source>,
        known: impl Fn(&str) -> bool,
        fits: impl Fn(&str, &str) -> bool,
    ) -> Option<Self> {
        let is_known = |cell: &str| cell.len() <= LONGEST_TITLE && known(cell);
        let titles = |row: &StringRecord, below: &[StringRecord]| {
            let heads_its_column = |&(at, title): &(usize, &str)| {
                let cells = || below.iter().map(|row| row.get(at).unwrap_or_default()).chain([""]);
                is_known(title)
                    && !cells().next().is_some_and(is_known)
                    && cells().any(|cell| fits(title, cell))
            };
            row.iter().enumerate().filter(heads_its_column).count()
        };
        // Spreadsheets separate by locale, so the separator is the one that yields a header.
        let candidates = b",;\t|".iter().filter_map(|&separator| {
            let mut top: Vec<_> = rows(file, separator).take(2 * TITLE_ROWS).collect();
            let (rank, at) = (top.iter().enumerate().take(TITLE_ROWS))
                .map(|(at, row)| (Reverse((titles(row, &top[at + 1..]), width(row))), at))
                .filter(|&(Reverse((titles, _)), at)| {
                    titles > 0 || at == 0 && top[0].iter().any(is_known)
                })
                .min()?;
            Some((rank, Self { file, separator, header: top.swap_remove(at) }))
        });
        Some(candidates.min_by_key(|(rank, _)| *rank)?.1)
    }

    /// How many columns there are, up to the last that has a title.
    pub fn width(&self) -> usize {
        width(&self.header)
    }

    /// Whether `cell` is a long number that a spreadsheet has cut down to its first digits.
    pub fn is_rounded(cell: &str) -> bool {
        regex::regex!(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$").is_match(cell)
    }

    pub fn line_of(row: &StringRecord) -> usize {
        row.position().map_or(1, |position| position.line() as usize)
    }

    pub fn place(&self, row: &StringRecord) -> Place {
        self.file.line(Self::line_of(row))
    }

    /// The rows under the header, if none has been swallowed by another.
    pub fn body(&self) -> Result<impl Iterator<Item = StringRecord>, Problem> {
        match self.open_quote() {
            Some(row) => {
                Err(self.place(&row).error(Self::OPEN_QUOTE).help("close it, or remove it"))
            }
            None => Ok(self.rows()),
        }
    }

    /// The first row whose quote has swallowed the rows below it.
    pub fn open_quote(&self) -> Option<StringRecord> {
        rows(self.file, self.separator).find(|row| has_open_quote(self.file, row))
    }

    /// Those under the header. Files that have been joined repeat it, perhaps after a byte order mark.
    pub fn rows(&self) -> impl Iterator<Item = StringRecord> {
        let is_header = |row: &StringRecord| {
            *row == self.header
                || row[0].starts_with('\u{feff}')
                    && row.iter().map(bare_title).eq(self.header.iter().map(bare_title))
        };
        rows(self.file, self.separator)
            .filter(move |row| Self::line_of(row) > Self::line_of(&self.header) && !is_header(row))
    }
}

/// A title's letters and digits, in lower case.
pub fn bare_title(title: &str) -> String {
    title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

fn rows(file: &Source, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(file.text.as_bytes());
    // Text in memory, read flexibly, gives the reader nothing to fail on.
    let rows =
        reader.into_records().flatten().filter(|row| row.iter().any(|cell| !cell.is_empty()));
    rows.map(|mut row| {
        // The reader puts a row at the first of the blank lines above it.
        let blank = text_from(file, &row).bytes().take_while(|byte| *byte == b'\n').count();
        let mut position = row.position().cloned().unwrap_or_else(Position::new);
        position.set_line(position.line() + blank as u64);
        row.set_position(Some(position));
        row
    })
}

fn text_from<'a>(file: &'a Source, row: &StringRecord) -> &'a str {
    &file.text[row.position().map_or(0, |position| position.byte() as usize)..]
}

/// The reader forgives a quote that the file's end or another cell's quote closes. The cell is then not as it was typed.
fn has_open_quote(file: &Source, row: &StringRecord) -> bool {
    row.iter().filter(|cell| cell.contains('\n')).any(|cell| {
        let (text, typed) = (text_from(file, row), cell.replace('"', "\"\""));
        let mut after = text.match_indices(&typed).map(|(at, _)| &text[at + typed.len()..]);
        !after.any(|after| after.trim_start().starts_with('"'))
    })
}
