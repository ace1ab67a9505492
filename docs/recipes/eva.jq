# Turns a line of EVA's faithfulness.jsonl into OpenAI messages. See eva.md.
# The rating and its description are left out, so the judge cannot see them.

def message($at):
  if .event_type == "user_utterance" then {role: "user", content: .utterance}
  elif .event_type == "agent_utterance" then {role: "assistant", content: .utterance}
  elif .event_type == "tool_call" then
    {role: "assistant", content: null, tool_calls: [
      {id: "call_\($at)", type: "function", function: {name: .tool_name, arguments: (.params | tojson)}}
    ]}
  # EVA has no ids: each response comes straight after its call.
  elif .event_type == "tool_response" then
    {role: "tool", tool_call_id: "call_\($at - 1)", content: (.response | tojson)}
  else error("unknown event type \(.event_type)")
  end;

{
  messages: [.trace | keys[] as $at | .[$at] | message($at)],
  metadata: {id: "eva-\(.id)", scenario: "eva", synthetic: true, today: .current_date_time[:10]}
}
