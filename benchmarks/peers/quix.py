"""Quix Streams counting followers, with no Feast and no changelog topic. It runs in an environment of its own.

    python quix.py SERVERS TOPIC EVENTS STATE_FOLDER

Prints the events a second, from its first message to its last commit.
"""

import sys
import time

from quixstreams import Application
from quixstreams.models.topics import TopicAdmin, TopicConfig

servers, topic, events, folder = sys.argv[1:]
started, seen = None, 0


def note(*_):
    global started, seen
    started, seen = started or time.monotonic(), seen + 1
    if seen == int(events):
        app.stop()


def count(event, state):
    state.set("followers", state.get("followers", 0) + (1 if event["type"] == "follow" else -1))


# The test cluster answers no administrative request, so Quix is told what it would ask for.
retention = {"retention.ms": "-1", "retention.bytes": "-1"}
TopicAdmin.inspect_topics = lambda self, topic_names, **_: {
    name: TopicConfig(len(self.list_topics()[name].partitions), 1, retention) for name in topic_names
}
app = Application(
    servers,
    consumer_group="quix",
    auto_offset_reset="earliest",
    state_dir=folder,
    auto_create_topics=False,
    use_changelog_topics=False,
    on_message_processed=note,
    loglevel="ERROR",
)
stream = app.dataframe(app.topic(topic, key_deserializer="bytes"))
stream.filter(lambda event: event["type"] in ("follow", "unfollow")).update(count, stateful=True)
app.run()
print(seen / (time.monotonic() - started))
