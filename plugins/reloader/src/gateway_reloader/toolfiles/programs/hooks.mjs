// Module hooks: report each file before its code runs, and take a project's `.js` for an ES module if it is one.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import Module from "node:module";
import { dirname, resolve as resolvePath } from "node:path";
import { fileURLToPath } from "node:url";
import { compileFunction } from "node:vm";

// What `require` adds to a path, in the order in which it tries them.
const ENDINGS = ["", ".js", ".json", ".node", "/package.json", "/index.js", "/index.json", "/index.node"];

export const isInstalled = (path) => path.includes("/node_modules/");
const isFile = (path) => existsSync(path) && statSync(path).isFile();

export function read(path, report) {
  const source = readFileSync(path);
  report({ path, digest: createHash("sha1").update(source).digest("hex") });
  return source;
}

function candidates(specifier, importer) {
  if (/^(\/|\.\.?(\/|$))/.test(specifier)) {
    return ENDINGS.map((ending) => resolvePath(dirname(importer), specifier) + ending);
  }
  const name = /^(@[\w.-]+\/)?[\w.-]+(?=\/|$)/.exec(specifier)?.[0];
  if (!name || Module.isBuiltin(specifier)) return [];
  return Module._nodeModulePaths(dirname(importer)).map((folder) => `${folder}/${name}/package.json`);
}

// The files that an import seeks in vain. Once one arrives, code that caught the error or found another is outdated.
export function reportAbsent(specifier, importer, report) {
  if (isInstalled(importer)) return;
  for (const path of candidates(specifier, importer)) {
    if (isFile(path)) return;
    report({ path, digest: null });
  }
}

export function resolver(report) {
  return (specifier, context, nextResolve) => {
    if (context.parentURL?.startsWith("file:")) {
      const isUrl = ![...context.conditions].includes("require") && /^(\.{0,2}\/|file:)/.test(specifier);
      const wanted = isUrl ? fileURLToPath(new URL(specifier, context.parentURL)) : specifier;
      reportAbsent(wanted, fileURLToPath(context.parentURL), report);
    }
    return nextResolve(specifier, context);
  };
}

// As Node decides where no package.json does: by whether it parses as CommonJS.
function isEsModule(text) {
  if (!/\b(import|export)\b/.test(text)) return false;
  try {
    compileFunction(text);
    return false;
  } catch {
    return true;
  }
}

export function loader(report) {
  return (url, context, nextLoad) => {
    if (!url.startsWith("file:")) return nextLoad(url, context);
    const path = fileURLToPath(url);
    const source = read(path, report);
    // Tool files are ES modules whatever the project's package.json says, and in any letter case.
    if (/\.mjs$/i.test(path) || (/\.js$/i.test(path) && !isInstalled(path) && isEsModule(source.toString()))) {
      return { format: "module", source, shortCircuit: true };
    }
    return nextLoad(url, context);
  };
}

// Before Node 22.15, hooks run in a thread of their own, which imports this file for these exports.
let port;
export const initialize = (data) => void (port = data.port);
export const resolve = resolver((file) => port.postMessage(file));
export const load = loader((file) => port.postMessage(file));
