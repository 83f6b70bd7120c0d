import json
from typing import ClassVar

from support.drivers import Driver, streaming

CONFIG = """\
# The user's own settings.
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
"""


class Codex(Driver):
    """Its trust in hooks is not bypassed, so a guarded run shows that setup recorded it."""

    host = "codex"
    package = ("@openai/codex", "0.177.3")
    files: ClassVar = {".codex/config.toml": CONFIG}

    def run(self, *commands):
        # It returns from a command that takes longer than this, and then reports no result.
        given = ({"cmd": each, "yield_time_ms": 30000} for each in commands)
        return self.converse(*({"name": "exec_command", "arguments": json.dumps(x)} for x in given))

    def converse(self, *calls, model="scripted"):
        """Each call is an item of the Responses API."""
        results = {}

        def answer(request):
            outputs = (x for x in request["input"] if x.get("type", "").endswith("call_output"))
            results.update((each["call_id"], str(each["output"])) for each in outputs)
            turn, said = len(results), [{"type": "output_text", "text": "done"}]
            item = {"type": "message", "role": "assistant", "content": said}
            if turn < len(calls):
                item = {"type": "function_call", "call_id": f"call_{turn}", **calls[turn]}
            return [
                {"type": "response.created", "response": {"id": f"r{turn}"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": f"r{turn}"}},
            ]

        with streaming(answer) as url:
            provider = (
                f'{{name="lab",base_url="{url}/v1",wire_api="responses",env_key="OPENAI_KEY"}}'
            )
            flags = ("-c", f"model_providers.lab={provider}", "-c", 'model_provider="lab"')
            mode = ("exec", "--dangerously-bypass-approvals-and-sandbox")
            self.start(
                "codex", *mode, "-m", model, *flags, "go", OPENAI_KEY="dummy", OPENAI_BASE_URL=url
            )
        return list(results.values())
