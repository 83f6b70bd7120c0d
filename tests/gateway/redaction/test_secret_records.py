"""Secrets in what cluster, container and cloud tools print."""

import base64

import pytest

from guard_gateway.redaction.secrets import MARKER, redact

VALUE = "q7Zp" + "L2xV9mKd" + "4RtB8nWc" + "3HsJ6yFg" + "5TaE"
ENCODED = base64.b64encode(VALUE.encode()).decode()


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("apiVersion: v1\ndata:\n  dsn: %s\nkind: Secret\n", ENCODED),
        ("items:\n- data:\n    .dockerconfigjson: %s\n  kind: Secret\n", ENCODED),
        ('{"data": {\n  "dsn": "%s"\n}, "kind": "Secret"}', ENCODED),
        ("env:\n- name: DB_PASSWORD\n  value: %s\n", VALUE),
        ('{"name": "API_TOKEN", "value": "%s"}', VALUE),
        ('{"Name": "/prod/db", "Type": "SecureString", "Value": "%s"}', VALUE),
        ('{"SecretString": "%s"}', VALUE),
        ('{"keyName": "key1", "value": "%s"}', ENCODED),
        ('"Env": ["MYSQL_ROOT_PASSWORD=%s", "A=b"]', "correct" + "horse"),
        ('"Cmd": ["redis-server", "--requirepass", "%s"]', VALUE),
        ("origin\thttps://%s@git.example.org/a/b.git (fetch)", VALUE),
        ("< Set-Cookie: session=%s; HttpOnly", VALUE),
        ("GH_PAT=%s", VALUE),
        ("SMTP_PW=%s", VALUE),
        ("root:$6$%s:19000:0:99999:7:::", VALUE + "$" + VALUE),
    ],
)
def test_only_the_value_is_redacted(form, secret):
    assert MARKER.sub("X", redact(form % secret)) == form % "X"


@pytest.mark.parametrize(
    "text",
    [
        "- data:\n    mode: production\n    port: '8080'\n  kind: ConfigMap\n- kind: Secret\n",
        "- name: DB_PASSWORD\n  value: $(FROM_VAULT)\n- name: LOG_LEVEL\n  value: debug\n",
        "arn:aws:secretsmanager:us-west-2:123456789012:secret:Orders-a1b2c3d4",
        '{"LockToken": "e3db7e2c-d58b-4ee6-8346-6aec5511c6fb"}',
        '["--password", "--verbose"]',
        "origin\thttps://alice@git.example.org/a/b.git (fetch)",
    ],
)
def test_names_and_settings_are_left_alone(text):
    assert redact(text) == text
