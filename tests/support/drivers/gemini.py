import json
from typing import ClassVar

from support.drivers import Driver, streaming

SETTINGS = """\
{
  // The user's own settings.
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
"""


class Gemini(Driver):
    host = "gemini"
    package = ("@google/gemini-cli", "0.72.0")
    files: ClassVar = {".gemini/settings.json": SETTINGS}

    def run(self, *commands):
        return self.converse(*(("run_shell_command", {"command": each}) for each in commands))

    def converse(self, *calls):
        """Each call is a tool's name and its arguments."""
        results = []

        def answer(request):
            parts = [part for each in request.get("contents", ()) for part in each["parts"]]
            part = {"text": "done"}
            if request.get("tools"):
                results[:] = [json.dumps(x) for x in parts if "functionResponse" in x]
                if len(results) < len(calls):
                    name, arguments = calls[len(results)]
                    part = {"functionCall": {"name": name, "args": arguments}}
            content = {"role": "model", "parts": [part]}
            return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]

        with streaming(answer) as url:
            env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
            self.start("gemini", "--yolo", "-m", "scripted", "-p", "go", **env)
        return results
