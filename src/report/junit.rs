//! `junit.xml`: a suite for each scenario, with a case for its calls and one for each check.

use std::collections::HashMap;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Commands, Compared, printable};
use crate::record::Verdict;
use crate::stats::compare::Outcome;
use crate::stats::{CheckCounts, Failure, Summary};

pub fn document(summary: &Summary, commands: &Commands, baseline: Option<&Compared>) -> String {
    let mut report = Report::new("ringers");
    let mut by_scenario = HashMap::<_, Vec<_>>::new();
    summary
        .failures
        .iter()
        .for_each(|failure| by_scenario.entry(&failure.scenario).or_default().push(failure));
    for (id, scenario) in &summary.scenarios {
        let failures = by_scenario.remove(id).unwrap_or_default();
        let calls = ("calls", calls_status(scenario.calls.verdicts.pass, &failures, commands));
        let checks =
            scenario.checks.iter().map(|check| (&*check.name, check_status(check, commands)));
        report.add_test_suite(suite(id, [calls].into_iter().chain(checks)));
    }
    let gate = &summary.gate;
    let status = match (gate.doubts.is_empty(), gate.breaches.is_empty()) {
        (false, _) => problem(NonSuccessKind::Error, &gate.doubts.join("; "), ""),
        (true, false) => problem(NonSuccessKind::Failure, &gate.breaches.join("; "), ""),
        (true, true) => TestCaseStatus::success(),
    };
    let baseline = baseline.map(|compared| {
        let kind = match compared.comparison.outcome {
            Outcome::NoRegression => return ("baseline", TestCaseStatus::success()),
            Outcome::Regression => NonSuccessKind::Failure,
            _ => NonSuccessKind::Error,
        };
        ("baseline", problem(kind, &compared.conclusion(), &compared.document(false).text()))
    });
    report.add_test_suite(suite("ringers", [("gate", status)].into_iter().chain(baseline)));
    report.to_string().expect("writing to memory")
}

fn suite<'a>(name: &str, cases: impl IntoIterator<Item = (&'a str, TestCaseStatus)>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for (case, status) in cases {
        let mut case = TestCase::new(case, status);
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite
}

fn calls_status(passes: u64, failures: &[&Failure], commands: &Commands) -> TestCaseStatus {
    let Some(worst) = failures.first() else { return passed_if(passes) };
    let kind = if worst.verdict == Verdict::Fail {
        NonSuccessKind::Failure
    } else {
        NonSuccessKind::Error
    };
    let lines = failures.iter().map(|Failure { count, cause, example, .. }| {
        format!("{count} × {cause}: {}\n{}\n", example.reason, commands.show(&example.call))
    });
    let count: u64 = failures.iter().map(|failure| failure.count).sum();
    problem(kind, &format!("{count} of the calls did not pass"), &lines.collect::<String>())
}

fn check_status(check: &CheckCounts, commands: &Commands) -> TestCaseStatus {
    if check.draft {
        let mut status = TestCaseStatus::skipped();
        status.set_message(format!(
            "a draft; it failed on {} of {} calls",
            check.fail,
            check.total()
        ));
        return status;
    }
    let Some(example) = &check.example else { return passed_if(check.pass) };
    let kind = if check.fail > 0 { NonSuccessKind::Failure } else { NonSuccessKind::Error };
    let (bad, applied) = (check.fail + check.error, check.fail + check.error + check.pass);
    problem(kind, &format!("{bad} of {applied}: {}", example.reason), &commands.show(&example.call))
}

fn passed_if(passes: u64) -> TestCaseStatus {
    if passes > 0 { TestCaseStatus::success() } else { TestCaseStatus::skipped() }
}

fn problem(kind: NonSuccessKind, message: &str, description: &str) -> TestCaseStatus {
    // XML has no way to hold these two.
    let clean = |text: &str| printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(clean(message)).set_description(clean(description));
    status
}
