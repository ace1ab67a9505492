//! The user's CSV of test accounts. Columns named for identity fields set them; the rest are facts.

use std::collections::BTreeMap;
use std::sync::Arc;

use csv::StringRecord;
use heck::ToSnakeCase;
use jiff::civil::Date;
use regex::regex;
use serde_json::{Map, Value};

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

pub struct Account {
    fields: Vec<(&'static str, String)>,
    pub facts: Map<String, Value>,
}

impl Account {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(field, _)| *field == name).map(|(_, value)| value.as_str())
    }

    pub fn fits(&self, choices: &BTreeMap<&'static str, Vec<String>>) -> bool {
        self.fields
            .iter()
            .all(|(field, value)| choices.get(field).is_none_or(|allowed| allowed.contains(value)))
    }
}

pub fn read(setting: Setting) -> Option<Vec<Arc<Account>>> {
    let Setting { loader, .. } = setting;
    loader.shared(&setting.text()?, || loader.accept(parse(&setting.file()?, loader)))
}

fn parse(file: &Arc<Source>, loader: &Loader) -> Result<Vec<Arc<Account>>, Problem> {
    let sheet = Sheet::find(file, |title| field_named(title).is_some()).ok_or_else(|| {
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
    let facts = columns
        .iter()
        .filter(|column| !column.is_empty() && !Identity::FIELDS.contains(&column.as_str()));
    let facts: Vec<_> = facts.map(String::as_str).collect();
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

fn account(columns: &[String], row: &StringRecord) -> Result<Account, (String, String)> {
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
    let mut account = Account { fields: Vec::new(), facts: Map::new() };
    for (column, cell) in columns.iter().zip(row).filter(|(column, _)| !column.is_empty()) {
        // The two ways to make a spreadsheet keep a number as text.
        let as_text = cell
            .strip_prefix("=\"")
            .and_then(|rest| rest.strip_suffix('"'))
            .or(cell.strip_prefix('\''));
        let cell = as_text.filter(|number| !number.contains(char::is_alphabetic)).unwrap_or(cell);
        if Sheet::is_rounded(cell) {
            return Err((
                format!("a spreadsheet has rounded the {column} to {cell}"),
                AS_TEXT.into(),
            ));
        }
        match Identity::FIELDS.into_iter().find(|field| field == column) {
            None => _ = account.facts.insert(column.clone(), cell.into()),
            Some(_) if cell.is_empty() => {}
            Some(field @ "birth_date") => {
                let date = birth_date(cell).ok_or_else(|| {
                    (
                        format!("cannot read the birth date {cell}"),
                        "write it as year-month-day, as in 1980-03-25".into(),
                    )
                })?;
                account.fields.push((field, date.to_string()));
            }
            Some(_)
                if regex!(r"(?i)^(?:#[a-z/0]+[!?]?|null|nan|n/a)$").is_match(cell)
                    && !column.ends_with("_name") =>
            {
                return Err((
                    format!("{cell} is no {column}"),
                    "enter one, or leave the cell empty".into(),
                ));
            }
            Some("name")
                if let Some((last, first)) = cell.split_once(", ")
                    && !regex!(r"^(?:[JS]r\.?|[IV]+|\w*[A-Z]\.?)$").is_match(first) =>
            {
                account.fields.push(("name", format!("{first} {last}")))
            }
            // A data frame writes a column of numbers with a gap in it as floats.
            Some(field) => {
                account.fields.push((field, cell.strip_suffix(".0").unwrap_or(cell).into()))
            }
        }
    }
    Ok(account)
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

fn field_named(title: &str) -> Option<&'static str> {
    let title = bare_title(title);
    let alias = ALIASES.iter().find(|(_, aliases)| aliases.contains(&title.as_str()));
    alias
        .map(|(field, _)| *field)
        .or_else(|| Identity::FIELDS.into_iter().find(|field| bare_title(field) == title))
}
