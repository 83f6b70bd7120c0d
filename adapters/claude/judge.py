"""The user's own `claude -p` as the judge. It has no tools, and needs no key."""

import json
import time
from collections.abc import Mapping
from typing import Any

from guard_gateway import plugin
from guard_gateway.plugin import ModelBackend, ModelEndpoint, ModelFailure, ModelQuery, ModelReply

# `--safe-mode` also turns off guard's own hooks, which would otherwise judge the judge.
# `--json-schema` is left out because it works through a tool.
_FLAGS = (
    *("-p", "--output-format", "json", "--tools", "", "--setting-sources", ""),
    *("--safe-mode", "--strict-mcp-config", "--no-session-persistence"),
)
_LOGIN_VARIABLES = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN")
_NETWORK_VARIABLES = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")


def _build(query: ModelQuery, endpoint: ModelEndpoint) -> dict[str, Any]:
    form = f"Answer with only a JSON object of this schema: {json.dumps(query.schema)}"
    return {
        "model": endpoint.model,
        "system": f"{query.policy}\n\n{form}",
        "prompt": json.dumps(query.evidence, ensure_ascii=False),
    }


def _send(body: Mapping[str, Any], endpoint: ModelEndpoint, deadline: float) -> ModelReply:
    reply = plugin.object_in(_run(body, endpoint, deadline))
    if reply.get("is_error") or reply.get("stop_reason") not in (None, "end_turn"):
        raise ModelFailure("rejected", "`claude -p` gave no answer. Check that it is logged in.")
    cost, used = reply.get("total_cost_usd"), reply.get("modelUsage")
    return ModelReply(
        plugin.object_in(reply.get("result")),
        model=next(iter(used), "") if isinstance(used, dict) else "",
        cost=cost if isinstance(cost, int | float) else None,
    )


def _run(body: Mapping[str, Any], endpoint: ModelEndpoint, deadline: float) -> str:
    import subprocess
    import tempfile

    env = _environment(endpoint)
    program = plugin.expand_home(endpoint.program or "claude", env.get("HOME", "~"))
    argv = (program, *_FLAGS, f"--model={body['model']}", f"--system-prompt={body['system']}")
    try:
        # An empty folder, so that nothing of a project reaches the judge.
        with tempfile.TemporaryDirectory(prefix="guard-judge-") as folder:
            done: subprocess.CompletedProcess[bytes] = subprocess.run(
                argv,
                input=body["prompt"].encode(),
                cwd=folder,
                env=env,
                capture_output=True,
                timeout=max(0.0, deadline - time.monotonic()),
            )
    except subprocess.TimeoutExpired:
        raise ModelFailure("timeout", "`claude -p` gave no answer in time.") from None
    except OSError as error:
        message = f"`{program}` did not start ({error.strerror}). Set `judge.program` to its path."
        raise ModelFailure("setup", message) from None
    if done.returncode:
        message = f"`claude -p` exited with {done.returncode}. Check that it is logged in."
        raise ModelFailure("rejected", message)
    return done.stdout.decode(errors="replace")


def _environment(endpoint: ModelEndpoint) -> dict[str, str]:
    # A config folder can name another server, so none of the caller's choosing goes with a key.
    passed = _NETWORK_VARIABLES if endpoint.key else (*_LOGIN_VARIABLES, *_NETWORK_VARIABLES)
    env = {name: endpoint.env[name] for name in passed if name in endpoint.env}
    given = {"ANTHROPIC_API_KEY": endpoint.key, "ANTHROPIC_BASE_URL": endpoint.url}
    env |= {name: value for name, value in given.items() if value}
    return {**endpoint.child_env, **env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


JUDGE = ModelBackend(
    "claude",
    "judge",
    _build,
    _send,
    model="sonnet",
    key_variable="ANTHROPIC_API_KEY",
    url_variable="ANTHROPIC_BASE_URL",
    largest=400_000,
)
