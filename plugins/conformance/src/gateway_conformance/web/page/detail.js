// The pane beside the list: one row's messages with their findings; or, while none is chosen, all findings by rule.
"use strict";

const PARTS = { request: "Request", notification: "Notification", response: "Response", event: "Event", other: "Frame" };

class Detail {
  rules = {};
  #pane = byId("detail");
  #drawn = [];
  /** The row that the user has sent, and whose response is therefore brought into sight. */
  awaited = null;

  constructor(traffic, choose, search) {
    Object.assign(this, { traffic, choose, search });
  }

  draw(row, connection) {
    const { error, warning } = this.traffic.totalsOf(connection);
    const inputs = row ? [row, row.outcome, row.isOver] : [null, connection, error + warning];
    if (inputs.every((input, at) => input === this.#drawn[at])) return;
    const isSame = row === this.#drawn[0];
    this.#drawn = inputs;
    if (!row) return this.#pane.replaceChildren(this.#overview(connection));
    // What the user has unfolded of a request stays so when its response comes.
    const first = (isSame && this.#pane.querySelector("article")) || this.#part(row.entries[0], PARTS[row.kind]);
    const response = row.entries[1] && this.#part(row.entries[1], "Response");
    const { name } = this.traffic.connections.get(row.connection);
    const facts = [name, row.id && `id ${clipped(row.id, 80)}`, this.#outcome(row)].filter(Boolean);
    const heading = element("div.title", element("h2.code", nameOf(row)), element("p.faint", facts.join(" · ")));
    this.#pane.replaceChildren(element("div", heading, first, response));
    if (!isSame) this.#pane.scrollTop = 0;
    const isAwaited = response && row === this.awaited;
    if (isAwaited) response.scrollIntoView({ block: "start" });
    if (!isSame || isAwaited) this.#pane.querySelector(".finding")?.scrollIntoView({ block: "nearest" });
  }

  #outcome(row) {
    if (row.outcome === "unanswered") return row.isOver ? "never answered" : "no response yet";
    if (row.outcome === "unknown") return "its response may be among the messages that were missed";
    return row.outcome && `${row.outcome} after ${duration(row.took)}`;
  }

  #part(entry, name) {
    const card = (finding) => this.#card(finding, entry.connection);
    const line = parsed(readable(entry.text) ? entry.text : JSON.stringify(entry.text));
    let [root, frame] = [entry.side ? line.children.find((node) => node.key === "message") : line, null];
    if (entry.frame !== undefined) {
      const visible = entry.frame.replace(/\r|\n/g, (end) => (end === "\r" ? "\\r" : "\\n\n"));
      frame = longText(visible, "pre.frame");
      root = readable(bodyOf(entry.frame)) === undefined ? null : parsed(bodyOf(entry.frame));
    }
    const heading = element(
      "h3",
      element("span", name),
      entry.side && element(`span.${entry.side}`, `from the ${entry.side}`),
      element("span.faint.spring", `line ${entry.line}`),
      navigator.clipboard && button("button.link", "Copy", () => navigator.clipboard.writeText(textOf(entry))),
    );
    return element("article", heading, frame, root ? tree(root, entry.findings, card) : entry.findings.map(card));
  }

  #heading(finding, ...more) {
    const { severity, rule, side } = finding;
    return element("div", element("span.badge", severity), element("b.code", rule), ` by the ${side}`, more);
  }

  /** A finding's words, in which the other line that it names leads there. */
  #message({ message, related }, connection) {
    const [words, named] = [clipped(message, 2000), `line ${related}`];
    const [at, row] = [words.lastIndexOf(named), related && this.traffic.rowAt(connection, related)];
    if (!row || at < 0) return words;
    return [words.slice(0, at), button("button.link", named, () => this.choose(row)), words.slice(at + named.length)];
  }

  #card(finding, connection) {
    const { summary, explanation, spec } = this.rules[finding.rule];
    const link = Object.assign(element("a", "Specification"), { href: spec, target: "_blank", rel: "noreferrer" });
    return element(
      `div.finding.${finding.severity}`,
      this.#heading(finding),
      element("p", this.#message(finding, connection)),
      element("p.faint", quoted(`${summary} ${explanation} `), link),
    );
  }

  #overview(connection) {
    const groups = new Map();
    for (const row of this.traffic.rows) {
      if (connection && row.connection !== connection) continue;
      for (const finding of row.findings) {
        const key = `${finding.severity} ${finding.rule} ${finding.side}`;
        if (!groups.has(key)) groups.set(key, { finding, row, count: 0 });
        groups.get(key).count++;
      }
    }
    const cards = [...groups.keys()].sort().map((key) => {
      const { finding, row, count } = groups.get(key);
      const where = !connection && row.connection && this.traffic.connections.size > 1 ? ` of ${row.connection}` : "";
      const first = button("button.link", `${nameOf(row)}, line ${finding.line}${where}`, () => this.choose(row));
      const all = count > 1 && button("button.link", `list all ${grouped(count)}`, () => this.search(finding, row));
      return element(
        `div.finding.${finding.severity}`,
        this.#heading(finding),
        element("p", quoted(this.rules[finding.rule].summary)),
        element("p.faint", first, all && " · ", all),
      );
    });
    const advice = `${cards.length ? "" : "There are none. "}Choose a message to see all of it.`;
    return element("div.overview", element("h2", "Findings"), element("p.faint", advice), cards);
  }
}

/** A rule's words, in which `code` stands between backticks. */
const quoted = (words) => words.split("`").map((part, at) => (at % 2 ? element("span.code", part) : part));
