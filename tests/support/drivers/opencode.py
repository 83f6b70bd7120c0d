import json
from typing import ClassVar

from support.drivers import Driver
from support.scripted_model import Call, ScriptedModel
from support.vscode import keep_to_loopback


class OpenCode1(Driver):
    host = "opencode"
    package = ("opencode-ai", "1.19.5")
    files: ClassVar = {
        ".config/opencode/opencode.json": '{"$schema": "https://opencode.ai/config.json"}\n'
    }
    shell, path, flags = "bash", "filePath", ()

    def run(self, *commands):
        with ScriptedModel() as model:
            model.script(*(Call(self.shell, {"command": each}) for each in commands))
            self.converse(model, "--auto")
        return model.results()

    def converse(self, model, *flags):
        self.start("opencode", "run", *self.flags, *flags, "go", **self.environment(model))

    def environment(self, model):
        keep_to_loopback(self.user, model)
        options = {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}
        lab = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        settings = {"model": "lab/scripted", "provider": {"lab": lab}}
        return {
            "PWD": str(self.user.world.project),
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",
        }


class OpenCode2(OpenCode1):
    package = ("@opencode/cli", "2.2.5")
    shell, path, flags = "shell", "path", ("--standalone",)
