"""A model server on loopback that does what the prompt spells out.

A prompt holds an order such as `[[2 shell echo b > b]]`, `[[3 write NAME TEXT]]`, `[[4 mcp TOOL JSON]]` or `[[5 say]]`.
`[[6 delegate COMMAND]]` has Claude Code give a command to a subagent in the background.
The one with the highest number gets its tool call, and then the answer `finished-N`. The server prints its port, and
appends every request that offers tools to the file named by its first argument. The second is the project.
"""

import json
import re
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ORDER = re.compile(r"\[\[(\d+) (shell|write|mcp|say|delegate) ?(.*?)\]\]")
DELEGATED = "Delegated command: "
RESULTS = ('"tool_result"', '"function_call_output"', '"functionResponse"', '"tool_call_id"')
# Without mounts, the agent works at this path, and says so in its requests.
COPY = re.compile(r"/[\w./-]+/open/project/copy/project")
LOG, PROJECT = Path(sys.argv[1]), Path(sys.argv[2])


@dataclass
class Order:
    number: int
    kind: str
    text: str
    is_done: bool

    @property
    def answer(self) -> str:
        return f"finished-{self.number}"

    @property
    def words(self) -> tuple[str, str]:
        first, _, rest = self.text.partition(" ")
        return first, rest


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def newest_order(messages: list[Json], has_tools: bool) -> Order:
    found = [
        (int(match[1]), -at, match[2], match[3])
        for at, message in enumerate(messages)
        for text in strings(message)
        for match in ORDER.finditer(text)
    ]
    # A subagent's conversation starts with its command.
    found += [(0, 0, "shell", text.partition(DELEGATED)[2]) for text in strings(messages[:1]) if DELEGATED in text]
    number, at, kind, text = max(found, default=(0, 0, "say", ""))
    later = json.dumps(messages[1 - at :])
    return Order(number, kind, text, kind == "say" or not has_tools or any(mark in later for mark in RESULTS))


def openai_responses(request: Json) -> Iterator[Json]:
    order = newest_order(request["input"], bool(request.get("tools")))
    (first, rest), call = order.words, {"type": "function_call", "call_id": uuid.uuid4().hex}
    item: Json
    if order.is_done:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": order.answer}]}
    elif order.kind == "mcp":
        item = {**call, "namespace": "mcp__neuron", "name": first, "arguments": rest or "{}"}
    else:
        patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {first}\n+{rest}\n*** End Patch\nEND"
        command = {"cmd": order.text if order.kind == "shell" else patch, "yield_time_ms": 30000}
        item = {**call, "name": "exec_command", "arguments": json.dumps(command)}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": uuid.uuid4().hex}}


def tool_call(request: Json, order: Order, shell: str, write: str, path: str, mcp: str) -> tuple[str, Json]:
    first, rest = order.words
    if order.kind == "shell":
        return shell, {"command": order.text, "description": "as ordered"}
    if order.kind == "delegate":
        task = {"description": "as ordered", "prompt": DELEGATED + order.text, "subagent_type": "general-purpose"}
        return "Agent", {**task, "run_in_background": True}
    if order.kind == "write":
        copy = COPY.search(json.dumps(request))
        return write, {path: str((Path(copy[0]) if copy else PROJECT) / first), "content": rest + "\n"}
    return mcp + first, json.loads(rest or "{}")


def anthropic(request: Json) -> Iterator[Json]:
    order = newest_order(request["messages"], bool(request.get("tools")))
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid.uuid4().hex, "role": "assistant", "model": request["model"], "content": [], "usage": usage}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": order.answer}
    if not order.is_done:
        name, arguments = tool_call(request, order, "Bash", "Write", "file_path", "mcp__neuron__")
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "end_turn" if order.is_done else "tool_use"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def gemini(request: Json) -> Iterator[Json]:
    order = newest_order(request["contents"], bool(request.get("tools")))
    part: Json = {"text": order.answer}
    if not order.is_done:
        name, arguments = tool_call(request, order, "run_shell_command", "write_file", "file_path", "mcp_neuron_")
        part = {"functionCall": {"name": name, "args": arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def openai_chat(request: Json) -> Iterator[Json]:
    order = newest_order(request["messages"], bool(request.get("tools")))
    delta: Json = {"role": "assistant", "content": order.answer}
    if not order.is_done:
        name, arguments = tool_call(request, order, "bash", "write", "filePath", "neuron_")
        function = {"name": name, "arguments": json.dumps(arguments)}
        delta = {"tool_calls": [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]}
    elif order.kind == "write" and not request.get("tools"):
        # Aider has no tools, and takes whole files from the answer.
        delta["content"] += "\n\n{}\n```\n{}\n```\n".format(*order.words)
    reason = "stop" if order.is_done else "tool_calls"
    yield {"id": uuid.uuid4().hex, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


APIS = {
    "/responses": openai_responses,
    "/messages": anthropic,
    ":streamGenerateContent": gemini,
    "/chat/completions": openai_chat,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        api = next((api for end, api in APIS.items() if self.path.split("?")[0].endswith(end)), None)
        if api is None:
            self.send_error(404)
            return
        request = json.loads(body)
        if request.get("tools"):
            with LOG.open("a") as log:
                log.write(json.dumps(request) + "\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
