"""A deliberately partial exec server, in Python's standard library alone.

It has the handshake and piped processes over a WebSocket, and nothing else. It also
has a real bug for Peerproof to find: terminate kills the child but not its group.

    python3 server.py --listen ws://127.0.0.1:0

If the variable TOKEN is set, clients must send it as a bearer token.
"""

import argparse
import asyncio
import base64
import contextlib
import hashlib
import hmac
import itertools
import json
import os
import uuid
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Any
from urllib.parse import unquote, urlparse

Json = dict[str, Any]


class Refusal(Exception):
    """A JSON-RPC error: its arguments are the code and the message."""


class Connection:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.writer = writer
        self.processes: dict[str, Process] = {}
        self.relays: set[asyncio.Task[None]] = set()

    def send(self, message: Json) -> None:
        data = json.dumps(message).encode()
        size = len(data)
        header = bytes([size]) if size < 126 else b"\x7e" + size.to_bytes(2, "big") if size < 65536 else b"\x7f" + size.to_bytes(8, "big")
        self.writer.write(b"\x81" + header + data)

    async def answer(self, request: Json) -> None:
        try:
            self.send({"id": request["id"], "result": await self.call(request["method"], request.get("params") or {})})
        except Refusal as refusal:
            self.send({"id": request["id"], "error": {"code": refusal.args[0], "message": refusal.args[1]}})
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            self.send({"id": request["id"], "error": {"code": -32602, "message": repr(error)}})

    async def call(self, method: str, params: Json) -> Json:
        if method == "initialize":
            return {"sessionId": str(uuid.uuid4())}
        if method == "process/start":
            return await self.start(params)
        if method not in ("process/write", "process/terminate"):
            raise Refusal(-32601, f"{method} is not implemented")
        process = self.processes.get(params["processId"])
        if method == "process/terminate":
            running = process is not None and process.returncode is None
            if process and running:
                process.kill()  # The bug: it should be os.killpg.
            return {"running": running}
        if process is None or process.stdin is None:
            return {"status": "stdinClosed" if process else "unknownProcess"}
        process.stdin.write(base64.b64decode(params["chunk"]))
        return {"status": "accepted"}

    async def start(self, params: Json) -> Json:
        name = params["processId"]
        if name in self.processes:
            raise Refusal(-32600, f"process {name} already exists")
        if params["tty"] or params.get("sandbox") or params.get("networkProxy"):
            raise Refusal(-32600, "terminals, sandboxes and proxies are not implemented")
        try:
            self.processes[name] = await asyncio.create_subprocess_exec(
                *params["argv"], cwd=unquote(urlparse(params["cwd"]).path), env=params["env"], start_new_session=True,
                stdin=PIPE if params.get("pipeStdin") else DEVNULL, stdout=PIPE, stderr=PIPE)
        except OSError as error:
            raise Refusal(-32603, error.strerror) from error
        self.relays.add(asyncio.create_task(self.relay(name, self.processes[name])))
        return {"processId": name}

    async def relay(self, name: str, process: Process) -> None:
        numbers = itertools.count(1)

        def notify(event: str, **params: Any) -> None:
            self.send({"method": f"process/{event}", "params": {"processId": name, "seq": next(numbers), **params}})

        async def pump(stream: str, pipe: asyncio.StreamReader | None) -> None:
            while pipe and (data := await pipe.read(8192)):
                notify("output", stream=stream, chunk=base64.b64encode(data).decode())

        await asyncio.gather(pump("stdout", process.stdout), pump("stderr", process.stderr))
        code = await process.wait()
        notify("exited", exitCode=code if code >= 0 else 128 - code)
        notify("closed")


async def read_message(reader: asyncio.StreamReader) -> bytes:
    """Reads one WebSocket frame. Fragments and pings are not implemented."""
    _, second = await reader.readexactly(2)
    size = second & 127
    if size >= 126:
        size = int.from_bytes(await reader.readexactly(2 if size == 126 else 8), "big")
    mask, data = await reader.readexactly(4), await reader.readexactly(size)
    return (int.from_bytes(data, "big") ^ int.from_bytes((mask * (size // 4 + 1))[:size], "big")).to_bytes(size, "big")


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, ValueError, TypeError):
        lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines[1:])}
        allowed = "TOKEN" not in os.environ or hmac.compare_digest(headers.get("authorization", ""), f"Bearer {os.environ['TOKEN']}")
        refusal = 403 if "origin" in headers else 400 if "sec-websocket-key" not in headers else None if allowed else 401
        if refusal:
            writer.write(f"HTTP/1.1 {refusal} Refused\r\nContent-Length: 0\r\n\r\n".encode())
            return
        key = hashlib.sha1(f"{headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        writer.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n" % base64.b64encode(key))
        connection = Connection(writer)
        while True:
            message = json.loads(await read_message(reader))
            if "id" in message:
                await connection.answer(message)


async def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--listen", default="ws://127.0.0.1:0")
    address = urlparse(parser.parse_args().listen)
    if address.scheme != "ws":
        parser.error("only ws:// is implemented")
    server = await asyncio.start_server(serve, address.hostname, address.port)
    print(f"ws://{address.hostname}:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())
