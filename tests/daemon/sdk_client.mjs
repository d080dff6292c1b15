// Usage: node sdk_client.mjs SDK_FOLDER URL. Prints what the TypeScript SDK's client got.
const [sdk, address] = process.argv.slice(2);
const load = (name) => import(`${sdk}/dist/esm/${name}.js`);
const { Client } = await load("client/index");
const { ElicitRequestSchema } = await load("types");
const transport = address.startsWith("ws")
  ? new (await load("client/websocket")).WebSocketClientTransport(new URL(address))
  : new (await load("client/streamableHttp")).StreamableHTTPClientTransport(new URL(address));

const client = new Client({ name: "sdk", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "decline" }));
await client.connect(transport);
const call = async (name, values) => (await client.callTool({ name, arguments: values })).content[0].text;
const listed = (await client.listTools()).tools.some((tool) => tool.name === "echo");
const large = (await call("large", { megabytes: 3 })).length;
console.log(JSON.stringify([listed, await call("echo", { text: "é😀" }), await call("confirm", { what: "?" }), large]));
await client.close();
