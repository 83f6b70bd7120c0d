from guard_gateway.adapters.claude.adapter import ClaudeAdapter
from guard_gateway.adapters.pi.adapter import PiAdapter
from guard_gateway.adapters.vscode.adapter import VSCodeAdapter
from guard_gateway.testing import AdapterContract
from support import dialects


class TestClaude(AdapterContract):
    adapter = ClaudeAdapter()
    payload = staticmethod(dialects.claude_payload)
    verdict = staticmethod(dialects.hook_verdict)


class TestPi(AdapterContract):
    adapter = PiAdapter()
    payload = staticmethod(dialects.pi_payload)
    verdict = staticmethod(dialects.pi_verdict)


class TestVSCodeLocal(AdapterContract):
    adapter = VSCodeAdapter()
    payload = staticmethod(dialects.local_payload)
    verdict = staticmethod(dialects.hook_verdict)


class TestVSCodeCopilot(AdapterContract):
    adapter = VSCodeAdapter()
    payload = staticmethod(dialects.copilot_payload)
    verdict = staticmethod(dialects.hook_verdict)
