//! The user's CSV of test accounts. Columns named for identity fields set them; the rest are facts.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use csv::{Position, ReaderBuilder, StringRecord, Trim};
use heck::ToSnakeCase;
use regex::Regex;
use serde_json::{Map, Value};

use crate::record::Identity;
use crate::settings::{Problem, Setting, Source, units};

const ALIASES: [(&str, &[&str]); 9] = [
    ("name", &["fullname", "customername"]),
    ("first_name", &["givenname"]),
    ("last_name", &["surname", "familyname"]),
    ("phone", &["phonenumber", "telephone", "mobile"]),
    ("email", &["emailaddress"]),
    ("street", &["address", "streetaddress"]),
    ("zip", &["zipcode", "postalcode", "postcode"]),
    ("birth_date", &["dob", "dateofbirth", "birthday"]),
    ("account", &["accountnumber", "accountno", "accountid"]),
];
/// Rows that a title may take up above the header.
const TITLE_ROWS: usize = 10;

pub struct Account {
    fields: BTreeMap<&'static str, String>,
    pub facts: Map<String, Value>,
}

impl Account {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    pub fn fits(&self, choices: &BTreeMap<&'static str, Vec<String>>) -> bool {
        self.fields
            .iter()
            .all(|(field, value)| choices.get(field).is_none_or(|allowed| allowed.contains(value)))
    }
}

pub fn read(setting: Setting) -> Option<Vec<Account>> {
    setting.loader.accept(parse(&setting.file()?))
}

fn parse(file: &Arc<Source>) -> Result<Vec<Account>, Problem> {
    // Spreadsheets separate by locale, so the separator is the one that yields a header.
    let headers = [b',', b';', b'\t', b'|'].into_iter().flat_map(|separator| {
        rows(file, separator).take(TITLE_ROWS).map(move |row| (separator, row))
    });
    let known = |row: &StringRecord| row.iter().filter_map(field_named).count();
    let filled = |row: &StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
    // Of equals the first wins: a later one is a repeated header, or a row with a cell such as "email".
    let (separator, header) = (headers
        .filter(|(_, row)| known(row) > 0)
        .min_by_key(|(_, row)| Reverse((known(row), filled(row)))))
    .ok_or_else(|| {
        file.line(1).error("no column is named for an identity field").help(format!(
            "start with a header row that has some of {}",
            Identity::FIELDS.join(", ")
        ))
    })?;

    let columns: Vec<_> = header
        .iter()
        .map(|title| field_named(title).map_or_else(|| title.to_snake_case(), Into::into))
        .collect();
    if let Some((_, name)) = columns
        .iter()
        .enumerate()
        .find(|(at, name)| !name.is_empty() && columns[..*at].contains(name))
    {
        return Err(file
            .line(line_of(&header))
            .error(format!("two columns mean `{name}`"))
            .help("remove or rename one"));
    }
    if let Some(last) = rows(file, separator).last().filter(|last| has_open_quote(file, last)) {
        let problem = file.line(line_of(&last)).error("a quote in this row is never closed");
        return Err(problem.help("close it, or remove it"));
    }
    let body =
        rows(file, separator).filter(|row| line_of(row) > line_of(&header) && *row != header);
    let accounts = body.map(|row| {
        Ok((
            line_of(&row),
            account(&columns, &row)
                .map_err(|(message, help)| file.line(line_of(&row)).error(message).help(help))?,
        ))
    });
    let accounts: Vec<_> = accounts.collect::<Result<_, Problem>>()?;

    let zip_digits = |account: &Account| {
        account.field("zip").filter(|zip| zip.parse::<u32>().is_ok()).map(str::len)
    };
    let short = accounts.iter().find(|(_, account)| matches!(zip_digits(account), Some(3 | 4)));
    if let Some((line, _)) =
        short.filter(|_| accounts.iter().any(|(_, account)| zip_digits(account) == Some(5)))
    {
        return Err(file
            .line(*line)
            .error("this zip seems to have lost a leading zero")
            .help(AS_TEXT));
    }
    if accounts.is_empty() {
        return Err(file.line(line_of(&header)).error("there are no rows under this header"));
    }
    Ok(accounts.into_iter().map(|(_, account)| account).collect())
}

const AS_TEXT: &str = "format the column as text in the spreadsheet, and enter it again";

fn account(columns: &[String], row: &StringRecord) -> Result<Account, (String, String)> {
    static MANGLED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[0-9]([.,][0-9]+)?[eE]\+[0-9]+$").expect("valid pattern"));
    let named = columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    if row.len() < named || row.iter().skip(named).any(|cell| !cell.is_empty()) {
        let help = "give each column a cell, and put quotes around one that holds the separator";
        return Err((
            format!("this row has {} cells, and the header has {named}", row.len()),
            help.into(),
        ));
    }
    let label = row.get(0).unwrap_or_default().trim_end_matches(':').to_lowercase();
    if ["total", "totals", "grand total"].contains(&label.as_str()) {
        return Err(("this row is a total, not an account".into(), "remove it".into()));
    }
    let mut account = Account { fields: BTreeMap::new(), facts: Map::new() };
    for (column, cell) in columns.iter().zip(row).filter(|(column, _)| !column.is_empty()) {
        if MANGLED.is_match(cell) {
            return Err((
                format!("a spreadsheet has rounded the {column} to {cell}"),
                AS_TEXT.into(),
            ));
        }
        match Identity::FIELDS.into_iter().find(|field| field == column) {
            None => _ = account.facts.insert(column.clone(), cell.into()),
            Some(_) if cell.is_empty() => {}
            Some(field @ "birth_date") => {
                let date = units::date(cell)
                    .map_err(|help| (format!("cannot read the birth date {cell}"), help))?;
                account.fields.insert(field, date.to_string());
            }
            Some(field) => _ = account.fields.insert(field, cell.into()),
        }
    }
    Ok(account)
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

fn line_of(row: &StringRecord) -> usize {
    row.position().map_or(1, |position| position.line() as usize)
}

fn field_named(title: &str) -> Option<&'static str> {
    let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let title = bare(title);
    let alias = ALIASES.iter().find(|(_, aliases)| aliases.contains(&title.as_str()));
    alias
        .map(|(field, _)| *field)
        .or_else(|| Identity::FIELDS.into_iter().find(|field| bare(field) == title))
}
