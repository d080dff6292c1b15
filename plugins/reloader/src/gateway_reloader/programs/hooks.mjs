// Module hooks: report each file before its code runs, and take a project's `.js` for an ES module if it is one.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const MODULE_SYNTAX = /^\uFEFF?\s*(export\s*(default|const|let|var|function|class|async|[{*])|import\s*[\w{*"'])/m;

export function read(path, report) {
  const source = readFileSync(path);
  report({ path, digest: createHash("sha1").update(source).digest("hex") });
  return source;
}

// A file that is asked for in vain is reported too, since code that caught the error is outdated once it arrives.
export function resolver(report) {
  return (specifier, context, nextResolve) => {
    const importer = context.parentURL ?? "";
    if (/^\.{0,2}\//.test(specifier) && importer.startsWith("file:") && !importer.includes("/node_modules/")) {
      const path = fileURLToPath(new URL(specifier, importer));
      if (!existsSync(path)) report({ path, digest: null });
    }
    return nextResolve(specifier, context);
  };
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

// Before Node 22.15, hooks run in a thread of their own, which imports this file for these exports.
let port;
export const initialize = (data) => void (port = data.port);
export const resolve = resolver((file) => port.postMessage(file));
export const load = loader((file) => port.postMessage(file));
