//! The options of the commands that take calls in or send them out. The doc comments here are the `--help` text.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgGroup, Args, Command, value_parser};
use http::{HeaderName, HeaderValue};
use strum::VariantNames;
use url::Url;

use crate::exchange::{WRITERS, Writer, readable_formats};
use crate::http::http_url;
use crate::record::Verdict;
use crate::workflow::ExportOptions;

#[derive(Args)]
pub struct ExportArgs {
    /// A run folder, or `last` for the newest in runs/
    pub run: PathBuf,
    /// The format to write
    #[arg(long, value_name = "FORMAT", value_parser = writer())]
    to: &'static Writer,
    /// Only this scenario's calls (repeatable)
    #[arg(long, value_name = "ID")]
    scenario: Vec<String>,
    /// Only calls with this verdict (repeatable) [default: all but invalid and error]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Verdict::VARIANTS).try_map(|name| name.parse::<Verdict>()))]
    verdict: Vec<Verdict>,
    /// Only calls with this tag (repeatable)
    #[arg(long)]
    tag: Vec<String>,
    /// Send otlp to this collector, as in http://127.0.0.1:4318
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    endpoint: Option<Url>,
    /// Send this to the collector, as in 'Authorization: Bearer KEY' (repeatable)
    #[arg(long, value_name = "NAME: VALUE", requires = "endpoint", value_parser = HeaderParser)]
    header: Vec<(HeaderName, HeaderValue)>,
}

#[derive(Args)]
pub struct ImportArgs {
    /// JSON, JSON lines or CSV; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The run folder to create, or with --scenarios the project's [default: runs/<time>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Their format [default: by each record's shape]
    #[arg(long, value_name = "FORMAT", value_parser = PossibleValuesParser::new(readable_formats()))]
    pub from: Option<String>,
    /// Read tau2 tasks, and write each to scenarios/
    #[arg(long, conflicts_with = "from")]
    pub scenarios: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["run", "vary"])))]
pub struct SynthesizeArgs {
    /// A run folder, or `last` for the newest in runs/
    pub run: Option<PathBuf>,
    /// The most calls that the model reads
    #[arg(long, value_name = "N", default_value_t = 200, conflicts_with = "vary", value_parser = value_parser!(u16).range(1..))]
    pub sample: u16,
    /// Write rephrasings and reframings of this scenario instead
    #[arg(long, value_name = "SCENARIO")]
    pub vary: Option<String>,
    /// How many variations to write
    #[arg(long, value_name = "N", default_value_t = 4, conflicts_with = "run", value_parser = value_parser!(u8).range(1..=20))]
    pub count: u8,
}

pub fn writer() -> impl TypedValueParser<Value = &'static Writer> {
    PossibleValuesParser::new(WRITERS.iter().map(|writer| writer.name))
        .try_map(|name| WRITERS.iter().find(|writer| writer.name == name).ok_or("no such format"))
}

fn parse_url(text: &str) -> Result<Url, &'static str> {
    http_url(text).ok_or("write an http or https URL")
}

/// A plain function's refusal would be printed with the value, which may be a key.
#[derive(Clone)]
pub struct HeaderParser;

impl TypedValueParser for HeaderParser {
    type Value = (HeaderName, HeaderValue);

    fn parse_ref(
        &self,
        _: &Command,
        _: Option<&Arg>,
        text: &OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let parts = text.to_str().and_then(|text| text.split_once(':'));
        let header =
            parts.and_then(|(name, value)| name.trim().parse().ok().zip(value.trim().parse().ok()));
        header.ok_or_else(|| {
            clap::Error::raw(
                ErrorKind::InvalidValue,
                "for --header, write a name, a colon and a value\n",
            )
        })
    }
}

impl From<ExportArgs> for ExportOptions {
    fn from(ExportArgs { to, scenario, verdict, tag, endpoint, header, .. }: ExportArgs) -> Self {
        let collector = endpoint.map(|url| (url, header.into_iter().collect()));
        Self { writer: to, scenarios: scenario, verdicts: verdict, tags: tag, collector }
    }
}
