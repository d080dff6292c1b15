// JSON as a tree that unfolds, with each finding at its field. Only what is unfolded is in the document.
"use strict";

const UNFOLDED_LINES = 120;
const CHILDREN_AT_ONCE = 100;
const CHARACTERS_AT_ONCE = 50_000;

/** Nodes for valid JSON. Unlike `JSON.parse` it keeps the order of keys, repeated keys and the digits of numbers. */
function parsed(text) {
  const top = { source: "[", children: [] };
  const stack = [top];
  const tokens = /["{}[\]]|[^\s"{}[\],:]+/g;
  let key;
  for (let token; (token = tokens.exec(text)); ) {
    let source = token[0];
    if (source === '"') {
      let end = token.index + 1;
      while (text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      source = text.slice(token.index, (tokens.lastIndex = end + 1));
    }
    const parent = stack.at(-1);
    if (source === "}" || source === "]") stack.pop();
    else if (parent.source === "{" && key === undefined) key = JSON.parse(source);
    else {
      const node = { key: key ?? parent.children.length, source, children: "{[".includes(source) ? [] : null };
      parent.children.push(node);
      if (node.children) stack.push(node);
      key = undefined;
    }
  }
  return top.children[0];
}

/** `card` makes the element of a finding. One about a field that is missing stands where the field would be. */
function tree(root, findings, card) {
  const general = [];
  for (const finding of findings) {
    let node = root;
    for (const key of finding.path) {
      if (!node.children) break;
      node.leadsOn = true;
      const child = node.children.findLast((each) => each.key === key);
      node = child ?? node.children[node.children.push({ key, source: "", children: null }) - 1];
    }
    (node === root ? general : (node.findings ??= [])).push(finding);
  }
  const budget = { lines: UNFOLDED_LINES, card };
  return element("div.tree", general.map(card), root.children ? branches(root, budget) : branch(root, budget));
}

function branches(parent, budget, from = 0, to = parent.children.length) {
  const made = [];
  let skipped = null;
  const skip = (end) => {
    const start = skipped;
    const more = button("button.link.leaf", `… ${grouped(end - start)} more`, () => {
      const shown = branches(parent, { ...budget, lines: UNFOLDED_LINES }, start, end);
      more.replaceWith(...shown);
      Object.assign(shown[0], { tabIndex: -1 }).focus({ preventScroll: true });
    });
    made.push(more);
    skipped = null;
  };
  budget.lines -= Math.min(to - from, CHILDREN_AT_ONCE);
  for (let at = from; at < to; at++) {
    const node = parent.children[at];
    if (at < from + CHILDREN_AT_ONCE || node.leadsOn || node.findings) {
      if (skipped !== null) skip(at);
      made.push(branch(node, budget));
    } else skipped ??= at;
  }
  if (skipped !== null) skip(to);
  return made;
}

function branch(node, budget) {
  const { source, children, findings = [] } = node;
  const worst = findings.some((finding) => finding.severity === "error") ? "error" : "warning";
  const marked = findings.length ? `.marked.${worst}` : "";
  const key = element("span.key", `${clipped(String(node.key), 300)}: `);
  const cards = findings.map(budget.card);
  const isText = source[0] === '"' && (source.length > 200 || source.includes("\\n"));
  if (!children?.length && !isText) {
    const value = children ? (source === "{" ? "{}" : "[]") : clipped(source, 1000);
    const shown = value ? element(source[0] === '"' ? "bdi.string" : "span.atom", value) : element("em", "missing");
    return element("div", element(`div.leaf${marked}`, key, shown), cards);
  }
  const size = children && (source === "{" ? `{${grouped(children.length)}}` : `[${grouped(children.length)}]`);
  const hint = isText ? element("bdi.string", clipped(source, 60)) : element("span.faint", size);
  const fold = element("details", element(`summary${marked}`, key, hint));
  const fill = (budget) =>
    fold.append(element("div.children", isText ? longText(JSON.parse(source)) : branches(node, budget)));
  const lines = isText ? source.length / 40 : children.length;
  if (node.leadsOn || lines <= Math.min(budget.lines, 30)) {
    if (isText) budget.lines -= lines;
    fill(budget);
    fold.open = true;
  } else {
    fold.addEventListener("toggle", () => fill({ ...budget, lines: UNFOLDED_LINES }), { once: true });
  }
  return element("div", fold, cards);
}

function longText(text, what = "pre") {
  const shown = element(what, text.slice(0, CHARACTERS_AT_ONCE));
  if (text.length <= CHARACTERS_AT_ONCE) return shown;
  const rest = text.slice(CHARACTERS_AT_ONCE);
  const more = button("button.link", `… ${counted(rest.length, "more character")}`, () => {
    more.replaceWith(longText(rest, what));
  });
  return element("div", shown, more);
}
