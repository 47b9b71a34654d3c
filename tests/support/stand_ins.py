"""A schema registry and a Jetstream server on loopback, and messages in their formats. All are simulated."""

import base64
import io
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import fastavro
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

NOON = 1_700_000_000_000_000
FOLLOW, POST, LIKE = "app.bsky.graph.follow", "app.bsky.feed.post", "app.bsky.feed.like"


def avro_record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": type} for n, type in fields.items()]}


class RegistryStandIn(ThreadingHTTPServer):
    def __init__(self, login=None):
        super().__init__(("127.0.0.1", 0), _RegistryHandler)
        self.url, self.login = f"http://127.0.0.1:{self.server_port}", login
        self.entries, self.asked, self.failure = {}, [], None
        self._schemas, self._named = {}, {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, schema, references=(), **entry):
        """Under its name as the subject. Returns its id."""
        id, references = len(self._schemas) + 1, [{"name": n, "subject": n, "version": 1} for n in references]
        self._schemas[id] = None if entry else fastavro.parse_schema(schema, self._named)
        entry |= {"schema": json.dumps(schema), "references": references}
        self.entries[f"/schemas/ids/{id}"] = self.entries[f"/subjects/{schema.get('name')}/versions/1"] = entry
        return id

    def framed(self, id, record):
        fastavro.schemaless_writer(body := io.BytesIO(), self._schemas[id], record)
        return b"\0" + id.to_bytes(4) + body.getvalue()


class _RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        registry.asked.append(self.path)
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode() or None
        if registry.failure:
            status, answer = registry.failure
        elif login != registry.login:
            status, answer = 401, {"error_code": 401}
        elif not (answer := registry.entries.get(urlsplit(self.path).path)):
            status, answer = 404, {"error_code": 40403}
        else:
            status = 200
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def change(op, before=None, after=None, at=NOON, connector="postgresql"):
    source = {"connector": connector, "ts_ms": at // 1000}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": at // 1000 + 250}


def commit(did, collection, rkey, record=None, at=NOON):
    """A delete, if there is no record."""
    body = {"operation": "create" if record else "delete", "collection": collection, "rkey": rkey}
    return {"did": did, "time_us": at, "kind": "commit", "commit": body | ({"record": record} if record else {})}


class JetstreamStandIn:
    """Sends `messages` from the cursor on, then those that are added. With no cursor it sends them all."""

    def __init__(self, messages=()):
        self.messages, self.queries = list(messages), []
        self.is_up, self.drops_after, self.replays_extra = True, None, 0
        self._server = serve(self._send, "127.0.0.1", 0, process_request=self._refuse_if_down, close_timeout=0.1)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/subscribe"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.is_up = False
        self._server.shutdown()

    def _refuse_if_down(self, connection, _):
        return None if self.is_up else connection.respond(503, "")

    def _send(self, connection):
        self.queries.append(query := parse_qs(urlsplit(connection.request.path).query))
        cursor = int(query.get("cursor", [0])[0])
        due = (n for n, message in enumerate(self.messages) if "time_us" in message and message["time_us"] >= cursor)
        first = at = max(0, next(due, len(self.messages)) - self.replays_extra)
        with suppress(ConnectionClosed):
            while self.is_up and at - first != self.drops_after:
                if at < len(self.messages):
                    connection.send(json.dumps(self.messages[at]))
                    at += 1
                else:
                    time.sleep(0.05)
