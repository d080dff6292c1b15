// The TypeScript judge: the compiler over the tsconfig.json of the working folder. compilers.py has the protocol.
// Its argument is the folder of the typescript package.
const path = require("node:path");
const readline = require("node:readline");
const ts = require(process.argv[2]);

const parsed = new Map();

// The project as it is on the disk, but for the texts in `edited`. Only a text that has changed is parsed again.
function compile(edited = new Map()) {
  const settings = ts.readConfigFile("tsconfig.json", ts.sys.readFile).config;
  const { options, fileNames } = ts.parseJsonConfigFileContent(settings, ts.sys, process.cwd(), {}, "tsconfig.json");
  const host = ts.createCompilerHost(options);
  host.getSourceFile = (name, version) => {
    const text = edited.get(name) ?? ts.sys.readFile(name);
    if (text === undefined) return undefined;
    if (parsed.get(name)?.text !== text) {
      parsed.set(name, Object.assign(ts.createSourceFile(name, text, version, true), { version: text }));
    }
    return parsed.get(name);
  };
  const program = ts.createProgram(fileNames, options, host);
  // The settings may name only the files from which all others are imported.
  const isOwn = (file) => !/^\.\.\/|node_modules\//.test(path.relative(".", file.fileName));
  return { program, host, files: program.getSourceFiles().filter(isOwn) };
}

function placeOf(file, offset) {
  const { line, character } = file.getLineAndCharacterOfPosition(offset);
  return [path.relative(".", file.fileName), line + 1, character + 1];
}

// A type and a value may share a name, and so may a static member and another.
function identity(node) {
  const isType = ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node);
  return [node.name.text, isType, ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Static].join();
}

// Each definition in a file, class or interface: its dotted name, and its name's nodes, which overloads have several of.
function* defined(container, prefix = "") {
  const nodes = [...(container.statements ?? container.members ?? [])]
    .flatMap((node) => (ts.isVariableStatement(node) ? [...node.declarationList.declarations] : [node]))
    .filter((node) => node.name && ts.isIdentifier(node.name));
  for (const group of Map.groupBy(nodes, identity).values()) {
    const dotted = prefix + group[0].name.text;
    yield [dotted, group.map((node) => node.name)];
    for (const node of group) yield* defined(node, `${dotted}.`);
  }
}

// The errors that point at the word.
function failing({ program, files }, word) {
  return files
    .filter((file) => word.test(file.text))
    .flatMap((file) => program.getSemanticDiagnostics(file))
    .filter(({ file, start, length }) => length === word.exec(file.text.substr(start, length))?.[0].length)
    .map(({ file, start }) => ({ file, start, key: `${file.fileName}:${start}` }));
}

function isImportOrExport(node, offset) {
  if (offset < node.pos || offset >= node.end) return false;
  return ts.isImportOrExportSpecifier(node) || ts.forEachChild(node, (child) => isImportOrExport(child, offset));
}

// A row for each definition whose names pass a test.
function rows(files, test = () => true) {
  return files.flatMap((file) =>
    [...defined(file)]
      .filter(([, names]) => test(names))
      .map(([dotted, [name]]) => [dotted, ...placeOf(file, name.getStart())]),
  );
}

const isMember = (name) => ts.isClassElement(name.parent) || ts.isTypeElement(name.parent);

let unchanged, builder;

const answers = {
  definitions: () => rows(compile().files),

  // A member can be used through another type, so there its spelling counts. A lone re-export can be withdrawn.
  unused() {
    const { program, files } = compile();
    const [checker, named, spelled] = [program.getTypeChecker(), new Set(), new Set()];
    const visit = (node) => {
      if (ts.isExportDeclaration(node) && node.moduleSpecifier && node.exportClause?.elements?.length === 1) return;
      if (ts.isIdentifier(node)) {
        let symbol = checker.getSymbolAtLocation(node);
        if (symbol?.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
        const names = (symbol?.declarations ?? []).map((each) => each.name);
        if (!names.includes(node)) for (const name of names) named.add(name);
        if (!isMember(node) || node.parent.name !== node) spelled.add(node.text);
      }
      ts.forEachChild(node, visit);
    };
    files.forEach(visit);
    return rows(files, (names) => !names.some((name) => (isMember(name) ? spelled.has(name.text) : named.has(name))));
  },

  // As `tsc --incremental`: only the files that a change can reach are checked again.
  errors() {
    const { program, host } = compile();
    builder = ts.createSemanticDiagnosticsBuilderProgram(program, host, builder);
    const kinds = ["Options", "Syntactic", "Global", "Semantic"];
    return kinds.flatMap((kind) => builder[`get${kind}Diagnostics`]()).map(({ file, start, messageText }) => {
      const where = file ? placeOf(file, start).join(":") : "tsconfig.json";
      return `${where}: ${messageText.messageText ?? messageText}`;
    });
  },

  // A failed import hides the uses behind it. So it gets the new name too, and the compiler is asked again.
  uses({ name, path: where, line, column }) {
    unchanged ??= compile();
    const word = new RegExp(`(?<![\\w$])${name.replaceAll("$", "\\$")}(?![\\w$])`);
    const old = new Set(failing(unchanged, word).map((error) => error.key));
    const home = unchanged.program.getSourceFile(path.resolve(where));
    const offset = home.getPositionOfLineAndCharacter(line - 1, column - 1);
    const [, names] = [...defined(home)].find(([, [first]]) => first.getStart() === offset);
    const [edited, found] = [new Map(), new Map()];
    let pending = names.map((node) => ({ file: home, start: node.getStart() }));
    while (pending.length) {
      for (const { file, start } of pending) {
        const text = edited.get(file.fileName) ?? file.text;
        // Another first letter keeps every offset.
        edited.set(file.fileName, `${text.slice(0, start)}Ω${text.slice(start + 1)}`);
      }
      const errors = failing(compile(edited), word).filter((error) => !old.has(error.key));
      for (const { file, start, key } of errors) found.set(key, placeOf(file, start));
      pending = errors.filter(({ file, start }) => isImportOrExport(file, start));
    }
    return [...found.values()];
  },
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  console.log(JSON.stringify(answers[request.ask](request)));
});
