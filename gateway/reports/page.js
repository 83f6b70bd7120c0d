"use strict";
const { totals, rows } = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["allow", "defer", "ask", "deny"];
const byId = (id) => document.getElementById(id);
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);
const counted = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
const SHOWS = {
  lost: (row) => Boolean(row.lost) || row.verdict === "lost",
  stopped: (row) => !["allow", "defer", "lost", "gap", "undo"].includes(row.verdict),
  changed: (row) => Boolean(row.changed),
};
const isRoutine = (row) => ["allow", "defer"].includes(row.verdict) && !row.lost && !row.changed;

// Strings among the children become text nodes, so recorded text is never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  for (const child of children) element.append(child);
  return element;
}

function sized(element, property, value) {
  element.style[property] = value;
  return element;
}

function drawFigures() {
  const { calls, milliseconds } = totals;
  const stopped = (calls.ask ?? 0) + (calls.deny ?? 0);
  const savable = totals.prompts_savable ? `; auto_approve would save ${totals.prompts_savable} more` : "";
  const figures = [
    [sum(calls), `calls judged${totals.in_shadow ? `, ${totals.in_shadow} in shadow mode` : ""}`],
    [stopped, `stopped (${((100 * stopped) / (sum(calls) || 1)).toFixed(1)}%)`],
    [totals.checkpoints.loss ?? 0, `lost work; ${counted(totals.checkpoints.undo ?? 0, "undo")}`],
    [totals.prompts_saved, `prompts saved, at most${savable}`],
    [sum(totals.results), "results redacted or flagged"],
    [`${milliseconds.median} ms`, `median; 99% within ${milliseconds.p99} ms`],
    [`$${totals.cost.toFixed(4)}`, `for ${counted(totals.model_calls, "model decision")}`],
  ];
  for (const [value, label] of figures) {
    byId("figures").append(make("div", "", make("b", "", value.toLocaleString()), make("span", "quiet", label)));
  }
}

function drawDays() {
  const days = Object.entries(totals.days).sort();
  const tallest = Math.max(1, ...days.map(([, counts]) => sum(counts)));
  const labelEvery = Math.ceil(days.length / 7);
  byId("period").textContent = days.length ? `${days[0][0]} to ${days.at(-1)[0]}` : "Nothing is recorded yet.";
  days.forEach(([day, counts], index) => {
    const parts = VERDICTS.map((v) => sized(make("div", v), "height", `${(89 * (counts[v] ?? 0)) / tallest}%`));
    const column = make("div", "day", make("span", "", index % labelEvery ? "" : day.slice(5)), ...parts);
    column.title = `${day}: ${VERDICTS.map((v) => `${counts[v] ?? 0} ${v}`).join(", ")}`;
    byId("days").append(column);
  });
  for (const v of VERDICTS) byId("legend").append(make("span", v, `${v} ${totals.calls[v] ?? 0}`));
}

function drawRules() {
  if (!totals.rules.length) byId("rules").append(make("span", "quiet", "No rule has stopped a call."));
  for (const { rule, stops, approved } of totals.rules) {
    const bar = sized(make("div", "bar ask"), "width", `${(100 * stops) / totals.rules[0].stops}%`);
    const count = make("span", "quiet", `${stops}${approved ? ` (${approved} approved)` : ""}`);
    byId("rules").append(make("span", "", rule), make("div", "", bar), count);
  }
}

function drawCall(row) {
  const time = new Date(row.at * 1000).toLocaleTimeString([], { hour12: false });
  const about = [row.remarks, row.reason].filter(Boolean).map((text) => make("div", "quiet", text));
  if (row.lost) about.push(make("div", "lost loss", row.lost));
  if (row.changed) about.push(make("div", "quiet", row.changed), make("code", "quiet", row.files.join("\n")));
  const body = make("div", "", make("code", "", row.subject), ...about);
  return make("div", "call", make("span", "quiet", `${time} #${row.id}`), make("b", row.verdict, row.verdict), body);
}

// What was lost comes first, then what was stopped or changed. The rest is folded away.
function fillSession(session, calls) {
  const routine = calls.filter(isRoutine);
  const rest = calls.filter((call) => !isRoutine(call) && !SHOWS.lost(call));
  for (const call of [...calls.filter(SHOWS.lost), ...rest]) session.append(drawCall(call));
  if (!routine.length) return;
  const title = `${counted(routine.length, "other call")}, with nothing stopped and no change recorded`;
  const folded = make("details", "routine", make("summary", "quiet", title));
  const fill = () => folded.children.length === 1 && routine.forEach((call) => folded.append(drawCall(call)));
  folded.addEventListener("toggle", fill);
  // Someone who searches or filters is looking for just these.
  folded.open = Boolean(byId("search").value || byId("verdict").value);
  if (folded.open) fill();
  session.append(folded);
}

function drawSession(calls, open) {
  const [first] = calls;
  const strip = make("div", "strip");
  for (const call of calls) strip.append(sized(make("span", call.lost ? "lost" : call.verdict), "flex", 1));
  const started = new Date(first.at * 1000).toLocaleString();
  const about = ` ${started} · ${counted(calls.length, "decision")} · session ${first.session.slice(0, 8) || "-"}`;
  const title = make("b", "", `${first.host} ${first.project}`);
  const labels = { lost: "lost work", stopped: "stopped or flagged", changed: "changed files" };
  const counts = Object.entries(SHOWS).map(([name, shows]) => [name, calls.filter(shows).length]);
  const badges = counts.filter(([, n]) => n).map(([name, n]) => make("span", `badge ${name}`, `${n} ${labels[name]}`));
  const session = make("details", "", make("summary", "", title, ...badges, make("span", "quiet", about), strip));
  const fill = () => session.children.length === 1 && fillSession(session, calls);
  session.addEventListener("toggle", fill);
  session.open = open;
  if (open) fill();
  return session;
}

function drawTimeline() {
  const [search, host, verdict] = ["search", "host", "verdict"].map((id) => byId(id).value);
  const shown = rows.filter(
    (row) =>
      (!host || row.host === host) &&
      (SHOWS[verdict]?.(row) ?? (!verdict || row.verdict === verdict)) &&
      `${row.subject} ${row.remarks} ${row.project} ${row.session} ${row.files ?? ""}`.toLowerCase().includes(search.toLowerCase()),
  );
  const sessions = new Map();
  for (const row of shown) {
    const key = JSON.stringify([row.host, row.session]);
    sessions.get(key)?.push(row) ?? sessions.set(key, [row]);
  }
  const cut = rows.length < sum(totals.calls) + sum(totals.results) ? `, among the last ${rows.length}` : "";
  byId("count").textContent = `${counted(shown.length, "decision")} in ${counted(sessions.size, "session")}${cut}`;
  const drawn = [...sessions.values()].reverse().map((calls, index) => drawSession(calls, !index || shown.length <= 100));
  byId("sessions").replaceChildren(...drawn);
}

drawFigures();
drawDays();
drawRules();
for (const id of ["host", "verdict"]) {
  const values = new Set(rows.map((row) => row[id]).filter((value) => value !== "lost"));
  for (const value of values) byId(id).append(new Option(value, value));
}
for (const id of ["search", "host", "verdict"]) byId(id).addEventListener("input", drawTimeline);
drawTimeline();
