// A server on the official TypeScript SDK. Tests copy it, and edit `greeting.mjs` beside it.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { WORD } from "./greeting.mjs";

const server = new McpServer({ name: "sample", version: "1" });
const text = (text) => ({ content: [{ type: "text", text }] });

server.registerTool("greet", { inputSchema: { name: z.string() } }, ({ name }) => text(`${WORD} ${name}`));
server.registerTool("ask", {}, async () => {
  const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
  return text(`${WORD} ${(await server.server.elicitInput({ message: "Who?", requestedSchema })).content.name}`);
});
server.registerTool("grow", {}, () => {
  server.registerTool("grown", {}, () => text("new"));
  return text("done");
});
await server.connect(new StdioServerTransport());
