//! The user's CSV of test accounts. Columns named for identity fields set them; the rest are facts.

use std::collections::BTreeMap;
use std::sync::Arc;

use csv::StringRecord;
use heck::ToSnakeCase;
use jiff::civil::Date;
use regex::regex;

use crate::record::Identity;
use crate::settings::{Loader, Problem, Setting, Sheet, Source, bare_title};
use crate::spoken::dates;

const ALIASES: [(&str, &[&str]); 10] = [
    ("name", &["fullname", "customername", "nombre", "nombrecompleto", "氏名", "名前"]),
    ("first_name", &["givenname", "名"]),
    ("last_name", &["surname", "familyname", "apellido", "apellidos", "姓"]),
    (
        "phone",
        &[
            "phonenumber",
            "phoneno",
            "telephone",
            "mobile",
            "mobileno",
            "mobilenumber",
            "cell",
            "teléfono",
            "telefono",
            "電話番号",
        ],
    ),
    ("email", &["emailaddress", "correo", "correoelectrónico", "メールアドレス"]),
    ("street", &["address", "streetaddress", "dirección", "direccion", "住所"]),
    ("city", &["ciudad", "市区町村"]),
    (
        "zip",
        &[
            "zipcode",
            "postalcode",
            "zippostalcode",
            "postcode",
            "códigopostal",
            "codigopostal",
            "郵便番号",
        ],
    ),
    ("birth_date", &["dob", "dateofbirth", "birthday", "fechadenacimiento", "生年月日"]),
    (
        "account",
        &["accountnumber", "accountno", "accountid", "acct", "acctno", "cuenta", "口座番号"],
    ),
];

pub type Accounts = Arc<[Arc<Account>]>;

/// One row. A file may have a million, so they share its columns' names.
pub struct Account {
    columns: Arc<[String]>,
    cells: Box<[Box<str>]>,
}

impl Account {
    pub fn field(&self, name: &str) -> Option<&str> {
        let at = self.columns.iter().position(|column| column == name)?;
        Some(&**self.cells.get(at)?).filter(|cell| !cell.is_empty())
    }

    pub fn facts(&self) -> impl Iterator<Item = (&String, &str)> {
        let cells = self.columns.iter().zip(&self.cells).map(|(column, cell)| (column, &**cell));
        cells.filter(|(column, _)| is_fact(column))
    }

    pub fn fits(&self, choices: &BTreeMap<&'static str, Vec<String>>) -> bool {
        choices.iter().all(|(field, allowed)| {
            self.field(field).is_none_or(|value| allowed.iter().any(|choice| choice == value))
        })
    }
}

fn is_fact(column: &str) -> bool {
    !column.is_empty() && !Identity::FIELDS.contains(&column)
}

pub fn read(setting: Setting) -> Option<Accounts> {
    let Setting { loader, .. } = setting;
    loader.shared(&setting.text()?, || loader.accept(parse(&setting.file()?, loader)))
}

fn parse(file: &Arc<Source>, loader: &Loader) -> Result<Accounts, Problem> {
    let sheet = Sheet::find_fitting(file, |title| field_named(title).is_some(), could_hold)
        .ok_or_else(|| {
            let help =
                format!("start with a header row that has some of {}", Identity::FIELDS.join(", "));
            file.line(1).error("no column is named for an identity field").help(help)
        })?;
    let header = &sheet.header;
    let mut columns: Vec<_> = header
        .iter()
        .map(|title| field_named(title).map_or_else(|| title.to_snake_case(), Into::into))
        .collect();
    // Beside a surname, a column called "Name" holds the first name.
    let has = |columns: &[String], field| columns.iter().position(|column| column == field);
    if let (Some(at), Some(_), None) =
        (has(&columns, "name"), has(&columns, "last_name"), has(&columns, "first_name"))
        && ["name", "nombre"].contains(&&*bare_title(&header[at]))
    {
        columns[at] = "first_name".into();
    }
    let columns: Arc<[String]> = columns.into();
    let facts: Vec<_> = columns.iter().map(String::as_str).filter(|name| is_fact(name)).collect();
    if !facts.is_empty()
        && ["name", "first_name", "last_name"].iter().all(|field| has(&columns, field).is_none())
    {
        let problem =
            sheet.place(header).error("no column is called `name`, so callers' names are made up");
        loader.lint(problem.help(format!("these are read as facts: {}", facts.join(", "))));
    }
    for (field, aliases) in ALIASES
        .iter()
        .filter(|(field, _)| !field.ends_with("name") && has(&columns, field).is_none())
    {
        let is_like =
            |fact: &&&str| fact.split('_').any(|word| word == *field || aliases.contains(&word));
        if let Some(fact) = facts.iter().find(is_like) {
            let problem = sheet
                .place(header)
                .error(format!("`{fact}` is read as a fact, and each caller's {field} is made up"));
            loader.lint(problem.help(format!("if it is their {field}, call the column `{field}`")));
        }
    }
    if let Some((_, name)) = columns
        .iter()
        .enumerate()
        .find(|(at, name)| !name.is_empty() && columns[..*at].contains(name))
    {
        return Err(sheet
            .place(header)
            .error(format!("two columns mean `{name}`"))
            .help("remove or rename one"));
    }
    let accounts = sheet.body()?.map(|row| match account(&columns, &row) {
        Ok(account) => Ok((Sheet::line_of(&row), Arc::new(account))),
        Err((message, help)) => Err(sheet.place(&row).error(message).help(help)),
    });
    let accounts: Vec<_> = accounts.collect::<Result<_, Problem>>()?;

    let zip_digits = |account: &Account| {
        account.field("zip").filter(|zip| zip.parse::<u32>().is_ok()).map(str::len)
    };
    let short = accounts.iter().find(|(_, account)| matches!(zip_digits(account), Some(3 | 4)));
    if let Some((line, _)) = short {
        let problem =
            file.line(*line).error("this zip seems to have lost a leading zero").help(AS_TEXT);
        if accounts.iter().any(|(_, account)| zip_digits(account) == Some(5)) {
            return Err(problem);
        }
        // Some countries' codes are this short.
        loader.report(problem.into_warning());
    }
    if accounts.is_empty() {
        return Err(sheet.place(header).error("there are no rows under this header"));
    }
    Ok(accounts.into_iter().map(|(_, account)| account).collect())
}

