from typing import ClassVar

from support.drivers import Driver
from support.scripted_model import Call, ScriptedModel

# With its version there, Qwen Code leaves the file as it is.
SETTINGS = """\
{
  "$version": 4,
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false},
  "memory": {"enableManagedAutoMemory": false}
}
"""


class Qwen(Driver):
    host = "qwen"
    package = ("@qwen-code/qwen-code", "0.24.4")
    files: ClassVar = {".qwen/settings.json": SETTINGS}

    def run(self, *commands):
        with ScriptedModel() as model:
            model.script(*(Call("run_shell_command", {"command": each}) for each in commands))
            env = {"OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "scripted"}
            flags = ("--auth-type", "openai", "--yolo", "-p", "go")
            self.start("qwen", *flags, OPENAI_BASE_URL=f"{model.url}/v1", **env)
        return model.results()
