"""Our traces, read by OpenTelemetry's own message types and attribute names."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as gen_ai
from opentelemetry.semconv.attributes.error_attributes import ERROR_TYPE
from opentelemetry.semconv.attributes.service_attributes import SERVICE_NAME
from opentelemetry.trace import get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from conftest import tools


def spans(request):
    """OTLP's JSON differs from protobuf's in that ids are hex. An unknown field is refused."""

    def with_base64_ids(fields):
        for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
            fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
        return fields

    fields = json.loads(json.dumps(request), object_hook=with_base64_ids)
    found = []
    for each in json_format.ParseDict(fields, ExportTraceServiceRequest()).resource_spans:
        assert attributes(each.resource) == {SERVICE_NAME: "ringers"}
        found += [span for scope in each.scope_spans for span in scope.spans]
    return found


def attributes(owner):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in owner.attributes}


@pytest.fixture
def server():
    """Answers each POST with its `reply`, and keeps the path, headers and body in `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers, body))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(server.reply)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(server.reply.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.reply = [], "{}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_call_is_one_tree_of_spans(project):
    for call, line in zip(project.demo(), project.export("otlp"), strict=True):
        every = spans(line)
        [root] = [span for span in every if not span.parent_span_id]
        children = [span for span in every if span is not root]
        assert (root.name, len(root.trace_id)) == ("invoke_agent", 16)
        assert len({span.span_id for span in every if len(span.span_id) == 8}) == len(every)
        length = (root.end_time_unix_nano - root.start_time_unix_nano) / 1e6
        assert length == pytest.approx(call["duration_ms"], abs=0.001)
        for span in children:
            assert (span.trace_id, span.parent_span_id) == (root.trace_id, root.span_id)
            assert root.start_time_unix_nano <= span.start_time_unix_nano
            assert span.start_time_unix_nano <= span.end_time_unix_nano <= root.end_time_unix_nano
        used = [attributes(span) for span in children if span.kind == Span.SPAN_KIND_INTERNAL]
        assert [
            (tool[gen_ai.GEN_AI_TOOL_NAME], json.loads(tool[gen_ai.GEN_AI_TOOL_CALL_ARGUMENTS]))
            for tool in used
        ] == [(tool["name"], tool["args"]) for tool in tools(call)]


def test_each_turn_has_a_span_even_if_it_ends_in_a_tool(project):
    for call, line in zip(project.demo(), project.export("otlp"), strict=True):
        turns = [attributes(span) for span in spans(line) if span.name.startswith("chat")]
        assert [turn.get(gen_ai.GEN_AI_RESPONSE_TIME_TO_FIRST_CHUNK) for turn in turns] == [
            pytest.approx(e["first_ms"] / 1e3) for e in call["events"] if e["type"] == "agent"
        ]


def test_attributes_are_the_conventions_or_marked_as_ours(project):
    project.demo()
    every = [span for line in project.export("otlp") for span in spans(line)]
    events = [event for span in every for event in span.events]
    assert events
    names = {key for owner in every + events for key in attributes(owner)}
    known = {value for name, value in vars(gen_ai).items() if name.startswith("GEN_AI_")}
    assert {name for name in names if not name.startswith("ringers.")} <= known | {ERROR_TYPE}
    operations = {attributes(span)[gen_ai.GEN_AI_OPERATION_NAME] for span in every}
    assert operations <= {operation.value for operation in gen_ai.GenAiOperationNameValues}


def test_an_endpoint_gets_the_same_spans_and_may_reject_some(project, server):
    project.demo()
    send = ("export", "run", "--to=otlp", f"--endpoint={server.url}", "--header=X-Team: voice")
    project.ringers(*send)
    [(path, headers, body)] = server.requests
    assert path == "/v1/traces"
    assert (headers["Content-Type"], headers["X-Team"]) == ("application/json", "voice")
    assert spans(body) == [span for line in project.export("otlp") for span in spans(line)]
    partial = {"rejected_spans": 2, "error_message": "too old"}
    server.reply = json_format.MessageToJson(ExportTraceServiceResponse(partial_success=partial))
    assert "too old" in project.ringers(*send, code=3)


def test_the_agents_traceparent_names_the_exported_root(project, server):
    server.reply = '{"answer": "Hello."}'
    project.write(
        "ringers.toml",
        f"""
        [agent]
        protocol = "http"
        url = "{server.url}"
        tools = "sandboxed"
        body.text = "{{{{ line }}}}"
        reply.text = "$.answer"
        """,
    )
    project.scenario("Hello.", "Are you there?")
    project.run(calls=3)
    roots = {
        attributes(span)[gen_ai.GEN_AI_CONVERSATION_ID]: span
        for line in project.export("otlp")
        for span in spans(line)
        if not span.parent_span_id
    }
    assert len({root.trace_id for root in roots.values()}) == 3
    _probe, *requests = server.requests
    assert len(requests) == 6
    for _, headers, _ in requests:
        context = TraceContextTextMapPropagator().extract({"traceparent": headers["traceparent"]})
        parent, root = (
            get_current_span(context).get_span_context(),
            roots[headers["X-Ringers-Call"]],
        )
        assert parent.trace_flags.sampled
        assert parent.trace_id.to_bytes(16) == root.trace_id
        assert parent.span_id.to_bytes(8) == root.span_id
