// guard's mod for Claude Code. It only relays: guard decides. `guard setup claude` writes this
// folder, and `guard setup claude --remove` deletes it.
import { launch } from "./launch.js";

// The calls that have been checked and have not returned, by their id.
const calls = new Map();
// The ids of the decisions whose calls never ran. A yes needs no message: the result shows it.
const declined = [];

async function start($, argv, stdin) {
  if (!(await isInstalled($))) throw new Error(launch.gone);
  const cwd = (await firstThatExists($, await $.session.cwd(), await $.session.root())) ?? "/";
  return $.process.run(argv, { stdin, cwd, timeoutMs: launch.timeoutMs });
}

// The agent may have deleted its own folder, and no program starts there.
async function firstThatExists($, ...folders) {
  for (const folder of folders) if (await $.fs.exists(folder)) return folder;
}

async function isInstalled($) {
  const found = await Promise.all(launch.files.map((file) => $.fs.exists(file)));
  return found.every(Boolean);
}

async function send($, event, fields) {
  const here = { session_id: await $.session.id(), cwd: await $.session.cwd() };
  const payload = { entry: "mod", hook_event_name: event, ...here, ...fields };
  const run = await start($, launch.hook, JSON.stringify(payload));
  if (run.exitCode !== 0) throw new Error(run.stderr.trim() || `exit code ${run.exitCode}`);
  const reply = JSON.parse(run.stdout);
  // guard answers as it would a classic hook when it could not read the payload at all.
  if (reply.hookSpecificOutput) throw new Error(reply.hookSpecificOutput.permissionDecisionReason);
  return reply;
}

// For events that need no answer. If guard is failing, the next call says so.
async function tell($, event, fields) {
  await send($, event, fields).catch(() => {});
}

function failure(error) {
  const cause = error?.message ?? "it took too long";
  if (cause.includes(launch.gone)) return launch.gone;
  return `guard could not check this (${cause}). Run \`guard doctor\`.`;
}

// The classic hooks beside this mod stand in for it unless this variable names their session.
async function announce($) {
  await $.env.set("GUARD_MOD_SESSION", await $.session.id()).catch(() => {});
}

async function permissionMode($) {
  const state = await $.state.get({ plugin: "engine", key: "mode" }).catch(() => {});
  return state?.value ?? "unknown";
}

async function check($, e, next) {
  const host = await next(e);
  if (host.decision === "deny") return host;
  const call = {
    tool_name: e.tool,
    tool_input: e.input,
    tool_use_id: e.tool_use_id,
    agent_id: e.agentId,
    cwd: await $.session.cwd(),
  };
  const facts = { host, approver: e.approver, permission_mode: await permissionMode($) };
  const { verdict, id, warning } = await send($, "PreToolUse", { ...call, ...facts });
  if (calls.has(e.tool_use_id)) calls.set(e.tool_use_id, { call, id, warning });
  // The dialog leaves the reason out when the host was going to ask anyway, and a full screen may
  // have no room for the frame.
  if (warning && host.decision === "ask") await $.ui.log(warning.line);
  return verdict ?? host;
}

// The host alone draws the answers, so a red frame above them sets guard's question apart.
async function warn($, e, next) {
  const warning = calls.get(e.props.tool_use_id)?.warning;
  if (!warning) return next(e);
  const { Box, Text } = $.ui.resolve(e);
  const title = Text({ color: "error", bold: true, inverse: true, children: ` ${warning.title} ` });
  const lines = warning.lines.map((line, at) =>
    Text({ ...(at ? {} : { color: "error", bold: true }), children: line }),
  );
  const frame = { flexDirection: "column", borderStyle: "bold", borderColor: "error", paddingX: 1 };
  const children = [Box({ ...frame, children: [title, ...lines] }), await next(e)];
  return Box({ flexDirection: "column", children });
}

async function screen($, e, next) {
  await announce($);
  calls.set(e.tool_use_id, {});
  let outcome, seen;
  try {
    outcome = await next(e);
  } finally {
    seen = calls.get(e.tool_use_id) ?? {};
    calls.delete(e.tool_use_id);
    if (seen.id && !seen.ran) declined.push(seen.id);
  }
  // A call that was refused, or was malformed, has no result but the host's own words.
  if (outcome.deny !== undefined || (outcome.isError && !seen.ran)) return outcome;
  const { tool, tool_use_id, agentId, ...input } = e;
  const call = seen.call ?? { tool_name: tool, tool_input: input, tool_use_id, agent_id: agentId };
  const reply = outcome.isError
    ? await send($, "PostToolUseFailure", { ...call, error: outcome.text })
    : await send($, "PostToolUse", { ...call, tool_response: outcome.result });
  if (reply.tell) await $.ui.log(reply.tell);
  if (reply.result?.deny !== undefined) return reply.result;
  if (!reply.result && !reply.context) return outcome;
  const context = [...(outcome.context ?? []), ...(reply.context ? [reply.context] : [])];
  return { ...(reply.result ?? outcome), context };
}

async function command($, e) {
  const { words, text } = await send($, "Command", { args: e.args, origin: e.origin?.kind });
  if (!words) return { text, isTextDisplayOnly: true };
  const run = await start($, [...launch.command, ...words], "");
  return { text: (run.stdout + run.stderr).trimEnd(), isTextDisplayOnly: true };
}

export function register(on) {
  on("session.start", async ($, e, next) => {
    await announce($);
    await $.command.register({
      name: "guard",
      description: "guard's status, a check of a command, recent decisions, or an undo",
      argumentHint: "[check COMMAND | log | changes | undo [ID] | allow ID | model NAME | backend NAME]",
    });
    return next(e);
  }).catch(($, e, next) => next(e));

  // `/clear` starts a session and raises no `session.start`, so each prompt reports it.
  on("prompt.submit", async ($, e, next) => {
    await announce($);
    await tell($, "SessionStart", { cwd: await $.session.root() });
    await tell($, "UserPromptSubmit", { prompt: e.text, origin: e.origin?.kind });
    return next(e);
  }).catch(($, e, next) => next(e));

  // Without `.catch`, the host carries on as if a failed hook had agreed.
  on("tool.check", check).catch(($, e, next) => ({ decision: "deny", reason: failure(next.error) }));
  on("tool.call", screen).catch(($, e, next) => ({ deny: failure(next.error) }));

  on("ui.render", { component: "Ask" }, warn).catch(($, e, next) => next(e));

  on("tool.run", ($, e, next) => {
    const seen = calls.get(e.tool_use_id);
    if (seen) seen.ran = true;
    return next(e);
  });

  // A no interrupts the call, and with it whatever its hook would still send.
  on("turn.complete", async ($, e, next) => {
    for (const id of declined.splice(0)) await tell($, "Answer", { id, approved: false });
    return next(e);
  });

  on("command.run", { command: "guard" }, command).catch(($, e, next) => ({
    text: failure(next.error),
  }));
}
