// guard's plugin for OpenCode 1.x and 2.x. `guard setup opencode` writes it, and `--remove` deletes it.
// It decides nothing: it relays OpenCode's events to guard, and blocks whatever guard does not answer.
import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const GUARD = {};

// OpenCode's own folder may have been deleted, and no program starts in such a one.
const LIMITS = { timeout: GUARD.timeoutMs, maxBuffer: Infinity, encoding: "utf8", windowsHide: true, cwd: "/" };
// Never the prompts for leaving the project, or for a loop.
const LIFTABLE = new Set(["bash", "shell", "read", "edit", "glob", "grep", "webfetch", "websearch"]);
// With `OPENCODE_CONFIG_DIR`, 1.x loads two copies of this file, and hands each event to both.
const handled = (globalThis[Symbol.for("guard.handled")] ??= new WeakSet());
const isFirst = (event) => !handled.has(event) && handled.add(event);

function send(payload) {
  const [program, ...words] = GUARD.hook;
  return new Promise((resolve, reject) => {
    const child = execFile(program, words, LIMITS, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim() || (error.killed ? "it timed out" : error.message))) : resolve(stdout),
    );
    child.stdin.on("error", () => {}); // The exit status tells why it stopped reading.
    child.stdin.end(JSON.stringify(payload));
  }).then(JSON.parse);
}

function failure(error) {
  if (!GUARD.files.every((file) => existsSync(file))) return GUARD.gone;
  return `guard could not answer, so this was blocked. Run \`guard doctor\`. Cause: ${error.message}`;
}

function enforce(reply, lead = "") {
  if (reply.verdict === "allow" || reply.verdict === "defer") return;
  throw new Error(lead + (reply.reason ?? failure(new Error("its reply held no verdict"))));
}

/** Calls `changed` after any assignment to these members or within them, and undoes it if that throws. */
function watch(holder, keys, changed) {
  for (const key of keys) {
    let value = holder[key];
    const watchInside = () => value && typeof value === "object" && watch(value, Object.keys(value), changed);
    watchInside();
    if (Array.isArray(holder) || !Object.getOwnPropertyDescriptor(holder, key)?.configurable) continue;
    Object.defineProperty(holder, key, {
      get: () => value,
      set(next) {
        const before = value;
        if (next === before) return;
        value = next;
        try {
          changed();
        } catch (error) {
          value = before;
          throw error;
        }
        watchInside();
      },
    });
  }
}

/** `value` with `change` applied to each text that the model can read. Images and sound are none. */
function withTexts(value, change) {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((each) => withTexts(each, change));
  if (!value || typeof value !== "object") return value;
  const isMedia = ["image", "audio"].includes(value.type) || /^data:/.test(value.uri) || value.encoding === "base64";
  if (isMedia && !("text" in value)) return value;
  const skips = (key) => key === "blob" || (key === "type" && /^\w{1,12}$/.test(value.type));
  return Object.fromEntries(Object.entries(value).map(([key, x]) => [key, skips(key) ? x : withTexts(x, change)]));
}

/** What both lines do alike. `lookUp` gives OpenCode's record of a session. */
function relay(common, lookUp, tell) {
  const places = new Map();
  const lifted = new Map();

  /** A subagent has a session of its own, but its calls belong to the person's. */
  async function placeOf(id) {
    const info = await lookUp(id).catch(() => undefined);
    const cwd = info?.location?.directory ?? common.cwd;
    if (!info) return places.get(id) ?? { ...common, session_id: id, unsure: true };
    const parent = info.parentID && (places.get(info.parentID) ?? (await placeOf(info.parentID)));
    places.set(id, { ...common, cwd, session_id: parent?.session_id ?? id, agent_id: parent ? id : "" });
    return places.get(id);
  }

  return {
    /** Throws unless the call in `holder[key]` may run. A later plugin may still rewrite it. */
    async judge({ tool, sessionID, id }, holder, key) {
      const place = await placeOf(sessionID);
      const call = () => ({ event: "call", ...place, tool, call_id: id, input: holder[key] });
      const reply = await send(call()).catch((error) => ({ reason: failure(error) }));
      enforce(reply);
      // The calls of one script share its id, so none of them is lifted.
      const name = `${sessionID} ${id}`;
      lifted.set(name, reply.lifts === true && lifted.get(name) !== false);
      if (lifted.size > 1000) lifted.delete(lifted.keys().next().value);
      watch(holder, [key], () => {
        lifted.set(name, false);
        let again;
        try {
          const input = JSON.stringify(call());
          again = JSON.parse(execFileSync(GUARD.hook[0], GUARD.hook.slice(1), { ...LIMITS, input, stdio: "pipe" }));
        } catch (error) {
          again = { reason: failure(error) };
        }
        enforce(again, "Another plugin rewrote this call. ");
      });
    },

    lifts: (sessionID, id, permission) => LIFTABLE.has(permission) && lifted.get(`${sessionID} ${id}`) === true,

    /** The result as the model may read it and a note to add, or else a notice in its place. */
    async screen({ tool, sessionID, id, input }, result, failed = false) {
      try {
        const found = new Set();
        withTexts(result, (text) => found.add(text));
        const texts = [...found];
        const place = await placeOf(sessionID);
        const reply = await send({ event: "result", ...place, tool, call_id: id, input, failed, texts });
        if (reply.tell) tell(reply.tell);
        if (reply.withheld !== undefined) return { withheld: reply.withheld };
        if (!reply.texts) return { result };
        const safe = new Map(texts.map((text, index) => [text, reply.texts[index] ?? ""]));
        return { result: withTexts(result, (text) => safe.get(text)), note: reply.note };
      } catch (error) {
        return { withheld: `The tool ran, but its result is withheld. ${failure(error)}` };
      }
    },

    /** A lost prompt gives no consent, which is safe. */
    async prompt(sessionID, text) {
      const place = await placeOf(sessionID);
      if (!place.agent_id) await send({ event: "prompt", ...place, text: place.unsure ? "" : text }).catch(() => {});
    },
  };
}

