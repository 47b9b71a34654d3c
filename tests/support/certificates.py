"""A private authority, with a certificate for loopback and one for a client."""

import ssl
from urllib.parse import urlencode

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

KEY_PASSWORD = "key-secret-5c1f"


class Certificates:
    def __init__(self, folder):
        authority = trustme.CA()
        self.ca, self.other_ca, self.server, self.client, self.key, self.open_key = (
            str(folder / f"{name}.pem") for name in ("ca", "other-ca", "server", "client", "key", "open-key")
        )
        authority.cert_pem.write_to_path(self.ca)
        trustme.CA().cert_pem.write_to_path(self.other_ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.server)
        client = authority.issue_cert("kinflow.test")
        client.cert_chain_pems[0].write_to_path(self.client)
        client.private_key_pem.write_to_path(self.open_key)
        key = serialization.load_pem_private_key(client.private_key_pem.bytes(), None)
        locked = serialization.BestAvailableEncryption(KEY_PASSWORD.encode())
        (folder / "key.pem").write_bytes(
            key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked)
        )

    def server_context(self):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.ca)
        context.load_cert_chain(self.server)
        context.verify_mode = ssl.CERT_REQUIRED
        return context

    def redis_lines(self):
        files = {"cert": self.server, "key": self.server, "ca-cert": self.ca}
        return [
            *(f'tls-{name}-file "{file}"' for name, file in files.items()),
            "tls-replication yes",
            "tls-cluster yes",
        ]

    def redis_query(self, locked=True):
        key = {"ssl_keyfile": self.key, "ssl_password": KEY_PASSWORD} if locked else {"ssl_keyfile": self.open_key}
        return urlencode({"ssl_ca_certs": self.ca, "ssl_certfile": self.client, **key})

    def kafka_settings(self):
        return {"ca_file": self.ca, "cert_file": self.client, "key_file": self.key, "key_password": KEY_PASSWORD}


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))
