// Drives the TypeScript SDK's client, version 1 or 2: a step on each line in, its outcome out.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const plan = JSON.parse(process.argv[2]);
const require = createRequire(`${plan.packages}/`);
const load = (path) => require(`@modelcontextprotocol/${path}`);
const isOld = plan.sdk === "ts1";
const { Client } = load(isOld ? "sdk/client/index.js" : "client");
const { StdioClientTransport } = load(isOld ? "sdk/client/stdio.js" : "client/stdio");

const client = new Client(
  { name: "driver", version: "1" },
  {
    capabilities: plan.canAsk ? { elicitation: {} } : {},
    ...(plan.era === "modern" && { versionNegotiation: { mode: "auto" } }),
  },
);
let step, asked;

if (plan.canAsk) {
  const method = isOld ? load("sdk/types.js").ElicitRequestSchema : "elicitation/create";
  client.setRequestHandler(method, async (request) => {
    const { answer, seconds } = step;
    asked.push(request.params.message);
    if (answer === null) await sleep((seconds + 1) * 1000);
    return answer === false ? { action: "decline" } : { action: "accept", content: { approve: true } };
  });
}

async function perform() {
  if (!step.tool) return client.listTools(undefined, { cacheMode: "bypass" });
  const call = { name: step.tool, arguments: step.arguments };
  const options = { signal: AbortSignal.timeout(step.seconds * 1000) };
  if (!step.task) return isOld ? client.callTool(call, undefined, options) : client.callTool(call, options);
  for await (const update of client.experimental.tasks.callToolStream(call, undefined, { task: {} })) {
    if (update.type === "error") throw update.error;
    if (update.type === "result") return update.result;
  }
}

const [command, ...args] = plan.command;
const transport = new StdioClientTransport({ command, args, env: process.env });
let version;
if (isOld) transport.setProtocolVersion = (agreed) => (version = agreed);
await client.connect(transport);
console.log(JSON.stringify({ version: version ?? client.getNegotiatedProtocolVersion() }));

for await (const line of createInterface({ input: process.stdin })) {
  step = JSON.parse(line);
  asked = [];
  const outcome = await perform().then(
    (result) => ({ result }),
    (error) => ({ raised: String(error) }),
  );
  console.log(JSON.stringify({ ...outcome, asked }));
}
await client.close();
