// The trace, as rows: a request with its response, a notification, an event, or a frame that cannot be read.
// A message is kept as the text of its line, and is parsed again only when it is shown.
"use strict";

const SLOW = 0.5;
const ENDINGS = ["server-exit", "client-eof", "signal", "closed"];
const LAPSES = ["gap", "too-large"];

class Traffic {
  entries = [];
  rows = [];
  connections = new Set();
  methods = new Set();
  totals = { error: 0, warning: 0 };
  /** How many entries there have been, and how many of them are not here. */
  end = 0;
  missing = 0;
  most = { entries: Infinity, size: Infinity };
  #size = 0;
  #pending = new Map();

  /** Takes the records of a batch, and calls `changed` with each row that is new or has been answered. */
  take(first, lines, changed) {
    if (first > this.end) {
      this.missing += first - this.end;
      for (const connection of this.#pending.keys()) this.#lose(connection, changed);
    }
    this.end = first;
    for (let at = 0; at + 1 < lines.length; at += 2) {
      const [line, time, findings] = JSON.parse(lines[at]);
      this.#add({ index: this.end++, line, time, findings, text: lines[at + 1] }, changed);
    }
    if (this.entries.length > this.most.entries || this.#size > this.most.size) this.#forget();
  }

  #add(entry, changed) {
    const fields = JSON.parse(entry.text);
    const connection = (entry.connection = fields.connection ?? "");
    entry.side = fields.event === undefined ? fields.from : "";
    entry.frame = entry.side && "raw" in fields ? decoded(fields.raw) : undefined;
    const message = entry.frame === undefined ? fields.message : readable(bodyOf(entry.frame));
    entry.haystack = entry.frame ?? searchable(entry, message);
    entry.opens = message?.method === "initialize";
    this.#count(entry, 1);
    this.entries.push(entry);
    this.connections.add(connection);
    if (!this.#pending.has(connection)) this.#pending.set(connection, new Map());
    const pending = this.#pending.get(connection);

    const kind = entry.side ? kindOf(message) : "event";
    const id = kind === "request" || kind === "response" ? idOf(message) : "";
    const key = `${(entry.side === "client") === (kind === "request")} ${id}`;
    let row = kind === "response" ? pending.get(key)?.shift() : undefined;
    if (row && !pending.get(key).length) pending.delete(key);
    if (row && row.index >= this.entries[0].index) {
      row.entries.push(entry);
      row.took = Math.max(0, entry.time - row.time);
      row.outcome = message.error == null ? "answered" : "failed";
    } else {
      const method = kind === "event" ? fields.event : typeof message?.method === "string" ? message.method : "";
      const gist = clipped(kind === "event" ? gistOfEvent(fields) : gistOf(message?.params), 160);
      const { index, line, time, side } = entry;
      const outcome = kind === "request" ? "unanswered" : "";
      row = { index, line, time, side, connection, kind, method, id, gist, outcome, took: undefined };
      Object.assign(row, { entries: [entry], findings: [], matches: false, isOver: false, endedAt: undefined });
      this.rows.push(row);
      if (method && entry.side) this.methods.add(method);
      if (kind === "request") (pending.get(key) ?? pending.set(key, []).get(key)).push(row);
    }
    row.findings.push(...entry.findings);
    changed(row);
    if (kind === "event" && LAPSES.includes(fields.event)) this.#lose(connection, changed);
    if (kind === "event" && ENDINGS.includes(fields.event)) {
      for (const left of [...pending.values()].flat()) Object.assign(left, { isOver: true, endedAt: entry.time });
      this.#pending.delete(connection);
    }
  }

  /** A response may be among what was missed, so no request from before can be called unanswered. */
  #lose(connection, changed) {
    for (const row of [...this.#pending.get(connection).values()].flat()) {
      row.outcome = "unknown";
      changed(row);
    }
  }

  #count(entry, sign) {
    this.#size += sign * entry.text.length;
    for (const finding of entry.findings) this.totals[finding.severity] += sign;
  }

  #forget() {
    let count = 0;
    const isFull = () => this.entries.length - count > this.most.entries * 0.9 || this.#size > this.most.size * 0.9;
    while (count < this.entries.length - 1 && isFull()) this.#count(this.entries[count++], -1);
    this.missing += count;
    this.entries = this.entries.slice(count);
    this.rows = this.rows.filter((row) => row.entries.at(-1).index >= this.entries[0].index);
  }

  /** The lines of a trace. A `gap` event stands wherever a connection's entries are missing. */
  *lines(connection) {
    yield '{"t":0,"event":"start","version":1}\n';
    let [expected, resumed] = [0, null];
    for (const entry of this.entries) {
      if (entry.index !== expected) resumed = new Set();
      expected = entry.index + 1;
      if (connection && entry.connection !== connection) continue;
      if (resumed && !resumed.has(entry.connection) && !entry.opens) {
        const gap = { t: JSON.parse(entry.text).t, connection: entry.connection || undefined, event: "gap" };
        yield `${JSON.stringify(gap)}\n`;
      }
      resumed?.add(entry.connection);
      yield `${entry.text}\n`;
    }
  }
}

const idOf = ({ id }) => (id !== null && typeof id === "object" ? "…" : JSON.stringify(id));
const isSlow = (row) => row.took >= SLOW;
const decoded = (base64) => new TextDecoder().decode(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)));
const bodyOf = (frame) => frame.replace(/^[^]*?\r?\n\r?\n/, "");

function readable(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function kindOf(message) {
  if (message === null || typeof message !== "object" || Array.isArray(message)) return "other";
  if (typeof message.method === "string") return "id" in message ? "request" : "notification";
  return "id" in message ? "response" : "other";
}

/** A frame, a message or an event as it was written. Our lines have the message last. */
function textOf(entry) {
  return entry.frame ?? (entry.side ? entry.text.slice(entry.text.indexOf('"message":') + 10, -1) : entry.text);
}

/** The message's text, in which a character that its sender escaped can be found as itself. */
function searchable(entry, message) {
  return entry.side && /\\[u/]/.test(entry.text) ? JSON.stringify(message) : textOf(entry);
}

/** What tells one call of a method from the next. */
function gistOf(params) {
  const words = (...values) => values.filter((value) => typeof value === "string" && value).join(" ");
  const uri = params?.textDocument?.uri ?? params?.uri;
  const at = params?.position ?? params?.range?.start;
  const listed = params?.registrations ?? params?.items;
  return words(
    typeof uri === "string" && fileName(uri),
    typeof at?.line === "number" && typeof at.character === "number" && `${at.line}:${at.character}`,
    Array.isArray(params?.diagnostics) && counted(params.diagnostics.length, "diagnostic"),
    Array.isArray(listed) && words(...listed.slice(0, 4).map((item) => item?.method ?? item?.section)),
    typeof params?.id === "number" && `#${params.id}`,
    ...[params?.value?.kind, params?.value?.title, params?.value?.message, params?.message],
    ...[params?.clientInfo?.name, params?.query, params?.command, params?.label, params?.title],
  );
}

function gistOfEvent({ t, event, connection, ...details }) {
  const known = Object.entries(details).filter(([, value]) => value !== null);
  return known.map(([key, value]) => `${key} ${JSON.stringify(value)}`).join(", ");
}

function nameOf(row) {
  return clipped(row.method, 200) || (row.kind === "response" ? "response to no known request" : "not a message");
}
