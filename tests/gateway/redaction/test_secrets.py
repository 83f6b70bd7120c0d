import base64
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard_gateway.config.shipped import shipped_table
from guard_gateway.redaction.secrets import MARKER, find_secrets, redact, services_of


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


HEX = "0123456789abcdef"
KEY_LINES = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(4)]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
PASSWORD = "Tr0ub4" + "dor-3x"


@pytest.mark.parametrize(
    ("kind", "token"),
    [
        ("aws-key-id", "AKIA" + noise(16, string.ascii_uppercase + "234567")),
        ("aws-key-id", "AKIA" + "QWERTYUIOP" + "LKJHGF"),
        ("github-token", "ghp_" + noise(36)),
        ("github-token", "ghp_" + string.ascii_lowercase + string.digits),
        ("github-token", "github_pat_" + noise(22) + "_" + noise(59)),
        ("gitlab-token", "glpat-" + noise(20)),
        ("anthropic-key", "sk-ant-api03-" + noise(93) + "AA"),
        ("openai-key", "sk-proj-" + noise(120)),
        ("openai-key", "sk-" + noise(48)),
        ("openrouter-key", "sk-or-v1-" + noise(64, HEX)),
        ("google-key", "AIza" + noise(35)),
        ("slack-token", "xoxb-" + "1234567890-1234567890123-" + noise(24)),
        ("stripe-key", "sk_live_" + noise(24)),
        ("npm-token", "npm_" + noise(36)),
        ("huggingface-token", "hf_" + noise(34, string.ascii_letters)),
        ("sendgrid-key", "SG." + noise(22) + "." + noise(43)),
        ("jwt", "eyJ" + noise(30) + ".eyJ" + noise(60) + "." + noise(43)),
    ],
)
@pytest.mark.parametrize("form", ["{}", "é said: {}.", '{{"a": "x\\n{}"}}', "\0\x1b[31m{}\x1b[0m"])
def test_a_token_is_known_by_its_shape(kind, token, form):
    assert redact(form.format(token)) == form.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize(
    "form",
    [
        "DB_PASSWORD={}",
        "export PGPASSWORD='{}'",
        "     3\tSMTP_PASS={}",
        "  password: {}",
        '{{"password": "{}", "user": "a"}}',
        '{{\\"password\\": \\"{}\\"}}',
        "client = connect(password='{}')",
        "<password>{}</password>",
        "Server=db;Password={};Pooling=true",
        "postgres://app:{}@db.internal/app",
        "redis://:{}@cache:6379",
        "mysql -u root -p{} shop",
        "tool --password {} --go",
        "sshpass -p {} ssh host",
        "curl -u admin:{} https://example.com",
        "machine example.com login me password {}",
        "CREATE USER a IDENTIFIED BY '{}';",
    ],
)
def test_a_password_is_known_by_its_place(form):
    assert redact(form.format(PASSWORD)) == form.format("[REDACTED:password]")


@pytest.mark.parametrize(
    "form",
    [
        "API_KEY: {}",
        "aws_secret_access_key = {}",
        "MAILER_KEY={}",
        'const clientSecret = "{}";',
        "//registry.example.com/:_authToken={}",
        "https://example.com/x?api_key={}&page=2",
        "curl -H 'Authorization: Bearer {}'",
        "X-Api-Key: {}",
    ],
)
def test_a_key_is_known_by_its_place(form):
    assert MARKER.sub("@", redact(form.format(noise(40)))) == form.format("@")


@pytest.mark.parametrize(
    "block",
    [
        "\n".join((BEGIN, *KEY_LINES, "AbCd==", END)),
        "\\n".join((BEGIN, *KEY_LINES, END)),
        "\n".join(f"{n:6}\t{line}" for n, line in enumerate((BEGIN, *KEY_LINES, END))).lstrip(
            " 0\t"
        ),
        "\n".join((BEGIN, "Proc-Type: 4,ENCRYPTED", "", *KEY_LINES, END)),
        "\n".join((BEGIN, *KEY_LINES)),
    ],
    ids=["plain", "escaped", "numbered", "encrypted", "cut short"],
)
def test_a_private_key_goes_whole(block):
    assert redact(f"before {block}\nand after") == "before [REDACTED:private-key]\nand after"


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD=$DB_PASSWORD",
        "API_KEY=${{ secrets.API_KEY }}",
        "API_KEY=your-api-key-here",
        "PASSWORD=changeme",
        "TOKEN=<paste it>",
        "TOKEN=$(gh auth token)",
        "PASSWORD_FILE=/run/secrets/db",
        "PWD=/srv/app1/current",
        "MAX_TOKENS=4096",
        "CLIENT_AUTH = '1.3.6.1.5.5.7.3.2'",
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7" + "EXAMPLE",
        "postgres://user:password@localhost/db",
        "postgres://postgres:postgres@localhost/db",
        "https://user:${TOKEN}@example.com http://localhost:8080/@scope/pkg",
        "password = request.form['password']",
        "connect(password=password, token=self.token2)",
        "PASSWORD = os.environ['PASSWORD']",
        "password: Optional[str] = None",
        "const token = await fetchAccessToken2();",
        '{"password": "Password", "token": "identifier"}',
        'RESET_PASSWORD = "reset_password"',
        f'{{"nextPageToken": "{noise(40)}", "key": "{noise(40)}"}}',
        f"commit {noise(40, HEX)}",
        "usage: tool --password PASSWORD",
        "mysql -u root -p shop",
        "the library identified by 'name'",
        f"![](https://ci.example/badge.svg?token={noise(10)})",
        "task-management-with-a-very-long-name-indeed",
        f'if line == "{BEGIN}": wait_for("{END}")',
    ],
)
def test_placeholders_references_and_code_raise_nothing(text):
    assert find_secrets(text) == []


PIECES = (
    "PASSWORD=",
    "token: ",
    '"',
    "'",
    "\n",
    " ",
    "://a:",
    "@h",
    "é",
    PASSWORD,
    noise(40),
    "ghp_",
)


@given(st.lists(st.sampled_from((*PIECES, BEGIN, END, "-p", "mysql ", "\ud800"))).map("".join))
def test_spans_are_in_order_and_within_the_text(text):
    edges = [0, *(edge for secret in find_secrets(text) for edge in secret[1:]), len(text)]
    assert edges == sorted(edges)


def test_a_marker_is_not_redacted_again():
    once = redact(f"PASSWORD={PASSWORD} https://a:{PASSWORD}@h --password={PASSWORD}")
    assert redact(once) == once


def test_every_kind_fits_in_a_marker():
    assert all(MARKER.fullmatch(f"[REDACTED:{kind}]") for kind in shipped_table("secrets"))


def test_the_service_of_a_kind_or_a_variable():
    assert "github.com" in services_of("github-token")
    assert services_of("GH_TOKEN") == services_of("github-token")
    assert services_of("PASSWORD") == ()


def test_a_password_is_found_among_a_great_many_links():
    links = "https://docs.example/page\n" * 1000
    text = links + "postgres://app:" + "k8Vq2mZx7Lp4" + "@db.internal/app\n" + links
    assert [text[each.start : each.end] for each in find_secrets(text)] == ["k8Vq2mZx7Lp4"]
