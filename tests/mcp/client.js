// Calls Tidemark's tools through the official SDK, and prints what it saw as JSON.
// usage: node client.js URL TOKEN REVISION
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, token, revision] = process.argv.slice(2);
const hasHandshake = revision < "2026";
const client = new Client(
  { name: "tidemark-test", version: "1" },
  { versionNegotiation: { mode: hasHandshake ? "legacy" : { pin: revision } } },
);

/**
 * @param {string} name
 * @param {Record<string, unknown>} [input]
 * @returns {Promise<{failed: boolean, value: unknown}>}
 */
async function call(name, input) {
  const result = await client.callTool({ name, arguments: input });
  const [content] = result.content;
  if (content.type !== "text") throw new Error(`${name} gave ${content.type}, not text`);
  return { failed: result.isError === true, value: JSON.parse(content.text) };
}

const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
if (hasHandshake) await client.ping();
const { tools } = await client.listTools();
const seen = {
  revision: client.getNegotiatedProtocolVersion(),
  server: client.getServerVersion(),
  read_only_tools: tools.filter((tool) => tool.annotations?.readOnlyHint).map((tool) => tool.name),
  jobs: await call("cron_list_jobs"),
  runs: await call("cron_get_job_runs", { name: "nightly", limit: 2 }),
  resources: await call("cron_get_job_resources", { name: "absent" }),
  node: await call("cron_get_node"),
};
await client.close();
console.log(JSON.stringify(seen));
