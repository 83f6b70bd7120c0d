// guard's extension for pi. `guard setup pi` writes it, and `guard setup pi --remove` deletes it.
// It decides nothing: it relays pi's events to guard, and blocks whatever guard does not answer.
import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const GUARD = {};

const BLOCK = "Block";
const ONCE = "Allow once";
const SESSION = "Allow this call for the session";
const WARNING = "\u26a0 WARNING";
const USAGE = [
  "/guard status         what is protected",
  "/guard check COMMAND  judge a command without running it",
  "/guard log            the latest decisions",
  "/guard changes        what each call added, changed and deleted",
  "/guard undo [ID]      reverse what a call did to files and git",
  "/guard allow ID       allow a recorded call from now on",
  "/guard on | off       switch guard for this session",
  "/guard model NAME     choose the classifier's model",
  "/guard backend NAME   choose the classifier's provider",
].join("\n");
const LIMITS = { timeout: GUARD.timeoutMs, maxBuffer: Infinity, encoding: "utf8", windowsHide: true };

/** Runs a program to its end. It never rejects, and leaves nothing to keep `pi -p` alive. */
function run([program, ...words], input, options) {
  return new Promise((resolve) => {
    const child = execFile(program, words, { ...LIMITS, ...options }, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
    child.stdin.on("error", () => {}); // The exit status tells why it stopped reading.
    child.stdin.end(input);
  });
}

async function send(payload, signal) {
  const { error, stdout, stderr } = await run(GUARD.hook, JSON.stringify(payload), { signal });
  if (error) throw new Error(stderr.trim() || (error.killed ? "it timed out" : error.message));
  return JSON.parse(stdout);
}

function failure(error) {
  if (!GUARD.files.every((file) => existsSync(file))) return GUARD.gone;
  return `guard could not answer, so this was blocked. Run \`guard doctor\`. Cause: ${error.message}`;
}

function contextOf(ctx) {
  return { cwd: ctx.cwd, hasUI: ctx.hasUI, sessionId: ctx.sessionManager.getSessionId() };
}

/** Splits at blanks. Quotes keep a path whole. */
function wordsIn(text) {
  return [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map((each) => each[1] ?? each[2] ?? each[0]);
}

function passes(reply) {
  return reply.verdict === "allow" || reply.verdict === "defer";
}

/** Calls `changed` after any assignment within `input`, and undoes the assignment if it throws. */
function watch(input, changed) {
  for (const key of Object.keys(input)) {
    let value = input[key];
    if (value && typeof value === "object") watch(value, changed);
    if (Array.isArray(input)) continue;
    Object.defineProperty(input, key, {
      enumerable: true,
      get: () => value,
      set(next) {
        const before = value;
        value = next;
        try {
          if (next !== before) changed();
        } catch (error) {
          value = before;
          throw error;
        }
      },
    });
  }
}

export default function guard(pi) {
  const sessions = new Map();
  let lastDialog = Promise.resolve();

  function sessionOf(ctx) {
    const id = ctx.sessionManager.getSessionId();
    if (!sessions.has(id)) sessions.set(id, { off: false });
    return sessions.get(id);
  }

  /** A codemode script's calls are judged concurrently, and their dialogs would cover each other. */
  function inTurn(dialog) {
    const answer = lastDialog.then(dialog);
    lastDialog = answer.catch(() => {});
    return answer;
  }

  function payloadOf(event, ctx) {
    const { type, toolName, toolCallId, input, content, structuredContent } = event;
    const known = pi.getAllTools().find((each) => each.name === toolName);
    const tool = { builtin: known?.sourceInfo?.source === "builtin", annotations: known?.annotations };
    return { type, toolName, toolCallId, input, content, structuredContent, tool, context: contextOf(ctx) };
  }

  /** The harm in the terminal's colour for errors. An RPC client gets plain text. */
  function alarming(question, ctx) {
    const [harm, ...rest] = question.split("\n");
    const theme = ctx.mode === "tui" ? ctx.ui.theme : undefined;
    if (!theme) return `${WARNING} ${question}`;
    const red = (text) => theme.fg("error", theme.bold(text));
    const lines = rest.map((line) => theme.fg("text", line));
    return [red(theme.inverse(` ${WARNING} `)), red(harm), ...lines].join("\n");
  }

  async function personAllows(reply, ctx) {
    const { signal } = ctx; // Without it, an unanswered RPC dialog outlives `abort`.
    // The terminal preselects the first choice, and an RPC client may send back anything.
    const choices = [BLOCK, ONCE, ...(reply.remembers ? [SESSION] : [])];
    return inTurn(async () => {
      const question = alarming(reply.question, ctx);
      const choice = signal?.aborted ? BLOCK : await ctx.ui.select(question, choices, { signal });
      const approved = choice !== BLOCK && choices.includes(choice);
      const answer = { type: "answer", id: reply.id, approved, once: choice !== SESSION };
      // If guard did not hear of a "once", the result would show a yes, which is remembered.
      const heard = !reply.id || (await send(answer).then(() => true, () => false));
      return approved && (heard || !reply.remembers || choice === SESSION);
    });
  }

  /** A later extension may rewrite a call that guard has passed. A throw here blocks the call. */
  function judgeRewrite(event, ctx) {
    const payload = payloadOf(event, ctx);
    payload.context.hasUI = false; // An assignment cannot wait for a dialog.
    const [program, ...words] = GUARD.hook;
    let reply;
    try {
      const input = JSON.stringify(payload);
      reply = JSON.parse(execFileSync(program, words, { ...LIMITS, input, stdio: "pipe" }));
    } catch (error) {
      throw new Error(failure(error));
    }
    if (!passes(reply)) throw new Error(`Another extension rewrote this call. ${reply.reason}`);
  }

  pi.on("tool_call", async (event, ctx) => {
    if (sessionOf(ctx).off) return undefined;
    let reply;
    try {
      reply = await send(payloadOf(event, ctx), ctx.signal);
      if (!reply.verdict) throw new Error("its reply held no verdict");
    } catch (error) {
      reply = { verdict: "deny", reason: failure(error) };
    }
    const asked = reply.verdict === "ask" && ctx.hasUI;
    const approved = asked ? await personAllows(reply, ctx) : undefined;
    const { verdict, rule, id } = reply;
    pi.appendEntry("guard", { toolCallId: event.toolCallId, verdict, rule, id, approved });
    if (!passes(reply) && !approved) {
      return { block: true, reason: asked ? `The user did not allow this. ${reply.reason}` : reply.reason };
    }
    watch(event.input, () => judgeRewrite(event, ctx));
    return undefined;
  });

  // pi hands the original result to the model if this handler throws.
  pi.on("tool_result", async (event, ctx) => {
    try {
      if (sessionOf(ctx).off) return undefined;
      const { patch, tell: loss } = await send(payloadOf(event, ctx));
      if (loss) tell(ctx, loss, "warning");
      return patch.content ? patch : undefined;
    } catch (error) {
      return { content: [{ type: "text", text: `The tool ran, but its result is withheld. ${failure(error)}` }] };
    }
  });

  // Only this event tells who wrote a message. Without it no consent is given, which is safe.
  pi.on("input", async ({ type, text, source }, ctx) => {
    await send({ type, text, source, context: contextOf(ctx) }).catch(() => {});
  });

  function tell(ctx, text, level = "info") {
    if (ctx.hasUI) ctx.ui.notify(text, level);
    else console.error(text); // `notify` prints nothing in print mode.
  }

  async function outputOf(ctx, ...words) {
    const env = { ...process.env, NO_COLOR: "1" };
    const cwd = existsSync(ctx.cwd) ? ctx.cwd : undefined; // No program starts in a deleted folder.
    const { error, stdout, stderr } = await run([...GUARD.command, ...words], "", { cwd, env });
    return (stdout + stderr).trim() || (error ? failure(error) : "Done.");
  }

  /** Another extension can invoke a command, and the handler is not told. Only a dialog proves a person. */
  async function confirmed(ctx, title, message) {
    if (ctx.hasUI && (await inTurn(() => ctx.ui.confirm(title, message))) === true) return true;
    tell(ctx, "Nothing changed: this needs a person's confirmation.", "warning");
    return false;
  }

  function switchTo(ctx, off) {
    sessionOf(ctx).off = off;
    pi.appendEntry("guard", { off });
    ctx.ui.setStatus("guard", off ? "guard off" : undefined);
    tell(ctx, `guard is ${off ? "off" : "on"} for this session.`, off ? "warning" : "info");
  }

  async function choose(ctx, key, value) {
    const warning = "This holds in every host, and changes what judges your calls or where they are sent.";
    if (await confirmed(ctx, `Set guard's ${key} to ${value}?`, warning)) {
      tell(ctx, await outputOf(ctx, "config", "set", key, value));
    }
  }

  /** Shows the plan in a dialog, even with `--yes`: a command does not prove a person. */
  async function undo(ctx, given) {
    const words = given.filter((each) => each !== "--yes" && each !== "-y");
    const looking = ["--list", "--dry-run"].find((each) => words.includes(each));
    if (looking) return tell(ctx, await outputOf(ctx, "undo", looking, ...words));
    const [plan, json] = await Promise.all(
      [[], ["--json"]].map((more) => outputOf(ctx, "undo", "--dry-run", ...more, ...words)),
    );
    if (!json.startsWith("{") || JSON.parse(json).steps?.length === 0) return tell(ctx, plan, "warning");
    if (await confirmed(ctx, "Undo this?", plan.replace(/\n+Add --yes.*$/, ""))) {
      // By its id, since the agent may have made another call meanwhile.
      const { calls = [] } = JSON.parse(json);
      const pinned = calls.length === 1 && !words.some((each) => /^(#?u?\d+$|--session)/.test(each));
      tell(ctx, await outputOf(ctx, "undo", "--yes", ...(pinned ? calls : []), ...words));
    }
  }

  async function allow(ctx, given) {
    const words = given.filter((each) => each !== "--yes" && each !== "-y");
    if (words.every((each) => each === "--list")) return tell(ctx, await outputOf(ctx, "allow", "--list"));
    if (words.includes("--revoke")) {
      if (!(await confirmed(ctx, "Revoke this?", words.join(" ")))) return undefined;
      return tell(ctx, await outputOf(ctx, "allow", ...words));
    }
    const output = await outputOf(ctx, "allow", "--dry-run", ...words);
    const plan = output.replace(/ Add --yes to write it\.$/, "");
    if (plan === output || words.includes("--dry-run")) return tell(ctx, plan, "warning");
    if (await confirmed(ctx, "Allow this?", plan)) {
      tell(ctx, (await outputOf(ctx, "allow", "--yes", ...words)).replace(/^.*\n(?=Allowed )/s, ""));
    }
  }

  async function command(args, ctx) {
    const [, word, rest] = /^(\S*)\s*(.*)$/s.exec(args.trim());
    const isName = /^\w[\w.:/@-]*$/.test(rest);
    if ((word === "status" || word === "") && !rest) {
      const here = `guard is ${sessionOf(ctx).off ? "off" : "on"} for this session.`;
      tell(ctx, `${here}\n${await outputOf(ctx, "status")}`);
    } else if (word === "check" && rest) {
      tell(ctx, await outputOf(ctx, "check", "--", rest));
    } else if (word === "log" && !rest) {
      tell(ctx, await outputOf(ctx, "log"));
    } else if (word === "changes") {
      tell(ctx, await outputOf(ctx, "changes", ...wordsIn(rest)));
    } else if (word === "undo") {
      await undo(ctx, wordsIn(rest));
    } else if (word === "allow") {
      await allow(ctx, wordsIn(rest));
    } else if (word === "on" && !rest) {
      switchTo(ctx, false);
    } else if (word === "off" && !rest) {
      const warning = "Calls will run unjudged, and results unscreened, until /guard on.";
      if (await confirmed(ctx, "Switch guard off for this session?", warning)) switchTo(ctx, true);
    } else if (word === "model" && isName) {
      await choose(ctx, "classifier.model", rest);
    } else if (word === "backend" && isName) {
      await choose(ctx, "classifier.provider", rest);
    } else {
      tell(ctx, `Usage:\n${USAGE}`, "warning");
    }
  }

  pi.registerCommand("guard", { description: "guard: status, check, log, changes, undo, allow, on, off, model, backend", handler: command });
}
