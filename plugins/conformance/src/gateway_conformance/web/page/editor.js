// The open documents, in a text area. One change is on its way at a time; what is typed meanwhile makes the next.
"use strict";

class Editor {
  #area = byId("text");
  #choice = byId("document");
  #documents = [];
  /** The document as the server has it, with LF as the text area has. */
  #base = null;
  #sending = null;

  constructor(ask, moved) {
    Object.assign(this, { ask, moved });
    this.#area.oninput = () => this.flush();
    // A change on its way would take the next document's text for more typing, so that is loaded only after it.
    this.#choice.onchange = () => this.flush();
    document.addEventListener("selectionchange", () => document.activeElement === this.#area && this.#showCursor());
    byId("close").onclick = async () => {
      await this.flush();
      ask(this.#area, { type: "close", uri: this.uri });
    };
    byId("opener").onsubmit = async (event) => {
      event.preventDefault();
      const [path, language] = [byId("path").value.trim(), byId("language").value.trim()];
      const reply = await ask(this.#area, { type: "open", path, language });
      if (!reply) return;
      this.#choice.value = reply.result;
      byId("path").value = "";
      await this.flush();
      this.#area.focus();
    };
    byId("path").onfocus = async () => {
      byId("path").onfocus = null;
      const reply = await ask(null, { type: "files" });
      byId("files").replaceChildren(...(reply?.result ?? []).map((name) => new Option(name)));
    };
  }

  get uri() {
    return this.#base?.uri ?? "";
  }

  get selection() {
    const { value, selectionStart, selectionEnd } = this.#area;
    return { start: pointAt(value, selectionStart), end: pointAt(value, selectionEnd) };
  }

  show(documents) {
    const uris = (list) => list.map((each) => each.uri).join("\n");
    if (uris(documents) !== uris(this.#documents)) {
      const option = ({ uri }) => Object.assign(new Option(fileName(uri), uri, false, uri === this.uri), { title: uri });
      this.#choice.replaceChildren(...documents.map(option));
    }
    this.#documents = documents;
    byId("editing").hidden = !documents.length;
    if (!this.#sending) this.#load();
  }

  #load() {
    const chosen = this.#documents.find((each) => each.uri === this.#choice.value);
    const text = chosen?.text.replace(/\r\n?/g, "\n") ?? "";
    this.#base = chosen ? { ...chosen, text } : null;
    if (this.#area.value !== text) {
      this.#area.value = text;
      this.#area.setSelectionRange(0, 0);
    }
    this.#showCursor();
  }

  #showCursor() {
    const { line, character } = this.selection.start;
    byId("cursor").textContent = this.#base ? `version ${this.#base.version} · at ${line}:${character}` : "";
    this.moved();
  }

  /** Resolves when the server has been sent all that was typed, and the chosen document is shown. */
  flush() {
    this.#sending ??= this.#send().finally(() => {
      this.#sending = null;
      this.#load();
    });
    return this.#sending;
  }

  async #send() {
    while (this.#base && this.#base.text !== this.#area.value) {
      const { uri, version, text: before } = this.#base;
      const text = this.#area.value;
      if (!(await this.ask(this.#area, { type: "change", uri, version, ...difference(before, text) }))) return;
      this.#base = { uri, version: version + 1, text };
    }
  }
}

function pointAt(text, offset) {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length - 1, character: lines.at(-1).length };
}

/** The one change that turns a text into another. It never begins or ends inside a surrogate pair. */
function difference(before, after) {
  const isTrail = (at) => (before.charCodeAt(at) & 0xfc00) === 0xdc00;
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  if (head && isTrail(head)) head--;
  while (tail < most - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  if (tail && isTrail(before.length - tail)) tail--;
  const span = { start: pointAt(before, head), end: pointAt(before, before.length - tail) };
  return { span, text: after.slice(head, after.length - tail) };
}
