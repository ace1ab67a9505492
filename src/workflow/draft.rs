//! `ringers init --tools`.

use std::borrow::Cow;
use std::time::Duration;

use http::HeaderMap;
use serde_json::json;
use url::Url;

use super::writing::write_all_new;
use super::{Context, Exit, Stop};
use crate::http::http_url;
use crate::project::ROOT_FILE;
use crate::report::plural;
use crate::settings::Secrets;
use crate::tools::{drafting, listing};

const PATIENCE: Duration = Duration::from_secs(30);
const DRAFT: &str = "mocks/drafted.toml";
const SCHEMAS: &str = "agent/drafted-tools.json";
/// The rest of a project, for a folder that has none.
pub(super) const SKELETON: [(&str, &str); 2] = [
    (
        ROOT_FILE,
        r#"# Put your agent's protocol and address here.
[agent]
protocol = "http"
url = "http://127.0.0.1:8000/chat"
body = { message = "{{ line }}", session = "{{ call.id }}" }
reply.text = "$.reply"
tools = "gateway"  # point the agent's tools at the address below

[gateway]
listen = "127.0.0.1:8788"
probe = "Can you look me up? My number is {{ caller.phone }}."  # must cause a read, and no write
"#,
    ),
    ("scenarios/first.toml", "goal = \"Ask what is on your account.\"\n"),
];

pub async fn draft_mocks(
    context: &Context,
    source: &str,
    headers: HeaderMap,
) -> Result<Exit, Stop> {
    let url = http_url(source);
    let mut secrets = Secrets::default();
    let sent = headers.values().filter_map(|value| value.to_str().ok()).map(Cow::from);
    for value in sent.chain(url.iter().flat_map(Url::query_pairs).map(|(_, value)| value)) {
        secrets.add_if_credential("authorization", &value);
    }
    let document = match &url {
        Some(url) => tokio::time::timeout(PATIENCE, listing::fetch(url, headers))
            .await
            .unwrap_or_else(|_| Err("it did not answer in time".into())),
        None => std::fs::read(source)
            .map_err(|error| error.to_string())
            .and_then(|bytes| listing::parse(&bytes)),
    };
    // A URL may hold a key.
    let named = url.map_or(source.into(), |url| url.origin().ascii_serialization());
    let draft = document.and_then(|document| {
        drafting::draft(&document)
            .ok_or("it holds no OpenAI tools, OpenAPI paths or MCP tools".into())
    });
    let draft = draft.map_err(|why| {
        Stop::bad_input(format!("cannot draft tools from {named}: {}", secrets.mask(&why)))
    })?;
    let schemas =
        (!draft.definitions.is_empty()).then(|| format!("{:#}\n", json!(draft.definitions)));
    let setting = schemas.as_ref().map(|_| format!("tools_file = \"{SCHEMAS}\"\n"));
    let is_new = !context.dir.join(ROOT_FILE).exists();
    let skeleton = SKELETON.into_iter().filter(|_| is_new).map(|(name, text)| {
        (
            name,
            text.replace(
                "\n[gateway]",
                &format!("{}\n[gateway]", setting.as_deref().unwrap_or_default()),
            ),
        )
    });
    let files = [(DRAFT, draft.text)].into_iter().chain(schemas.map(|text| (SCHEMAS, text)));
    let files: Vec<_> =
        files.chain(skeleton).map(|(name, text)| (context.dir.join(name), text)).collect();
    write_all_new(&files)?;
    let paths: Vec<_> = files.iter().map(|(path, _)| path).collect();
    context.print(
        &json!({"files": paths, "tools": draft.tools, "likely_reads": draft.likely_reads}),
        || {
            let reads = (!draft.likely_reads.is_empty()).then(|| {
                format!(
                    "\nThese look like reads; confirm each there: {}.",
                    draft.likely_reads.join(", ")
                )
            });
            let hint = setting.filter(|_| !is_new).map(|setting| {
                format!("\nFor /mcp to list their schemas, add to [agent]: {setting}")
            });
            format!(
                "Drafted {} in {}, all as writes.{}{}",
                plural(draft.tools.len() as u64, "tool"),
                paths[0].display(),
                reads.unwrap_or_default(),
                hint.unwrap_or_default()
            )
        },
    )?;
    Ok(Exit::Success)
}
