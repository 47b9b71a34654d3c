"""kafka-python's own TLS and SASL, against a front that ends both before the test cluster."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from kinflow.settings.kafka import KafkaSettings
from kinflow_streams.errors import KafkaUnavailableError, KinflowError
from kinflow_streams.journal.journal import Journal
from support.certificates import KEY_PASSWORD
from support.homes import ScratchHome
from support.kafka_front import PASSWORD, USER, KafkaFront
from support.sources import drain

LOGIN = {"username": USER, "password": PASSWORD}


@pytest.fixture
def cluster(kafka):
    if not kafka.api_version:
        pytest.skip("the front is for the test cluster")
    return kafka


def simulate(front, topic, settings, monkeypatch, tmp_path):
    monkeypatch.setenv("KINFLOW_KAFKA", json.dumps({**settings, "api_version": "2.3"}))
    arguments = ["--kafka", front.servers, "--topic", topic, "--users", 20, "--events", 50]
    return ScratchHome(tmp_path / "home").json("simulate", *arguments)["events"]


def read(front, topic, settings, tmp_path):
    journal, through_front = Journal(tmp_path / "journal"), SimpleNamespace(servers=front.servers, api_version="2.3")
    drain(through_front, topic, journal, security=KafkaSettings(**settings).security())
    return journal.progress.events


@pytest.mark.parametrize("mechanism", [None, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_what_simulate_writes_is_read(cluster, certificates, mechanism, monkeypatch, tmp_path):
    settings = certificates.kafka_settings() | ({**LOGIN, "sasl_mechanism": mechanism} if mechanism else {})
    with closing(KafkaFront(cluster, certificates, wants_login=bool(mechanism))) as front:
        topic = cluster.create_topic(cluster.topic(), 3)
        assert simulate(front, topic, settings, monkeypatch, tmp_path) == read(front, topic, settings, tmp_path) >= 50
    assert front.logins == {mechanism} - {None}


def test_each_wrong_setting_is_named_and_no_secret(cluster, certificates, monkeypatch, tmp_path):
    right = certificates.kafka_settings() | LOGIN
    faults = [
        ({"password": "wrong-secret"}, "refused the login"),
        ({"password": "wrong-secret", "sasl_mechanism": "SCRAM-SHA-512"}, "refused the login"),
        ({"ca_file": certificates.other_ca}, "certificate verify failed"),
        ({"cert_file": None, "key_file": None, "key_password": None}, "certificate required"),
        ({"key_password": "wrong-secret"}, "cannot be loaded"),
        ({"key_password": None}, "cannot be loaded"),
    ]
    with closing(KafkaFront(cluster, certificates)) as front:
        for fault, cause in faults:
            with pytest.raises(KafkaUnavailableError, match=cause) as reading:
                read(front, "t", right | fault, tmp_path)
            with pytest.raises(KafkaUnavailableError, match=cause) as writing:
                simulate(front, "t", right | fault, monkeypatch, tmp_path)
            shown = str(reading.value) + str(writing.value)
            assert not [secret for secret in ("wrong-secret", PASSWORD, KEY_PASSWORD) if secret in shown]
    assert not front.logins


def test_a_password_travels_in_the_clear_only_on_request(certificates):
    assert KafkaSettings().security() == {"security_protocol": "PLAINTEXT"}
    assert KafkaSettings(**LOGIN).security()["security_protocol"] == "SASL_SSL"
    assert KafkaSettings(**LOGIN, tls=False).security()["security_protocol"] == "SASL_PLAINTEXT"
    for partial in ({"username": USER}, {"key_file": certificates.key}, {"ca_file": certificates.ca, "tls": False}):
        with pytest.raises(KinflowError):
            KafkaSettings(**partial).security()
