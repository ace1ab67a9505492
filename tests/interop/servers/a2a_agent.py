"""An agent on the official A2A SDK. Argument: port.

Each line names the kind of reply that it wants. The reply counts the turns of its context.
"""

import sys
from collections import Counter

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard
from starlette.applications import Starlette

turns = Counter()


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        kind = context.get_user_input()
        turns[context.context_id] += 1
        text = f"{kind} {turns[context.context_id]}"
        if kind == "message":
            await event_queue.enqueue_event(new_text_message(text, context_id=context.context_id))
            return
        if context.current_task:
            text += " resumed"
        else:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        parts = [new_text_part(text)]
        if kind == "artifact":
            await task.add_artifact(parts)
            await task.complete()
        elif kind == "question":
            await task.requires_input(task.new_agent_message(parts))
        else:
            await task.failed(task.new_agent_message(parts))

    async def cancel(self, context, event_queue):
        raise NotImplementedError


handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), AgentCard(name="desk"))
app = Starlette(routes=create_jsonrpc_routes(handler, "/"))
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
