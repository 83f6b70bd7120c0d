// One conversation with the Copilot runtime. Prints the kinds of permission that it asked for.
const [sdk, baseUrl, prompt] = process.argv.slice(2);
const { CopilotClient, approveAll } = await import(sdk);

const asked = [];
const client = new CopilotClient({ useLoggedInUser: false });
await client.start();
try {
  const session = await client.createSession({
    model: "scripted",
    provider: { type: "openai", baseUrl, apiKey: "dummy" },
    workingDirectory: process.cwd(),
    enableFileHooks: true,
    enableConfigDiscovery: true,
    onPermissionRequest: (request, invocation) => {
      asked.push(request.kind);
      return approveAll(request, invocation);
    },
  });
  await session.sendAndWait({ prompt }, 200_000);
  await session.disconnect();
} finally {
  await client.stop();
}
console.log(JSON.stringify(asked));
