from typing import ClassVar

from support.drivers import Driver
from support.scripted_model import Call, ScriptedModel
from support.vscode import keep_to_loopback


def bash(command):
    return Call("bash", {"command": command, "description": "a step"})


class Copilot(Driver):
    host = "copilot"
    package = ("@github/copilot", "1.0.102")
    files: ClassVar = {".copilot/hooks/mine.json": '{"version": 1, "hooks": {}}\n'}

    def run(self, *commands, flags=("--allow-all",)):
        with ScriptedModel() as model:
            model.script(*map(bash, commands))
            self.start("copilot", *flags, "-p", "go", **self.environment(model))
        return model.results()

    def environment(self, model):
        keep_to_loopback(self.user, model)
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "scripted",
        }
