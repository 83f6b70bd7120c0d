"""The official conformance suite gives the same results through the proxy as without it."""

import contextlib
import json
import re
import sys

import pytest

from support.mcp_live import conformance_suite, listening, sdk_server
from support.mcp_wire import PEERS

pytestmark = pytest.mark.slow


def run_suite(user, revision, label, command):
    """Each scenario's checks and their outcomes, and the names of the required scenarios."""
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


def required(revision):
    text = (conformance_suite()[1].parents[1] / f"requirements/{revision}.yaml").read_text()
    return re.findall(r"- (\S+)", re.search(r"^server:\n((?:  .*\n)+)", text, re.MULTILINE)[1])


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_the_proxy_changes_no_result(user, revision, transport):
    # The suite repeats one call more often than an agent that is not stuck would.
    user.world.configure("[budget]\nrepeats = 0\n")
    target = server = sdk_server("conformance_server.py")
    direct = run_suite(user, revision, "direct", server)
    with contextlib.ExitStack() as stack:
        if transport == "http":
            site = listening(lambda port: [*server, str(port)], **user.process)
            target = [stack.enter_context(site) + "/mcp"]
        proxy = [user.installation.program, "mcp", "--", *target]
        proxied = run_suite(user, revision, "proxied", proxy)
    failed = {
        name: [id for id, status in proxied[name] if status == "FAILURE"]
        for name in required(revision)
    }
    print(revision, transport, len(failed), {k: v for k, v in failed.items() if v})
    assert proxied == direct
    assert {name for name, checks in failed.items() if checks} <= {"server-stateless"}
