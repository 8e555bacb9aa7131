"""A host in miniature: sends a prompt, shows the provider's output and the change, and asks before it lands.

Run it in a project: python3 host.py 'Fix the typos in the README'
"""

import json
import os
import subprocess
import sys
import uuid
from collections import deque
from collections.abc import Iterator
from typing import Any


class Refused(Exception):
    """Its argument is the error document, with `code`, `message` and perhaps `hint`."""


class Daemon:
    def __init__(self) -> None:
        command = [os.environ.get("NEURON_STORE", "neuron-store"), "rpc"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        assert process.stdin and process.stdout
        self.requests, self.replies = process.stdin, process.stdout
        self.events: deque[Any] = deque()

    def receive(self) -> Any:
        line = self.replies.readline()
        if not line:
            raise ConnectionError("the daemon went away")
        message = json.loads(line)
        if message.get("method") == "event":
            self.events.append(message["params"])
        return message

    def call(self, method: str, **params: Any) -> Any:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=self.requests)
        self.requests.flush()
        while "id" not in (message := self.receive()):
            pass
        if "error" in message:
            raise Refused(message["error"]["data"])
        return message["result"]

    def event(self) -> Any:
        while not self.events:
            self.receive()
        return self.events.popleft()

    def pages(self, method: str, **params: Any) -> Iterator[Any]:
        yield (page := self.call(method, **params))
        while page["next"]:
            yield (page := self.call(method, cursor=page["next"], **params))


def show(text: object) -> None:
    """What a provider wrote must not steer the terminal. Bytes that are not UTF-8 come as {"base64": ...}."""
    print("".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in str(text)), end="")


def main(prompt: str) -> str:
    daemon, place = Daemon(), {"cwd": os.getcwd(), "home": os.path.expanduser("~")}
    daemon.call("initialize", api_version=1)
    daemon.call("events.subscribe", place=place)
    sender = {"environment": dict(os.environ)}
    message = daemon.call(
        "thread.send", place=place, text=prompt, sender=sender, policy="review", delivery=str(uuid.uuid4())
    )

    output: Any = {"next": 0, "done": False}
    while not output["done"]:
        output = daemon.call("turn.output", place=place, id=message["id"], wait=True, **{"from": output["next"]})
        show(output["output"])
    while (event := daemon.event()).get("id") != output["turn"] or event.get("state") == "running":
        pass
    if event.get("state") != "held":
        return str(event.get("state"))

    plan = daemon.call("plan", place=place, wish={"verb": "accept", "turn": output["turn"]})
    snapshot = daemon.call("review.open", place=place, scope={"of": "plan", "plan": plan["id"]})["snapshot"]
    for files in daemon.pages("review.files", snapshot=snapshot):
        for file in files["files"]:
            show(f"{file['kind']} {file['path']}\n")
            for page in daemon.pages("review.diff", snapshot=snapshot, path=file["path"]):
                show(page["text"])

    if input("Apply it? [y/N] ").strip().lower() != "y":
        return str(daemon.call("turn.reject", place=place, turn=output["turn"])["state"])
    return str(daemon.call("approveAndApply", plan=plan["id"])["outcome"])


if __name__ == "__main__":
    print(main(" ".join(sys.argv[1:])))
