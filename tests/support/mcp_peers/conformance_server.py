"""The tools, resources and prompts that the conformance suite asks for, on the Python SDK.

Usage: conformance_server.py [PORT]. With a port it serves HTTP on loopback, else stdio.
"""

import base64
import json
import sys
import warnings

import anyio
from mcp import MCPError, types
from mcp.server.mcpserver import Context, MCPServer

warnings.simplefilter("ignore")  # The suite still tests what the SDK deprecates.
server = MCPServer("fixture", version="1", log_level="ERROR")
PNG = b"\x89PNG\r\n\x1a\n"
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
SOUND = {"type": "audio", "mimeType": "audio/wav", "data": base64.b64encode(b"RIFF").decode()}
ROOTS = {"method": "roots/list", "params": {}}


def tool(function):
    return server.tool(description="Serves one scenario.", structured_output=False)(function)


def prompt(function):
    return server.prompt(description="Serves one scenario.")(function)


def text(words):
    return {"type": "text", "text": words}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Hi"}}


def fixed_tool(name, *content, **more):
    def run():
        return types.CallToolResult.model_validate({"content": content, **more})

    run.__name__ = name
    tool(run)


fixed_tool("test_simple_text", text("Plain."))
fixed_tool("test_image_content", IMAGE)
fixed_tool("test_audio_content", SOUND)
fixed_tool("test_embedded_resource", embedded("test://embedded-resource"))
fixed_tool("test_multiple_content_types", text("Three."), IMAGE, embedded("test://mixed"))
fixed_tool("test_error_handling", text("It failed, as it should."), isError=True)


@tool
async def test_tool_with_logging(ctx: Context):
    for stage in ("started", "working", "done"):
        await ctx.info(stage)
        await anyio.sleep(0.05)
    return "Logged."


@tool
async def test_logging_tool(ctx: Context):
    await ctx.info("one line")
    return "Logged."


@tool
async def test_tool_with_progress(ctx: Context):
    for done in (0, 50, 100):
        await ctx.report_progress(done, 100)
        await anyio.sleep(0.05)
    return "Finished."


@tool
async def test_sampling(prompt: str, ctx: Context):
    message = types.SamplingMessage.model_validate({"role": "user", "content": text(prompt)})
    answer = await ctx.session.create_message([message], max_tokens=100)
    return f"LLM response: {answer.content.text}"


def form(**properties):
    return {"type": "object", "properties": properties}


async def elicit(ctx, message, **properties):
    answer = await ctx.session.elicit_form(message, form(**properties))
    return f"Elicitation completed: action={answer.action}, content={json.dumps(answer.content)}"


@tool
async def test_elicitation(message: str, ctx: Context):
    return await elicit(ctx, message, username={"type": "string"}, email={"type": "string"})


@tool
async def test_elicitation_sep1034_defaults(ctx: Context):
    return await elicit(
        ctx,
        "Check the defaults.",
        name={"type": "string", "default": "John Doe"},
        age={"type": "integer", "default": 30},
        score={"type": "number", "default": 95.5},
        status={"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        verified={"type": "boolean", "default": True},
    )


@tool
async def test_elicitation_sep1330_enums(ctx: Context):
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
    return await elicit(
        ctx,
        "Choose.",
        untitledSingle=plain,
        titledSingle={"type": "string", "oneOf": titled},
        legacyEnum={"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        untitledMulti={"type": "array", "items": plain},
        titledMulti={"type": "array", "items": {"anyOf": titled}},
    )


def question(field, kind="string"):
    schema = form(**{field: {"type": kind}}) | {"required": [field]}
    return {"method": "elicitation/create", "params": {"message": field, "requestedSchema": schema}}


SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": text("Say hello.")}], "maxTokens": 50},
}


def needs(ctx, state=None, **requests):
    """The result that asks for `requests`, or None once all are answered."""
    if requests.keys() <= (ctx.input_responses or {}).keys():
        return None
    fields = {"inputRequests": requests, "requestState": state}
    return types.InputRequiredResult.model_validate(fields)


def asking_tool(name, state=None, **requests):
    def run(ctx: Context):
        return needs(ctx, state, **requests) or f"state-ok: {ctx.input_responses}"

    run.__name__ = name
    tool(run)


ASKS = "test_input_required_result_"
asking_tool(f"{ASKS}elicitation", user_name=question("name"))
asking_tool(f"{ASKS}sampling", capital_question=SAMPLE)
asking_tool(f"{ASKS}list_roots", client_roots=ROOTS)
asking_tool(f"{ASKS}request_state", "kept", confirm=question("ok", "boolean"))
asking_tool(f"{ASKS}tampered_state", "sealed by the SDK", confirm=question("ok", "boolean"))
asking_tool(f"{ASKS}capabilities", sample=SAMPLE)
asking_tool("test_streaming_elicitation", user_name=question("name"))
asking_tool(
    f"{ASKS}multiple_inputs", "all", user_name=question("name"), greeting=SAMPLE, client_roots=ROOTS
)


@tool
def test_input_required_result_multi_round(ctx: Context):
    first = ctx.request_state != "two" and needs(ctx, "one", step1=question("name"))
    return first or needs(ctx, "two", step2=question("color")) or "Both rounds are done."


@tool
def test_missing_capability(ctx: Context):
    if not (ctx.client_capabilities and ctx.client_capabilities.sampling):
        required = {"requiredCapabilities": {"sampling": {}}}
        raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, "It needs sampling.", required)
    return "It has sampling."


@tool
async def test_trigger_tool_change(ctx: Context):
    await ctx.notify_tools_changed()
    return "Told."


@tool
async def test_trigger_prompt_change(ctx: Context):
    await ctx.notify_prompts_changed()
    return "Told."


@server.resource("test://static-text", description="Text.", mime_type="text/plain")
def static_text():
    return "Some text."


@server.resource("test://static-binary", description="An image.", mime_type="image/png")
def static_binary():
    return PNG


@server.resource("test://template/{id}/data", description="By id.", mime_type="application/json")
def templated(id: str):
    return json.dumps({"id": id})


@prompt
def test_simple_prompt():
    return "A simple prompt."


@prompt
def test_prompt_with_arguments(arg1: str, arg2: str):
    return f"Given {arg1} and {arg2}."


@prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    return [{"role": "user", "content": embedded(resourceUri)}]


@prompt
def test_prompt_with_image():
    return [{"role": "user", "content": IMAGE}]


@prompt
def test_input_required_result_prompt(ctx: Context):
    return needs(ctx, user_context=question("context")) or "A prompt with its context."


@server.completion()
async def complete(ref, argument, context):
    return types.Completion(values=["paris", "park"])


async def acknowledge(ctx, params):
    return types.EmptyResult()


for method, params in (
    ("logging/setLevel", types.SetLevelRequestParams),
    ("resources/subscribe", types.SubscribeRequestParams),
    ("resources/unsubscribe", types.UnsubscribeRequestParams),
):
    server._lowlevel_server.add_request_handler(method, params, acknowledge)

if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
