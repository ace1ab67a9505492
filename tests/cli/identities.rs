//! Who calls, and the facts that they bring.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use crate::puppet::{column, puppet, script};
use crate::support::{Project, Reply, Server};

fn casting(more: &str) -> Project {
    Project::calling(&puppet(), "").with("scenarios/a.toml", script(&["Hi."], more))
}

/// The distinct values that these fields take together, joined by `|`.
fn seen(calls: &[Value], root: &str, fields: &[&str]) -> BTreeSet<String> {
    let of = |call: &Value| {
        let values = fields.iter().map(|field| call[root][field].as_str().unwrap());
        values.collect::<Vec<_>>().join("|")
    };
    calls.iter().map(of).collect()
}

fn set(values: &[&str]) -> BTreeSet<String> {
    values.iter().map(|value| value.to_string()).collect()
}

#[test]
fn trials_get_different_people_who_cannot_be_real() {
    let calls = casting("").run("--seed 1 --repeat 150").exits(0).calls();
    for (field, at_least, pattern) in [
        ("name", 150, r"^[A-Z]\w+ [A-Z]\w+$"),
        ("phone", 150, r"^[2-9]\d\d-555-01\d\d$"),
        ("email", 150, r"^[a-z]+\.[a-z]+\d+@example\.(com|org|net)$"),
        ("account", 150, r"^\d{8}$"),
        ("street", 140, r"^\d+ \w+ \w+$"),
        ("birth_date", 140, r"^(19|20)\d\d-\d\d-\d\d$"),
        ("zip", 30, r"^\d{5}$"),
        ("voice", 6, r"^[a-z]+$"),
    ] {
        let (values, pattern) = (seen(&calls, "caller", &[field]), Regex::new(pattern).unwrap());
        assert!(values.len() >= at_least, "{field}: {values:?}");
        assert!(values.iter().all(|value| pattern.is_match(value)), "{values:?}");
    }
    let places = seen(&calls, "caller", &["city", "zip"]);
    assert_eq!(places.len(), seen(&calls, "caller", &["zip"]).len());
    assert_eq!(places.len(), seen(&calls, "caller", &["city"]).len());
}

#[test]
fn a_pinned_field_carries_along_the_fields_that_depend_on_it() {
    let (place, name) = (&["city", "zip"][..], &["name", "first_name", "last_name"][..]);
    for (pins, fields, expected) in [
        ("zip = 94110", place, &["San Francisco|94110"][..]),
        ("city = 'Boston'", place, &["Boston|02116"]),
        ("zip = ['60601', '02139']", place, &["Chicago|60601", "Cambridge|02139"]),
        ("city = ['A', 'B', 'C']\nzip = ['1', '2', '3']", place, &["A|1", "B|2", "C|3"]),
        ("name = 'Ada King Byron'", name, &["Ada King Byron|Ada|Byron"]),
        (
            "first_name = 'Al'\nlast_name.one_of = ['Wu', 'Li']",
            name,
            &["Al Wu|Al|Wu", "Al Li|Al|Li"],
        ),
        ("birth_date = 1980-02-29", &["birth_date"], &["1980-02-29"]),
    ] {
        let calls = casting(&format!("[identity]\n{pins}")).run("--repeat 6").exits(0).calls();
        assert_eq!(seen(&calls, "caller", fields), set(expected), "{pins}");
        assert_eq!(seen(&calls, "caller", &["phone"]).len(), 6, "the rest still rotates");
    }
}

#[test]
fn a_place_that_cannot_be_made_to_agree_is_pointed_out() {
    for (pins, code, message) in [
        ("zip = '59001'", 0, "give `city` too"),
        ("city = 'Ulm'", 0, "give `zip` too"),
        ("city = ['A', 'B']\nzip = ['1', '2', '3']", 2, "differ in length"),
        ("zip = []", 2, "`zip` is empty"),
        ("zip = 02139", 2, "put it in quotes"),
    ] {
        casting(&format!("[identity]\n{pins}")).ringers("check").exits(code).says(message);
    }
}

#[test]
fn one_of_deals_every_value_and_facts_vary_apart() {
    let facts = "[facts]\na.one_of = ['1', '2']\nb.one_of = ['x', 'y']\nrooms = ['hall', 2]";
    let calls = casting(facts).run("--seed 1 --repeat 24").exits(0).calls();
    assert_eq!(seen(&calls[..2], "facts", &["a"]), set(&["1", "2"]));
    assert_eq!(seen(&calls, "facts", &["a", "b"]), set(&["1|x", "1|y", "2|x", "2|y"]));
    assert_eq!(calls[0]["facts"]["rooms"], json!(["hall", 2]), "a bare list is one value");
}

