// Module hooks: report each file before its code runs, and take a project's `.js` for an ES module if it is one.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const MODULE_SYNTAX = /^\uFEFF?\s*(export\s*(default|const|let|var|function|class|async|[{*])|import\s*[\w{*"'])/m;

export function read(path, report) {
  const source = readFileSync(path);
  report({ path, digest: createHash("sha1").update(source).digest("hex") });
  return source;
}

export function loader(report) {
  return (url, context, nextLoad) => {
    if (!url.startsWith("file:")) return nextLoad(url, context);
    const path = fileURLToPath(url);
    const source = read(path, report);
    // Tool files are ES modules whatever the project's package.json says.
    if (path.endsWith(".js") && !path.includes("/node_modules/")) {
      const text = source.toString();
      if (MODULE_SYNTAX.test(text) && !/\bmodule\.exports\b/.test(text)) {
        return { format: "module", source, shortCircuit: true };
      }
    }
    return nextLoad(url, context);
  };
}

// Before Node 22.15, hooks run in a thread of their own, which imports this file for these two exports.
let port;
export const initialize = (data) => void (port = data.port);
export const load = loader((file) => port.postMessage(file));
