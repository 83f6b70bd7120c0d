"""The official conformance suite gives the same results through the proxy as without it."""

import contextlib
import json
import re
import sys
from collections import Counter

import pytest

from support.mcp_live import conformance_suite, listening, sdk_server
from support.mcp_wire import PEERS

pytestmark = pytest.mark.slow

# It wants an HTTP status that no stdio server can ask the front for, with or without the proxy.
HTTP_ONLY = "sep-2575-http-server-method-not-found-404-initialize"


def run_suite(user, revision, label, command):
    """Each scenario's checks and their outcomes."""
    out = user.world.home / label
    front = [sys.executable, PEERS / "http_front.py"]
    with listening(lambda port: [*front, str(port), *command], **user.process) as url:
        words = ["server", "--url", f"{url}/mcp", "--requirements", revision, "-o", out]
        user.run(*conformance_suite(), *words, timeout=600)
    return {
        re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name): sorted(
            (check["id"], check["status"])
            for check in json.loads(file.read_text())
            if check["status"] != "INFO"
        )
        for file in out.glob("*/checks.json")
    }


def checks_of(results):
    return Counter(
        (name, *check) for name in results for check in results[name] if check[0] != HTTP_ONLY
    )


def required(revision):
    text = (conformance_suite()[1].parents[1] / f"requirements/{revision}.yaml").read_text()
    return re.findall(r"- (\S+)", re.search(r"^server:\n((?:  .*\n)+)", text, re.MULTILINE)[1])


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_the_proxy_changes_no_result(user, revision, transport):
    target = server = sdk_server("conformance_server.py")
    direct = run_suite(user, revision, "direct", server)
    with contextlib.ExitStack() as stack:
        if transport == "http":
            site = listening(lambda port: [*server, str(port)], **user.process)
            target = [stack.enter_context(site) + "/mcp"]
        proxy = [user.installation.program, "mcp", "--", *target]
        proxied = run_suite(user, revision, "proxied", proxy)
    assert checks_of(proxied) == checks_of(direct)
    failed = {id for name in required(revision) for id, end in proxied[name] if end == "FAILURE"}
    assert failed <= ({HTTP_ONLY} if transport == "stdio" else set())
