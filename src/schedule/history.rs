//! `history`: what has already been said and done when a scenario's call begins.

use serde_json::json;

use crate::record::{Access, AgentTurn, CallerTurn, Event, Tier, ToolCall};
use crate::settings::Setting;
use crate::template::{JsonTemplate, Names, RenderError, Scope, Template};
use crate::tools::Catalog;

pub enum Step {
    Caller(Template),
    Agent(Template),
    Tool { name: String, access: Access, args: Option<JsonTemplate>, result: JsonTemplate },
}

impl Step {
    pub fn read(setting: Setting, catalog: &Catalog, names: &Names) -> Option<Self> {
        let mut table = setting.table()?;
        [("caller", "agent"), ("caller", "tool"), ("agent", "tool")]
            .into_iter()
            .for_each(|(a, b)| table.exclusive(a, b));
        match (table.get("caller"), table.get("agent")) {
            (Some(line), _) => return Template::read(line, names).map(Self::Caller),
            (_, Some(reply)) => return Template::read(reply, names).map(Self::Agent),
            _ => {}
        }
        let name = table.need(
            "tool",
            "give a `caller` line, an `agent` reply, or a `tool` and what it `returns`",
        );
        let name = name.and_then(|name| catalog.read_name(name));
        let args = table.read("args", |args| catalog.read_arguments(args, name.as_deref()?, names));
        let result = JsonTemplate::read(table.need("returns", "add the tool's result")?, names)?;
        Some(Self::Tool { access: catalog.access(name.as_ref()?), name: name?, args, result })
    }

    pub fn render(&self, scope: &Scope) -> Result<Event, RenderError> {
        Ok(match self {
            Self::Caller(line) => Event::Caller(CallerTurn {
                text: Some(line.render(scope)?.into()),
                ..Default::default()
            }),
            Self::Agent(reply) => Event::Agent(AgentTurn {
                text: Some(reply.render(scope)?.into()),
                ..Default::default()
            }),
            Self::Tool { name, access, args, result } => {
                let args = args.as_ref().map_or(Ok(json!({})), |args| args.render(scope))?;
                let result = result.render(scope)?;
                let ok = Some(result["error"].is_null());
                Event::Tool(ToolCall {
                    result,
                    ok,
                    ..ToolCall::new(name.clone(), args, *access, Tier::Scenario)
                })
            }
        })
    }
}