#[test]
fn a_scenarios_today_outranks_the_projects() {
    let line = ["{{ today }}, then {{ today | add_days(1) | date('%A %-d %B') }}"];
    let project = Project::calling(&puppet(), "")
        .with("scenarios/a.toml", script(&line, "today = 2028-02-28"))
        .with("scenarios/b.toml", script(&line, ""));
    let calls = project.run("--set today=2030-12-31").exits(0).calls();
    assert_eq!(column(&calls[0], "caller", "text")[0], "2028-02-28, then Tuesday 29 February");
    assert_eq!(column(&calls[1], "caller", "text")[0], "2030-12-31, then Wednesday 1 January");
}

#[test]
fn a_row_of_accounts_stays_together_however_the_sheet_was_exported() {
    for csv in [
        "name,zip,plan\nAl Wu,02139,gold\nBo Li,94110,\"a, b\"\n",
        "Full Name;ZIP Code;Plan\nAl Wu;02139;gold\nBo Li;94110;a, b",
        "name\tzip\tplan\t\n Al Wu \t02139\tgold\t\n\t\t\t\nBo Li\t94110\ta, b\t\n",
        "name,zip,plan\rAl\u{a0}Wu,02139,gold\rBo Li,94110,\"a, b\"\r",
        "Test accounts,,\n\nname,zip,plan\nAl Wu,02139,gold\n\nBo Li,94110,\"a, b\"\n",
        "Customer Name,ZIP/Postal Code,plan\n\"Wu, Al\",02139,gold\nBo Li,94110.0,\"a, b\"",
        "Nombre;Apellido;Código postal;plan\nAl;Wu;02139;gold\nBo;Li;94110;a, b",
        "name,zip,plan\nAl Wu,02139,gold\nname,zip,plan\nBo Li,94110,\"a, b\"\n",
    ] {
        let line = ["{{ caller.first_name }}|{{ caller.city }}|{{ facts.plan }}"];
        let project = casting("")
            .with("scenarios/a.toml", script(&line, "identity.csv = 'a.csv'"))
            .with("a.csv", csv);
        let calls = project.run("--repeat 2").exits(0).calls();
        let said = calls.iter().map(|call| call["events"][0]["text"].as_str().unwrap().into());
        let expected = set(&["Al|Cambridge|gold", "Bo|San Francisco|a, b"]);
        assert_eq!(said.collect::<BTreeSet<String>>(), expected, "{csv}");
    }
}

#[test]
fn a_cell_that_spells_a_fields_name_is_not_taken_for_the_header() {
    for csv in [
        "account,contact_by\n11,post\n22,email\n33,post\n",
        "account,preferred,backup\n11,email,phone\n22,post,post\n33,phone,post",
        "Test accounts, March\naccount,plan\n11,gold\n22,gold\n33,gold",
        ",account,preferred,backup\n0,11,email,phone\n1,22,post,post\n2,33,email,phone",
        "Name,Test accounts,Owner\nFull Name,Account,Plan\nAl Wu,11,x\nBo Li,22,x\nCy Do,33,x",
        "Exported by,Bob,Team\n#,account,2026\n1,11,x\n2,22,x\n3,33,x",
        "Account,Acme\naccount,name\n11,Al Wu\n22,Bo Li\n33,Cy Do",
    ] {
        let project = casting("identity.csv = 'a.csv'").with("a.csv", csv);
        let calls = project.run("--repeat 3").exits(0).calls();
        assert_eq!(seen(&calls, "caller", &["account"]), set(&["11", "22", "33"]), "{csv}");
    }
}

#[test]
fn a_birth_date_may_have_any_form_that_means_one_day() {
    let csv = "name,dob\nA,1980/03/25\nB,25 Mar 1980\nC,3/25/1980\nD,25.03.1980\nE,1980年3月25日";
    let project = casting("identity.csv = 'a.csv'").with("a.csv", csv);
    let calls = project.run("--repeat 5").exits(0).calls();
    assert_eq!(seen(&calls, "caller", &["birth_date"]), set(&["1980-03-25"]));
}

#[test]
fn accounts_that_may_be_misread_earn_a_warning() {
    let project =
        casting("identity.csv = 'a.csv'").with("a.csv", "Kunde,zip,Work Phone\nAl Wu,2139,1");
    let check = project.ringers("check").exits(0).says("lost a leading zero");
    check
        .says("names are made up")
        .says("read as facts: kunde")
        .says("`work_phone` is read as a fact");
}

#[test]
fn accounts_that_cannot_be_read_cause_no_false_alarm_about_their_facts() {
    let project = casting("")
        .with("scenarios/a.toml", script(&["{{ facts.plan }}"], "identity.csv = 'a.csv'"))
        .with("a.csv", "name,plan\n");
    project.ringers("check").exits(2).says("1 mistake");
}

