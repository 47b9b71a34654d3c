"""The alert rules and the dashboard's queries under Prometheus's own checker. The series are simulated."""

import json
import re

import yaml

from support.programs import ROOT, output_of

FOLDER = ROOT / "k8s/monitoring"
ALERTS = {rule["alert"] for rule in yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]}
# Each series as it is in good health, as it is when its alert should fire, and that alert.
SERIES = {
    "pipeline_up": ("1+0", "0+0", "PipelineDown"),
    "pipeline_hung": ("0+0", "1+0", "PipelineHung"),
    "reloads_total": ("1+0", "0+1", "Reloading"),
    'outage_seconds{of="store"}': ("20+0", "0+60", "StoreAway"),
    'outage_seconds{of="kafka"}': ("20+0", "0+60", "KafkaAway"),
    'outage_seconds{of="schema_registry"}': ("20+0", "0+60", "SchemaRegistryAway"),
    'outage_seconds{of="jetstream"}': ("20+0", "0+60", "JetstreamAway"),
    'outage_seconds{of="disk"}': ("0+0", "0+60", "DiskFull"),
    "disk_size_bytes": ("100+0", None, None),
    "disk_free_bytes": ("50+0", "10+0", "DiskFilling"),
    'lag_records{topic="events",partition="0"}': ("60000+0", None, None),
    'lag_records{topic="events",partition="1"}': ("500+0", "60000+0", "FallingBehind"),
    "freshness_seconds": ("0.3+0", "0+60", "Stale"),
    "events_total": ("0+1000", None, None),
    'rejected_total{cause="malformed"}': ("0+1", "0+50", "Rejecting"),
    "erasure_deadline_seconds": ("86400+0", None, None),
    "unpurged_erasure_age_seconds": ("43200+60", "80000+60", "ErasureLate"),
    'job_failed{name="hashtags"}': ("0+0", "1+0", "JobFailed"),
    'model_age_seconds{model="hashtags"}': ("86400+60", "700000+60", "ModelOld"),
    'model_quality{model="demographics",metric="gender_auc"}': ("0.75+0", "0.52+0", "ModelWeak"),
    'score_drift{feature="user_demographics:p_female"}': ("0.02+0", "0.4+0", "ScoresDrifting"),
}


def case(values, alert):
    """After 40 minutes of these values, that alert fires and no other."""
    firing = [{"labels": f'{{alertname="Kinflow{alert}"}}', "value": 1}] if alert else []
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    return {
        "interval": "1m",
        "input_series": [{"series": f"kinflow_{name}", "values": f"{each}x40"} for name, each in values.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "40m", "exp_samples": firing}],
    }


def test_each_alert_fires_for_its_own_fault_and_none_in_good_health(tmp_path):
    healthy = {name: values for name, (values, *_) in SERIES.items()}
    cases = {alert: case(healthy | {name: faulty}, alert) for name, (_, faulty, alert) in SERIES.items() if alert}
    cases["NotScraped"] = case({}, "NotScraped")
    assert {f"Kinflow{alert}" for alert in cases} == ALERTS
    tests = {"rule_files": [str(FOLDER / "alerts.yaml")], "tests": [case(healthy, None), *cases.values()]}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    assert "SUCCESS" in output_of("promtool", "test", "rules", tmp_path / "tests.yaml")


def test_prometheus_takes_the_scrape_settings_and_the_dashboards_queries(tmp_path):
    panels = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query{n}", "expr": query} for n, query in enumerate(queries)]
    (tmp_path / "queries.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(queries)} rules found" in output_of("promtool", "check", "rules", tmp_path / "queries.yaml")
    assert "SUCCESS" in output_of("promtool", "check", "config", "--syntax-only", FOLDER / "prometheus.yaml")


def test_the_manual_says_what_to_do_on_each_alert():
    assert set(re.findall(r"^\| `(Kinflow\w+)`", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)) == ALERTS
