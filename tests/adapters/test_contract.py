from guard_gateway.adapters.claude.plugin import CLAUDE
from guard_gateway.adapters.codex.plugin import CODEX
from guard_gateway.adapters.copilot.plugin import COPILOT
from guard_gateway.adapters.cursor.plugin import CURSOR
from guard_gateway.adapters.gemini.plugin import GEMINI
from guard_gateway.adapters.opencode.plugin import OPENCODE
from guard_gateway.adapters.pi.plugin import PI
from guard_gateway.adapters.qwen.plugin import QWEN
from guard_gateway.adapters.vscode.plugin import VSCODE
from guard_gateway.testing import AdapterContract
from support import dialects

AFTER = {"hook_event_name": "PostToolUse"}


class TestClaude(AdapterContract):
    adapter = CLAUDE
    payload = staticmethod(dialects.claude_payload)
    verdict = staticmethod(dialects.hook_verdict)

    def result(self, action, text):
        return self.payload(action) | AFTER | {"tool_response": {"stdout": text, "stderr": ""}}


class TestCodex(AdapterContract):
    adapter = CODEX
    kinds = ("shell", "write")
    payload = staticmethod(dialects.codex_payload)
    verdict = staticmethod(dialects.hook_verdict)

    def result(self, action, text):
        return self.payload(action) | AFTER | {"tool_response": text}


class TestGemini(AdapterContract):
    adapter = GEMINI
    payload = staticmethod(dialects.gemini_payload)
    verdict = staticmethod(dialects.gemini_verdict)

    def result(self, action, text):
        after = {"hook_event_name": "AfterTool", "tool_response": {"llmContent": text}}
        return self.payload(action) | after


class TestQwen(AdapterContract):
    adapter = QWEN
    payload = staticmethod(dialects.qwen_payload)
    verdict = staticmethod(dialects.hook_verdict)

    def result(self, action, text):
        return self.payload(action) | AFTER | {"tool_response": {"llmContent": text}}


class TestPi(AdapterContract):
    adapter = PI
    payload = staticmethod(dialects.pi_payload)
    verdict = staticmethod(dialects.pi_verdict)

    def result(self, action, text):
        content = [{"type": "text", "text": text}]
        return self.payload(action) | {"type": "tool_result", "content": content}


class TestVSCodeLocal(AdapterContract):
    adapter = VSCODE
    payload = staticmethod(dialects.local_payload)
    verdict = staticmethod(dialects.hook_verdict)

    def result(self, action, text):
        return self.payload(action) | AFTER | {"tool_response": text}


class TestVSCodeCopilot(AdapterContract):
    adapter = VSCODE
    payload = staticmethod(dialects.copilot_payload)
    verdict = staticmethod(dialects.hook_verdict)

    def result(self, action, text):
        return self.payload(action) | AFTER | {"tool_result": {"text_result_for_llm": text}}


class TestCopilotCLI(TestVSCodeCopilot):
    adapter = COPILOT


class TestOpenCode(AdapterContract):
    adapter = OPENCODE
    payload = staticmethod(dialects.opencode_payload)
    verdict = staticmethod(dialects.opencode_verdict)

    def result(self, action, text):
        return self.payload(action) | {"event": "result", "texts": [text]}


class TestCursor(AdapterContract):
    adapter = CURSOR
    payload = staticmethod(dialects.cursor_payload)
    verdict = staticmethod(dialects.cursor_verdict)

    def result(self, action, text):
        return self.payload(action) | {"hook_event_name": "postToolUse", "tool_output": text}
