"""Tries TLS and the login once. kafka-python would retry a refusal until it timed out, and name only the timeout."""

import ssl

from kafka.errors import (
    IllegalSaslStateError,
    KafkaError,
    SaslAuthenticationFailedError,
    UnsupportedSaslMechanismError,
)
from kafka.net.compat import KafkaNetClient

from kinflow_streams.errors import KafkaUnavailableError
from kinflow_streams.sources.kafka_options import KafkaOptions

_TLS_SETTINGS = "kafka.tls, kafka.ca_file, kafka.cert_file, kafka.key_file and kafka.key_password"


def check_login(options: KafkaOptions) -> None:
    if options.security.get("security_protocol", "PLAINTEXT") == "PLAINTEXT":
        return
    client = KafkaNetClient(**options.connection())
    manager, timeout_ms = client._manager, options.timeout_seconds * 1000

    async def log_in() -> None:
        broker = manager.cluster.bootstrap_brokers()[0].node_id
        await manager.get_connection(broker, timeout_ms, refresh_metadata_on_err=False)

    try:
        manager.run(log_in)
    except (SaslAuthenticationFailedError, UnsupportedSaslMechanismError, IllegalSaslStateError) as error:
        raise KafkaUnavailableError(
            f"Kafka at {options.servers} refused the login ({type(error).__name__}). "
            "Check the settings kafka.username, kafka.password and kafka.sasl_mechanism."
        ) from None
    except ssl.SSLError as error:  # nothing has been sent yet
        raise KafkaUnavailableError(f"Kafka's TLS files cannot be loaded: {error}. Check {_TLS_SETTINGS}.") from None
    except KafkaError as error:
        if "[SSL" in str(error) and "EOF" not in str(error):
            raise KafkaUnavailableError(
                f"TLS with Kafka at {options.servers} failed: {error}. Check {_TLS_SETTINGS}."
            ) from None
        # This broker may be down. The client tries the others.
    finally:
        client.close()
