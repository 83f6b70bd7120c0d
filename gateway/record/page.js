"use strict";
const { totals, rows } = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["allow", "defer", "ask", "deny"];
const byId = (id) => document.getElementById(id);
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);
const counted = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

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
  const body = make("div", "", make("code", "", row.subject), ...about);
  return make("div", "call", make("span", "quiet", `${time} #${row.id}`), make("b", row.verdict, row.verdict), body);
}

function drawSession(calls, open) {
  const [first] = calls;
  const strip = make("div", "strip");
  for (const call of calls) strip.append(sized(make("span", call.verdict), "flex", 1));
  const started = new Date(first.at * 1000).toLocaleString();
  const about = ` ${started} · ${counted(calls.length, "decision")} · session ${first.session.slice(0, 8) || "-"}`;
  const title = make("b", "", `${first.host} ${first.project}`);
  const session = make("details", "", make("summary", "", title, make("span", "quiet", about), strip));
  const fill = () => session.children.length === 1 && calls.forEach((call) => session.append(drawCall(call)));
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
      (verdict === "stopped" ? !["allow", "defer"].includes(row.verdict) : !verdict || row.verdict === verdict) &&
      `${row.subject} ${row.remarks} ${row.project} ${row.session}`.toLowerCase().includes(search.toLowerCase()),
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
  for (const value of new Set(rows.map((row) => row[id]))) byId(id).append(new Option(value, value));
}
for (const id of ["search", "host", "verdict"]) byId(id).addEventListener("input", drawTimeline);
drawTimeline();
