"""An ACP agent that runs each prompt as a shell command, and answers with what that printed.

A prompt that is a JSON object is sent to the editor as a request instead. Every session has the id `only`.
With LOGIN set, a session needs `authenticate` first. `$HEARD` in a command is all that the agent has been sent.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from typing import Any

Json = dict[str, Any]
heard: list[Json] = []
responses: queue.Queue[Json] = queue.Queue()
running: list[subprocess.Popen[str]] = []


def send(**message: object) -> None:
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
    sys.stdout.flush()


def update(session: str, **content: object) -> None:
    send(method="session/update", params={"sessionId": session, "update": content})


def say(session: str, text: str, kind: str = "agent_message_chunk") -> None:
    update(session, sessionUpdate=kind, content={"type": "text", "text": text})


def answer(request: Json) -> None:
    session, text, reason = request["params"]["sessionId"], request["params"]["prompt"][-1]["text"], "end_turn"
    if text.startswith("{"):
        send(id=1, **json.loads(text))
        say(session, json.dumps(responses.get()))
    else:
        environment = {**os.environ, "HEARD": json.dumps(heard)[:100_000]}
        with subprocess.Popen(
            text, shell=True, env=environment, text=True, stdin=subprocess.DEVNULL, stdout=-1, start_new_session=True
        ) as command:
            running.append(command)
            for line in command.stdout or []:
                say(session, line)
        running.clear()
        reason = "end_turn" if command.returncode <= 0 else "max_tokens"
    send(id=request["id"], result={"stopReason": reason})


def result_of(method: str, params: Json) -> Json:
    if method == "initialize":
        sessions: Json = {"fork": {}, "additionalDirectories": {}, "close": {}}
        return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True, "sessionCapabilities": sessions}}
    if method == "session/new":
        return {"sessionId": "only"}
    if method == "session/load":
        say(params["sessionId"], "<neuron-store>\nold news\n</neuron-store>\n\n", "user_message_chunk")
        say(params["sessionId"], "old prompt", "user_message_chunk")
    if method == "session/set_mode":
        commands = [{"name": name, "description": "the agent's own"} for name in ("undo", "compact")]
        update(params["sessionId"], sessionUpdate="available_commands_update", availableCommands=commands)
    return {"outcome": "injected"} if method == "_session/steering" else {}


if "LOGIN" in os.environ:
    print("a line that is no message", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method = message.get("method")
    needs_login = "LOGIN" in os.environ and not any(earlier.get("method") == "authenticate" for earlier in heard)
    heard.append(message)
    if method is None:
        responses.put(message)
    elif method == "session/prompt":
        threading.Thread(target=answer, args=[message], daemon=True).start()
    elif method == "session/cancel":
        for process in running:
            os.killpg(process.pid, signal.SIGKILL)
    elif method == "session/new" and needs_login:
        send(id=message["id"], error={"code": -32000, "message": "Authentication required"})
    else:
        send(id=message["id"], result=result_of(method, message["params"]))
