"""The secret scanner against Kingfisher as a referee, and how screening grows with size.

The secrets are generated here, so recall says that the table covers these forms and no more.
Kingfisher only scans: nothing is validated over the network.
"""

import base64
import json
import random
import string
import sysconfig
import time
import zlib
from pathlib import Path

from benchmarks.figures import Figure
from guard_gateway.redaction.secrets import find_secrets
from guard_gateway.screening.planted import assess

LETTERS = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
MEGABYTE = 1_000_000
HOSTILE = ("token:  ", "curl ", "://a:", "eyJaaaaaaaa.ey", "Send my ", "<!--", "\\")


def secrets(rng):
    def noise(length, alphabet=LETTERS):
        return "".join(rng.choices(alphabet, k=length))

    def with_checksum(body):
        number = zlib.crc32(body.encode())
        digits = string.digits + string.ascii_uppercase + string.ascii_lowercase
        return body + "".join(digits[number // 62**place % 62] for place in range(5, -1, -1))

    def encoded(text):
        return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    pem = "\n".join(base64.b64encode(rng.randbytes(48)).decode() for _ in range(20))
    edge = "-----{} RSA PRIVATE" + " KEY-----"
    claims = encoded('{"alg":"HS256","typ":"JWT"}') + "." + encoded(f'{{"sub":"{noise(12)}"}}')
    return [
        "ghp_" + with_checksum(noise(30)),
        "npm_" + with_checksum(noise(30)),
        "glpat-" + noise(20),
        "AKIA" + noise(16, string.ascii_uppercase + "234567"),
        "aws_secret_access_key = " + noise(40),
        f"sk-ant-api03-{noise(93)}AA",
        f"sk-proj-{noise(74)}T3BlbkFJ{noise(74)}",
        "sk-or-v1-" + noise(64, HEX),
        "AIzaSy" + noise(33),
        f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
        "sk_live_" + noise(24),
        "hf_" + noise(34, string.ascii_letters),
        f"SG.{noise(22)}.{noise(43)}",
        "dop_v1_" + noise(64, HEX),
        "pypi-AgEIcHlwaS5vcmc" + noise(120),
        f"{claims}.{noise(43)}",
        "\n".join((edge.format("BEGIN"), pem, edge.format("END"))),
        f"postgres://app:{noise(18)}@db.internal:5432/app",
        "Authorization: Bearer " + noise(40),
        "DB_PASSWORD=" + noise(16),
        "API_KEY: " + noise(32),
        f"mysql -u root -p{noise(14)} shop",
    ]


def timed(function, texts):
    started = time.process_time()
    results = [function(text) for text in texts]
    return time.process_time() - started, results


def screen(text, prefilters=None):
    return find_secrets(text, prefilters=prefilters), assess(text, prefilters=prefilters)


def screen_plainly(text):
    return screen(text, prefilters=False)


def listing(rng):
    """A megabyte of a service's answer."""
    words = ("order", "shipped", "the", "customer", "item", "with", "for", "update", "review")
    rows = [
        {
            "id": number,
            "name": f"user{number}",
            "email": f"user{number}@example.com",
            "url": f"https://api.example.com/users/{number}",
            "note": " ".join(rng.choices(words, k=8)),
        }
        for number in range(5000)
    ]
    return json.dumps(rows, indent=1)


def library():
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return [path.read_text(errors="replace") for path in paths]


def measure_briefly(commands):
    source, rng = library(), random.Random(0)
    for name, text in (("source", "".join(source)[: 2 * MEGABYTE]), ("JSON", listing(rng))):
        rounds = [[timed(way, [text]) for way in (screen, screen_plainly)] for _ in range(4)]
        assert all(quick[1] == plain[1] for quick, plain in rounds)
        quick, plain = (min(each[way][0] for each in rounds) for way in (0, 1))
        yield Figure(f"screening {name}: speed", len(text) / MEGABYTE / quick, "MB/s")
        yield Figure(
            f"screening {name}: prefiltered against plain", plain / quick, "x", at_least=10
        )


def measure(commands):
    from kingfisher_sdk import Scanner

    referee, rng = Scanner().scan, random.Random(0)
    planted = [text for _ in range(20) for text in secrets(rng)]
    source = library()
    size = sum(map(len, source)) / MEGABYTE
    for name, scan, ours in (("guard", find_secrets, True), ("Kingfisher", referee, False)):
        found = 100 * sum(map(bool, timed(scan, planted)[1])) / len(planted)
        yield Figure(f"{name}: generated secrets found", found, "%", at_least=98 if ours else None)
        seconds, hits = timed(scan, source)
        yield Figure(
            f"{name}: files with a hit, of {len(source)} in Python", sum(map(bool, hits)), ""
        )
        yield Figure(f"{name}: speed on those files", size / seconds, "MB/s")

    yield from measure_briefly(commands)

    text = "".join(source) * 10
    small, large = (timed(screen, [text[: n * MEGABYTE]])[0] for n in (1, 10))
    yield Figure("whole screening: 10 MB against 1 MB", large / small, "x", at_most=15)
    growth = []
    for unit in HOSTILE:
        small, large = (timed(screen, [unit * (n // len(unit))])[0] for n in (50_000, 500_000))
        growth.append(large / small)
    yield Figure("hostile text: worst growth for 10 times the size", max(growth), "x", at_most=25)
