"""Each framework, running the manual's example with a scripted model. `tox -e frameworks`."""

import asyncio
import json
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

from support.scripted_model import Call, ScriptedModel

MANUAL = (Path(__file__).parents[2] / "docs/frameworks.md").read_text()
PYTHON = re.compile(r"^```python\n(.*?)^```$", re.S | re.M)


def example(title):
    return PYTHON.search(MANUAL)[1] + PYTHON.search(MANUAL.partition(f"## {title}\n")[2])[1]


def langchain_model(calls, heard):
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

        def _generate(self, messages, *words, **named):
            heard.append(messages)
            return super()._generate(messages, *words, **named)

    made = [{"name": name, "args": args, "id": f"c{n}"} for n, (name, args) in enumerate(calls)]
    return Model(messages=iter([*(AIMessage("", tool_calls=[c]) for c in made), AIMessage("done")]))


def openai_model(calls, heard):
    from agents import set_tracing_disabled, testing

    class Model(testing.ScriptedModel):
        async def get_response(self, *words, **named):
            heard.append(named.get("input") or words[1])
            return await super().get_response(*words, **named)

    set_tracing_disabled(True)
    turns = [[testing.function_call(*call, call_id=f"c{n}")] for n, call in enumerate(calls)]
    return Model([*turns, [testing.assistant_message("done")]])


def pydantic_model(calls, heard):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    parts = iter(
        [*(ToolCallPart(*call, f"c{n}") for n, call in enumerate(calls)), TextPart("done")]
    )

    def answer(messages, _):
        heard.append(messages)
        return ModelResponse(parts=[next(parts)])

    return FunctionModel(answer)


def adk_model(calls, heard):
    from google.adk.models import BaseLlm, LlmResponse
    from google.genai.types import Content, Part

    made = (Part.from_function_call(name=name, args=args) for name, args in calls)
    parts = iter([*made, Part(text="done")])

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            heard.append([each.model_dump(exclude_none=True) for each in llm_request.contents])
            yield LlmResponse(content=Content(role="model", parts=[next(parts)]))

    return Model(model="scripted")


MODELS = {
    "LangChain": ("langchain", langchain_model),
    "OpenAI Agents SDK": ("openai-agents", openai_model),
    "Pydantic AI": ("pydantic-ai", pydantic_model),
    "Google ADK": ("google-adk", adk_model),
    "Claude Agent SDK": ("claude", None),
}


class Framework:
    def __init__(self, title, world, monkeypatch):
        self.title, self.world, self.monkeypatch = title, world, monkeypatch
        self.host, self._model = MODELS[title]
        self.asked = []

    def run(self, *commands, answer=False, change=lambda code: code):
        """Run the example while the model issues `commands`. Returns all that the model heard."""

        def approve(reason):
            self.asked.append(reason)
            return answer() if callable(answer) else answer

        heard, names = [], {"prompt": "go", "approve": approve}
        if self._model:
            given = (each if isinstance(each, dict) else {"command": each} for each in commands)
            names["model"] = self._model([("run", each) for each in given], heard)
            exec(change(example(self.title)), names)
            return repr(heard)
        with ScriptedModel() as model:
            model.script(*(Call("Bash", {"command": each}) for each in commands))
            env = self.world.env | {
                "ANTHROPIC_API_KEY": "dummy-key-for-a-scripted-model",
                "ANTHROPIC_BASE_URL": model.url,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }
            for name in os.environ.keys() - env.keys() - {"PYTEST_CURRENT_TEST"}:
                self.monkeypatch.delenv(name)
            for name, value in env.items():
                self.monkeypatch.setenv(name, value)
            exec(change(example(self.title)), names)
            return model.heard()

    def calls(self):
        rows = map(json.loads, self.world.guard("log", "--json").stdout.splitlines())
        return [(row["host"], row["verdict"]) for row in rows if row["event"] == "call"]


@pytest.fixture(autouse=True)
def _close_the_loop():
    """A framework's `run_sync` leaves its event loop open for the next run."""
    yield
    with suppress(RuntimeError):
        asyncio.get_event_loop().close()
    asyncio.set_event_loop(None)


@pytest.fixture
def start(world, monkeypatch):
    return lambda title: Framework(title, world, monkeypatch)


@pytest.fixture(params=MODELS)
def framework(request, start):
    return start(request.param)