const AS_TEXT: &str = "format the column as text in the spreadsheet, and enter it again";

fn account(columns: &Arc<[String]>, row: &StringRecord) -> Result<Account, (String, String)> {
    let named = columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    if row.len() < named || row.iter().skip(named).any(|cell| !cell.is_empty()) {
        let help = "give each column a cell, and put quotes around one that holds the separator";
        return Err((
            format!("this row has {} cells, and the header has {named}", row.len()),
            help.into(),
        ));
    }
    let label = row.get(0).unwrap_or_default().split(':').next().unwrap_or_default().to_lowercase();
    if ["total", "totals", "grand total"].contains(&label.as_str()) {
        return Err(("this row is a total, not an account".into(), "remove it".into()));
    }
    let cells = columns.iter().zip(row).map(|(column, cell)| value_of(column, cell));
    Ok(Account { columns: columns.clone(), cells: cells.collect::<Result<_, _>>()? })
}

/// What `cell` means, or else the mistake and what to do about it.
fn value_of(column: &str, cell: &str) -> Result<Box<str>, (String, String)> {
    // The two ways to make a spreadsheet keep a number as text.
    let as_text = cell
        .strip_prefix("=\"")
        .and_then(|rest| rest.strip_suffix('"'))
        .or(cell.strip_prefix('\''));
    let cell = as_text.filter(|number| !number.contains(char::is_alphabetic)).unwrap_or(cell);
    let mistake = |message: String, help: &str| Err((message, help.into()));
    match column {
        "" => Ok("".into()),
        _ if Sheet::is_rounded(cell) => {
            mistake(format!("a spreadsheet has rounded the {column} to {cell}"), AS_TEXT)
        }
        _ if cell.is_empty() || is_fact(column) => Ok(cell.into()),
        "birth_date" => match birth_date(cell) {
            Some(date) => Ok(date.to_string().into()),
            None => mistake(
                format!("cannot read the birth date {cell}"),
                "write it as year-month-day, as in 1980-03-25",
            ),
        },
        _ if regex!(r"(?i)^(?:#[a-z/0]+[!?]?|null|nan|n/a)$").is_match(cell)
            && !column.ends_with("_name") =>
        {
            mistake(format!("{cell} is no {column}"), "enter one, or leave the cell empty")
        }
        "name"
            if let Some((last, first)) = cell.split_once(", ")
                && !regex!(r"^(?:[JS]r\.?|[IV]+|\w*[A-Z]\.?)$").is_match(first) =>
        {
            Ok(format!("{first} {last}").into())
        }
        // A data frame writes a column of numbers with a gap in it as floats.
        _ => Ok(cell.trim_suffix(".0").into()),
    }
}

/// Only one that can be read in no other way.
fn birth_date(cell: &str) -> Option<Date> {
    let mut readings = dates::on_calendar(cell);
    readings.dedup();
    match readings[..] {
        [date @ dates::Mention::Calendar { year: Some(100..), .. }] => date.in_the_past(),
        _ => None,
    }
}

fn could_hold(title: &str, cell: &str) -> bool {
    match field_named(title) {
        Some("email") => cell.contains('@'),
        Some("phone" | "zip" | "birth_date") => cell.contains(char::is_numeric),
        _ => true,
    }
}

fn field_named(title: &str) -> Option<&'static str> {
    let title = bare_title(title);
    let alias = ALIASES.iter().find(|(_, aliases)| aliases.contains(&title.as_str()));
    alias
        .map(|(field, _)| *field)
        .or_else(|| Identity::FIELDS.into_iter().find(|field| bare_title(field) == title))
}
