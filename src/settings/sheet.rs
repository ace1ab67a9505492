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
    /// The header is the row with the most titles that are `known`. Nothing, if no row has one.
    pub fn find(file: &'a Arc<Source>, known: impl Fn(&str) -> bool) -> Option<Self> {
        let known = |cell: &str| cell.len() <= LONGEST_TITLE && known(cell);
        // Spreadsheets separate by locale, so the separator is the one that yields a header.
        let candidates = [b',', b';', b'\t', b'|'].into_iter().flat_map(|separator| {
            rows(file, separator).take(TITLE_ROWS).map(move |header| Self {
                file,
                separator,
                header,
            })
        });
        let count = |sheet: &Self, fits: &dyn Fn(&str) -> bool| {
            sheet.header.iter().filter(|cell| fits(cell)).count()
        };
        // Of equals the first wins: a later one is a repeated header, or a row with a cell such as "email".
        candidates.filter(|sheet| count(sheet, &known) > 0).min_by_key(|sheet| {
            Reverse((count(sheet, &known), count(sheet, &|cell| !cell.is_empty())))
        })
    }

    /// Whether `cell` is a long number that a spreadsheet has cut down to its first digits.
    pub fn is_rounded(cell: &str) -> bool {
        regex::regex!(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$").is_match(cell)
    }

    pub fn line_of(row: &StringRecord) -> usize {
        row.position().map_or(1, |position| position.line() as usize)
    }

    /// Where the last row starts.
    pub fn last_line(&self) -> usize {
        rows(self.file, self.separator).last().map_or(1, |row| Self::line_of(&row))
    }

    pub fn place(&self, row: &StringRecord) -> Place {
        self.file.line(Self::line_of(row))
    }

    /// The rows under the header, if none has been swallowed by another.
    pub fn body(&self) -> Result<impl Iterator<Item = StringRecord>, Problem> {
        let last = rows(self.file, self.separator).last();
        if let Some(last) = last.filter(|last| has_open_quote(self.file, last)) {
            return Err(self
                .place(&last)
                .error("a quote in this row is never closed")
                .help("close it, or remove it"));
        }
        Ok(self.rows())
    }

    pub fn rows(&self) -> impl Iterator<Item = StringRecord> {
        rows(self.file, self.separator)
            .filter(|row| Self::line_of(row) > Self::line_of(&self.header) && *row != self.header)
    }
}

/// A title's letters and digits, in lower case.
pub fn bare_title(title: &str) -> String {
    title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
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
        let blank = text_from(file, &row).iter().take_while(|byte| **byte == b'\n').count();
        let mut position = row.position().cloned().unwrap_or_else(Position::new);
        position.set_line(position.line() + blank as u64);
        row.set_position(Some(position));
        row
    })
}

fn text_from<'a>(file: &'a Source, row: &StringRecord) -> &'a [u8] {
    &file.text.as_bytes()[row.position().map_or(0, |position| position.byte() as usize)..]
}

/// Such a quote swallows the rows below it into one cell of the `last` row.
fn has_open_quote(file: &Source, last: &StringRecord) -> bool {
    let quotes = text_from(file, last).iter().filter(|byte| **byte == b'"').count();
    quotes % 2 == 1 && last.iter().any(|cell| cell.contains('\n'))
}
