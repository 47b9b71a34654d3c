"""What `kinflow run` checks of a schema registry and a Jetstream before it starts."""

from dataclasses import replace
from typing import TYPE_CHECKING

from kinflow.home import Home
from kinflow_streams.errors import KinflowError
from kinflow_streams.mapping import topic_mapping

if TYPE_CHECKING:
    from kinflow.settings import Settings
    from kinflow_streams.sources.jetstream_options import JetstreamOptions
    from kinflow_streams.sources.kafka_options import KafkaOptions


def check_registry(options: "KafkaOptions") -> None:
    for topic in options.topics:
        if topic_mapping(options.mappings, topic).format == "avro" and not options.registry:
            raise KinflowError(f"The topic {topic!r} is Avro, which needs a registry. Set schema_registry.url.")


def jetstream_url(settings: "Settings") -> str | None:
    urls = [source.url for source in settings.sources if source.url]
    if len(urls) > 1:
        raise KinflowError("Setting `sources`: a home reads one Jetstream. Keep one `url`.")
    return urls[0] if urls else None


def reachable_jetstream(
    home: Home, address: str, start: str | None, accept_gap: bool, is_endless: bool
) -> "JetstreamOptions":
    """A failure now is most likely a wrong address, and is an error. Once this has worked, it is an outage."""
    from kinflow.reached import Reached, first_contact
    from kinflow_streams.decoding.times import parse_past_time
    from kinflow_streams.sources.jetstream_options import JetstreamOptions
    from kinflow_streams.sources.jetstream_socket import JetstreamSocket

    options = JetstreamOptions(address)
    with first_contact(Reached(home, "jetstream", address), is_endless):
        JetstreamSocket(options, {}).close()
    since = parse_past_time(start) if start else None
    return replace(options, start=since, accept_gap=accept_gap, outlasts_outages=is_endless)
