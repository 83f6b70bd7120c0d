import pytest

from guard_gateway.redaction.secrets import MARKER, find_secrets, mask, redact

KEY = "Zq8vLm2R" + "t4Xw9bN3kP7d"
HEX = "9f2c41d07ab35e68" * 2
GUID = "1f0c9b7e-52d4-4a83-" + "9c61-7be20d5a48f3"
KEY_ID = "AKIA" + "QWERTYUIOP" + "LKJHGF"
PRESIGNED = (
    "https://b.s3.amazonaws.com/a.pdf?X-Amz-Algorithm=AWS4-HMAC-SHA256"
    f"&X-Amz-Credential={KEY_ID}%2F20260101%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Expires=600"
    f"&X-Amz-Security-Token={KEY * 4}&X-Amz-Signature={HEX * 2}"
)


def shown(text):
    return mask(text, find_secrets(text))


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("https://acme.webhook.office.com/webhookb2/{}", f"{GUID}@{GUID}/IncomingWebhook/{HEX}/a"),
        ("see https://outlook.office.com/webhook/{} now", f"{GUID}@{GUID}/IncomingWebhook/{HEX}"),
        ("https://chat.acme.io/hooks/{}", "x7k2m9q4w8e1r5t3y6u0i2o4pa"),
        ("ALERT_WEBHOOK_URL=https://alerts.acme.io/in/{}", KEY),
        ("DB_PASSWORD     {}\nPORT            80", KEY[:9]),
        ("PORT               80\nSTRIPE_API_SECRET {}\n", KEY),
        ("Key         Value\n---         -----\npassword    {}\n", KEY[:9]),
        ("| api_key | {} | 2026 |", KEY),
        ("\u2502 JWT_SECRET \u2502 {} \u2502", KEY),
        ("/prod/db/password\tSecureString\t{}\t3", KEY[:9]),
        ("name,value\nAPI_TOKEN,{}\n", KEY),
        (" id | name | password\n----+------+---\n  1 | ada  | {}\n", KEY[:9]),
        ("X_AUTH={}", "user:token"),
        ("export REGISTRY_CREDS='{}'", "deploy:swordfish"),
    ],
)
def test_a_secret_in_a_link_a_table_or_a_login(form, secret):
    assert MARKER.sub("{}", shown(form.format(secret))) == form


@pytest.mark.parametrize(
    "text",
    [
        f"https://github.com/acme/hooks/blob/{HEX}/README.md",
        "https://blog.example.com/hooks/using-hooks-in-react-9f2c41d07ab3",
        "| password | string | The user's password |",
        "| `api_key` | Optional[str] | none |",
        "GITHUB_TOKEN    2026-01-02T10:00:00Z",
        "db-secret    Opaque    2    41d",
        "default-token    kubernetes.io/service-account-token    3",
        "\tPassword    sql.NullString\n\tToken       oauth2.Token",
        "X_AUTH=$USER:$TOKEN",
        "BASIC_AUTH=user:password",
        PRESIGNED,
    ],
)
def test_descriptions_types_and_presigned_links_stay(text):
    assert shown(text) == text


def test_another_signed_link_goes_whole():
    link = f"https://a.blob.core.windows.net/c?sv=2024-01-01&sp=rw&sig={KEY * 2}%3D&se=2030"
    assert shown(f"Get it at {link} today") == "Get it at [REDACTED:signed-link] today"
    assert shown(f"{PRESIGNED}&api_key={KEY}") == "[REDACTED:signed-link]"


def test_a_record_holds_no_presigned_link_that_works():
    assert HEX not in redact(PRESIGNED)