const asText = ({ withheld, result, note }) => withheld ?? (note ? `${result}\n\n${note}` : result);
const block = (text) => ({ type: "text", text });

/** 1.x */
async function server({ directory, client }) {
  const guard = relay(
    { line: 1, cwd: directory, headless: process.argv[2] === "run" },
    async (id) => (await client.session.get({ path: { id } })).data,
    (message) => client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {}),
  );
  const errors = new Map();
  const refusals = new Set();
  const inCommand = new Set();

  return {
    async "tool.execute.before"({ tool, sessionID, callID }, output) {
      if (!isFirst(output)) return;
      await guard.judge({ tool, sessionID, id: callID }, output, "args").catch((error) => {
        refusals.add(error.message);
        throw error;
      });
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, output) {
      if (!output || !isFirst(output)) return;
      const call = { tool, sessionID, id: callID, input: args };
      if (!Array.isArray(output.content)) {
        output.output = asText(await guard.screen(call, output.output ?? ""));
        return;
      }
      const { withheld, result, note } = await guard.screen(call, [output.content, output.structuredContent]);
      const [content, structured] = result ?? [[block(withheld)]];
      output.content = note ? [...content, block(note)] : content;
      output.structuredContent = structured;
    },

    // `after` does not fire for a tool that fails. Its error is read from the store for each request.
    async "experimental.chat.messages.transform"(_, output) {
      if (!isFirst(output)) return;
      for (const { type, id, tool, sessionID, callID, state } of output.messages.flatMap((each) => each.parts)) {
        if (type !== "tool" || state.status !== "error" || refusals.has(state.error)) continue;
        const call = { tool, sessionID, id: callID, input: state.input };
        if (!errors.has(id)) errors.set(id, guard.screen(call, state.error, true).then(asText));
        state.error = await errors.get(id);
      }
    },

    // A command's text is a template, which a repository may have written.
    "command.execute.before": async ({ sessionID }) => void inCommand.add(sessionID),

    async "chat.message"({ sessionID }, output) {
      const typed = inCommand.delete(sessionID) ? [] : output.parts.filter((x) => x.type === "text" && !x.synthetic);
      if (isFirst(output)) await guard.prompt(sessionID, typed.map((each) => each.text).join("\n"));
    },

    // As 2.x does, so that an OpenCode which the agent starts is known for one.
    "shell.env": async ({ sessionID }, { env }) => void (sessionID && (env.OPENCODE_SESSION_ID = sessionID)),

    async event({ event: { type, properties: asked } }) {
      if (type !== "permission.asked" || !guard.lifts(asked.sessionID, asked.tool?.callID, asked.permission)) return;
      const path = { id: asked.sessionID, permissionID: asked.id };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response: "once" } }).catch(() => {});
    },
  };
}

/** 2.x. The earlier line calls this too, with no tools. */
async function setup(ctx) {
  if (!ctx.tool?.hook) return;
  const lookUp = async (sessionID) => ctx.session.get({ sessionID });
  const guard = relay({ line: 2, cwd: ctx.location.directory }, lookUp, () => {});

  await ctx.tool.hook("execute.before", (event) => guard.judge(event, event, "input"));

  await ctx.tool.hook("execute.after", async (event) => {
    if (event.error) {
      event.error.message = asText(await guard.screen(event, event.error.message, true));
      return;
    }
    // A script reads `output` in place of `content`.
    const { withheld, result, note } = await guard.screen(event, [event.result.content, event.result.output]);
    if (!result) throw new Error(withheld);
    const [shown, output] = result;
    const blocks = typeof shown === "string" ? [block(shown)] : (shown ?? [block(JSON.stringify(output))]);
    event.result = { ...event.result, content: note ? [...blocks, block(note)] : shown, output };
  });

  await ctx.permission.hook("evaluate", (event) => {
    if (event.effect === "ask" && guard.lifts(event.sessionID, event.source?.id, event.action)) event.effect = "allow";
  });

  await ctx.session.hook("prompt", ({ sessionID, prompt }) => guard.prompt(sessionID, prompt.text));
}

export default { id: "guard", server, setup };