#[test]
fn a_pin_narrows_the_rows_of_accounts() {
    let project = casting("[identity]\ncsv = 'a.csv'\nzip = '94110'")
        .with("a.csv", "account,zip\n1,94110\n2,60614\n3,94110");
    let calls = project.run("--repeat 4").exits(0).calls();
    assert_eq!(seen(&calls, "caller", &["account"]), set(&["1", "3"]));
}

#[test]
fn accounts_that_would_be_misread_are_refused_at_their_line() {
    for (csv, line, message) in [
        ("a,b\n1,2", 1, "no column is named for an identity field"),
        ("Cust No,Reach By\n11,Email\n22,Post", 1, "no column is named for an identity field"),
        ("name,zip\n", 1, "no rows"),
        ("phone,mobile\n1,2", 1, "two columns mean `phone`"),
        ("name,street\nAl,1 Elm\nBo,2 Oak, Apt 3", 3, "this row has 3 cells"),
        ("name,zip\nAl,94110\n\n\nBo,2139", 5, "lost a leading zero"),
        ("name,phone\nAl,#N/A", 2, "#N/A is no phone"),
        ("name,account\nAl,1.23E+11", 2, "has rounded the account"),
        ("name,dob\nAl,01/02/1980", 2, "year-month-day"),
        ("name,balance\nAl,5\nTotal,5", 3, "a total, not an account"),
        ("name,plan\nAl,\"gold\nBo,basic\n", 2, "quote"),
    ] {
        let project = casting("identity.csv = 'a.csv'").with("a.csv", csv);
        project.ringers("check").exits(2).says(&format!("a.csv:{line}:")).says(message);
    }
}

#[test]
fn a_call_depends_only_on_the_seed_its_scenario_and_its_trial() {
    let varied = "facts.a.one_of = [1, 2, 3]\n[[mocks]]\ntool = 'w'\nerror = 'down'\nchance = 0.5";
    let project = Project::calling(&puppet(), "")
        .with("mocks/a.toml", "[tools.w]")
        .with("personas/p.toml", "")
        .with("personas/q.toml", "")
        .with("scenarios/m.toml", script(&["call w & w & w & w"], varied));
    let essence = |options: &str| -> Vec<Value> {
        let calls = project.run(options).exits(0).calls().into_iter();
        let own = calls.filter(|call| call["scenario"] == "m");
        own.map(|c| json!([c["caller"], c["facts"], c["persona"], column(&c, "tool", "ok")]))
            .collect()
    };
    let first = essence("--seed 7 --repeat 8 --concurrency 1");
    project.write("scenarios/a.toml", script(&["call w"], varied));
    assert_eq!(essence("--seed 7 --repeat 12 --concurrency 24")[..8], first);
    assert_eq!(essence("--seed 7 --call m-5"), first[5..6]);
    assert!(essence("--seed 8 --repeat 8").iter().zip(&first).all(|(a, b)| a[0] != b[0]));
    assert_eq!(first.iter().filter(|call| call[2] == "p").count(), 4, "personas take turns");

    let unseeded = project.run("m").exits(0);
    let (seed, call) = (unseeded.summary()["seed"].clone(), unseeded.calls().remove(0));
    unseeded.says(&format!("seed {seed}"));
    assert_eq!(essence(&format!("m --seed {seed}"))[0][0], call["caller"]);
}

#[test]
fn one_identity_feeds_the_caller_the_mocks_and_the_checks() {
    let phone = Regex::new(r"\d{3}-555-\d{4}").unwrap();
    let caller = Server::model(move |request| {
        let brief = request.messages()[0]["content"].as_str().unwrap();
        Reply::say(&format!("{} [END_CALL]", phone.find(brief).unwrap().as_str()))
    });
    let agent = Server::model(|request| match request.heard() {
        name if request.follows_tools() => Reply::say(&format!("Hello, {name}.")),
        phone => Reply::call_tools(&[("find", json!({"phone": phone}))]),
    });
    let scenario = r#"goal = "Be recognised."
        mocks = [{ tool = "find", when.phone = "{{ caller.phone }}", returns = "{{ caller.name }}" }]
        checks = [
          { name = "asks", kind = "tool", tool = "find", args.phone = "{{ caller.phone }}" },
          { name = "greets", kind = "says", matches = "Hello, {{ caller.name }}" },
        ]"#;
    let project = Project::calling(&agent, &format!("[caller]\nurl = '{}'", caller.url()))
        .with("mocks/a.toml", "tools.find.access = 'read'")
        .with("scenarios/a.toml", scenario);
    let run = project.run("--repeat 5").exits(0);
    assert_eq!(run.summary()["verdicts"]["pass"], 5);
    for call in run.calls() {
        assert_eq!(column(&call, "tool", "result"), json!([call["caller"]["name"]]));
    }
}
