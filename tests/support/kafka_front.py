"""TLS and SASL in front of the test cluster, which has neither. After a login, requests pass through."""

import hashlib
import hmac
import os
import socket
import struct
from base64 import b64decode, b64encode
from contextlib import suppress

from kinflow_streams.background import in_background

USER, PASSWORD = "kin", "kafka-secret-81c4"
_HANDSHAKE, _VERSIONS, _AUTHENTICATE = 17, 18, 36
_MECHANISMS = (b"PLAIN", b"SCRAM-SHA-256", b"SCRAM-SHA-512")


class KafkaFront:
    """`logins` has the mechanism of each one that succeeded."""

    def __init__(self, cluster, certificates, wants_login=True):
        self._context, self._wants_login, self.logins = certificates.server_context(), wants_login, set()
        ports = [int(server.rpartition(":")[2]) for server in cluster.servers.split(",")]
        self._listeners = {port: socket.create_server(("127.0.0.1", 0)) for port in ports}
        self._fronts = {port: listener.getsockname()[1] for port, listener in self._listeners.items()}
        self.servers = ",".join(f"127.0.0.1:{port}" for port in self._fronts.values())
        for port in ports:
            in_background(lambda port=port: self._accept(port))

    def close(self):
        for listener in self._listeners.values():
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, port):
        while True:
            client = self._listeners[port].accept()[0]
            in_background(lambda client=client: self._serve(client, port))

    def _serve(self, plain, port):
        with plain.dup() as kept:
            with (
                suppress(OSError, EOFError),
                self._context.wrap_socket(plain, server_side=True) as client,
                socket.create_connection(("127.0.0.1", port)) as broker,
            ):
                self._converse(client, broker)
            kept.shutdown(socket.SHUT_WR)
            while kept.recv(2**16):  # closing with bytes unread would discard a TLS alert on its way
                pass

    def _converse(self, client, broker):
        is_known, login, mechanism = not self._wants_login, None, None
        while True:
            request = _receive(client)
            api, version, _, name_length = struct.unpack_from(">hhih", request)
            number, body = request[4:8], request[10 + name_length :]
            if api == _HANDSHAKE:
                mechanism = body[2:].decode()
                next(login := _plain() if mechanism == "PLAIN" else _scram(f"sha{mechanism[-3:]}"))
                answer = number + struct.pack(">hi", 0, 3) + b"".join(len(m).to_bytes(2) + m for m in _MECHANISMS)
            elif api == _AUTHENTICATE:
                challenge, verdict = login.send(body[4:])
                answer = number + struct.pack(">hhi", 58 if verdict is False else 0, -1, len(challenge)) + challenge
                answer, is_known = answer + bytes(8 * version), bool(verdict)  # the session does not expire
                self.logins |= {mechanism} if is_known else set()
            elif api == _VERSIONS or is_known:
                broker.sendall(len(request).to_bytes(4) + request)
                answer = self._as_seen_from_outside(_receive(broker), api == _VERSIONS and version < 3)
            else:
                return
            client.sendall(len(answer).to_bytes(4) + answer)

    def _as_seen_from_outside(self, answer, lists_versions):
        if lists_versions:
            more = struct.pack(">i6h", int.from_bytes(answer[6:10]) + 2, _HANDSHAKE, 0, 1, _AUTHENTICATE, 0, 1)
            return answer[:6] + more + answer[10:]
        for port, front in self._fronts.items():
            answer = answer.replace(b"127.0.0.1" + port.to_bytes(4), b"127.0.0.1" + front.to_bytes(4))
        return answer


def _receive(connection):
    def exactly(size):
        data = b""
        while len(data) < size:
            if not (more := connection.recv(size - len(data))):
                raise EOFError
            data += more
        return data

    return exactly(int.from_bytes(exactly(4)))


def _plain():
    given = yield
    yield b"", given.split(b"\0")[1:] == [USER.encode(), PASSWORD.encode()]


def _scram(digest):
    """The server's side of RFC 5802."""
    first = (yield).removeprefix(b"n,,")
    name, nonce = first.split(b",")
    salt = os.urandom(16)
    challenge = b"%bserver,s=%b,i=4096" % (nonce, b64encode(salt))
    final, _, proof = (yield challenge, None).rpartition(b",p=")
    salted, said = hashlib.pbkdf2_hmac(digest, PASSWORD.encode(), salt, 4096), b",".join([first, challenge, final])
    stored_key = hashlib.new(digest, hmac.digest(salted, b"Client Key", digest)).digest()
    client_key = bytes(a ^ b for a, b in zip(b64decode(proof), hmac.digest(stored_key, said, digest), strict=True))
    is_right = name == f"n={USER}".encode() and hashlib.new(digest, client_key).digest() == stored_key
    yield b"v=" + b64encode(hmac.digest(hmac.digest(salted, b"Server Key", digest), said, digest)), is_right
