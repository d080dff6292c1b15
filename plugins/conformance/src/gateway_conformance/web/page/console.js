// The controls of `client`. They keep no state of the server's: console.py tells it, and they show it.
"use strict";

const pretty = (value) => JSON.stringify(value, null, 2);

class Console {
  #replies = [];
  #state = { stage: "stopped", lacking: [] };
  #cards = new Map();
  /** The template in the params, until the user edits them; and what it was made for. */
  #template = "";
  #madeFor = "";
  /** Text that is on its way into a form, which must not be sent without it. */
  #filling = null;
  #proposing = null;

  /** `reveal` selects the message on a line of the trace. */
  constructor({ root, servers, methods }, socket, reveal) {
    Object.assign(this, { servers, methods, socket, reveal });
    this.editor = new Editor(this.#ask.bind(this), () => this.#follow());
    byId("console").hidden = false;
    byId("server").append(...Object.keys(servers).map((name) => new Option(name)));
    byId("path").title = `In ${root}`;

    for (const id of ["server", "preset", "encoding"]) byId(id).onchange = () => this.#propose();
    byId("start").onclick = async () => {
      await this.#ask(byId("start"), { type: "start", server: byId("server").value });
      byId("initialize").focus();
    };
    byId("stop").onclick = () => this.#ask(byId("stop"), { type: "stop" });
    byId("automate").onchange = ({ target }) => this.#ask(target, { type: "automate", on: target.checked });
    this.#sends(byId("initializer"), () => ({ type: "initialize", params: byId("hello").value }));

    byId("verb").oninput = () => {
      const isKnown = Object.hasOwn(methods, this.#method);
      if (isKnown) byId("kind").value = methods[this.#method] ? "request" : "notification";
      if (isKnown || byId("params").value === this.#template) this.#fill();
      this.#warn();
    };
    byId("refill").onclick = byId("optional").onchange = () => this.#fill();
    this.#sends(byId("composer"), () => {
      const isRequest = byId("kind").value === "request";
      return { type: "send", method: this.#method, params: byId("params").value, is_request: isRequest };
    });
    byId("console").onkeydown = (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      (event.target.form ?? byId("composer")).requestSubmit();
    };
    this.#propose();
  }

  get #method() {
    return byId("verb").value.trim();
  }

  /** Resolves to the reply; or to null, with the reason in the section of the control `from`. */
  async #ask(from, action) {
    const reply = await new Promise((resolve) => {
      if (this.socket.readyState !== WebSocket.OPEN) return resolve({ error: "the gateway has ended" });
      this.#replies.push(resolve);
      this.socket.send(JSON.stringify(action));
    });
    const problem = from?.closest("section")?.querySelector(".problem");
    if (problem) problem.textContent = reply.error ?? "";
    return "error" in reply ? null : reply;
  }

  take(reply) {
    this.#replies.shift()(reply);
  }

  #sends(form, action) {
    form.onsubmit = async (event) => {
      event.preventDefault();
      await this.editor.flush();
      await this.#filling;
      await this.#proposing;
      const reply = await this.#ask(form, action());
      if (reply) this.reveal(reply.result);
    };
  }

  #propose() {
    const [server, preset, encoding] = ["server", "preset", "encoding"].map((id) => byId(id).value);
    byId("command").textContent = this.servers[server];
    this.#proposing = this.#ask(byId("hello"), { type: "capabilities", server, preset, encoding }).then((reply) => {
      if (reply) byId("hello").value = pretty(reply.result);
    });
  }

  /** A template that has not been edited follows the cursor. */
  #follow() {
    const isUntouched = byId("params").value === this.#template;
    if (this.#method && isUntouched && this.#madeFor !== JSON.stringify(this.#place())) this.#fill();
  }

  #place() {
    return { uri: this.editor.uri, span: this.editor.selection };
  }

  #fill() {
    const [place, before] = [this.#place(), byId("params").value];
    this.#madeFor = JSON.stringify(place);
    const action = { type: "template", method: this.#method, optional: byId("optional").checked, ...place };
    this.#filling = this.#ask(null, action).then((reply) => {
      const hasBeenEdited = ![before, this.#template].includes(byId("params").value);
      if (reply && !hasBeenEdited) byId("params").value = this.#template = reply.result.map(pretty).join("");
    });
  }

  #warn() {
    byId("undeclared").hidden = !this.#state.lacking.includes(this.#method);
  }

  show(state) {
    const hasNewMethods = !byId("verbs").children.length || String(state.lacking) !== String(this.#state.lacking);
    const { stage, ending } = (this.#state = state);
    const isRunning = stage !== "stopped";
    if (isRunning && byId("server").value !== state.server) {
      byId("server").value = state.server;
      this.#propose();
    }
    byId("stage").textContent = stage === "initialized" ? `initialized · ${state.encoding}` : stage;
    byId("server").disabled = byId("start").disabled = isRunning;
    byId("stop").disabled = byId("send").disabled = !isRunning;
    byId("stop").textContent = stage === "stopping" ? "Kill" : "Stop";
    byId("initialize").disabled = stage !== "started";
    byId("open").disabled = stage !== "initialized";
    byId("initializer").hidden = isRunning && stage !== "started";
    byId("automate").checked = state.answersItself;
    Object.assign(byId("ending"), { hidden: !ending, textContent: ending ?? "" });
    if (hasNewMethods) {
      const option = (method) => new Option(state.lacking.includes(method) ? "not declared" : "", method);
      const names = Object.keys(this.methods).sort((a, b) => state.lacking.includes(a) - state.lacking.includes(b));
      byId("verbs").replaceChildren(...names.map(option));
    }
    this.#warn();
    this.#showWaiting(state.waiting);
    this.editor.show(state.documents);
  }

  /** A card stays as it is while its request waits, for the user may be typing in it. */
  #showWaiting(waiting) {
    for (const [line, card] of this.#cards) {
      if (waiting.some(([waits]) => waits === line)) continue;
      const next = card.contains(document.activeElement) && card.nextSibling?.querySelector(".primary");
      card.remove();
      this.#cards.delete(line);
      if (next) next.focus();
    }
    for (const [line, ...call] of waiting) {
      if (!this.#cards.has(line)) this.#cards.set(line, byId("waiting").appendChild(this.#card(line, ...call)));
    }
  }

  #card(line, method, usualKey, usual) {
    const values = { result: null, error: { code: -32803, message: "refused by hand" }, [usualKey]: usual };
    const key = element("select", ["result", "error"].map((name) => new Option(name, name, false, name === usualKey)));
    const value = Object.assign(element("textarea"), { ariaLabel: `Answer to ${method}`, spellcheck: false });
    key.ariaLabel = "Kind of answer";
    key.onchange = () => {
      value.value = pretty(values[key.value]);
      value.rows = Math.min(6, value.value.split("\n").length);
    };
    key.onchange();
    const name = button("button.link.code.spring", clipped(method, 200), () => this.reveal(line));
    const card = element("form", element("div.line", name, key, element("button.primary", "Answer")), value);
    this.#sends(card, () => ({ type: "answer", line, key: key.value, value: value.value }));
    return card;
  }

  end() {
    while (this.#replies.length) this.take({ error: "the gateway has ended" });
    byId("stage").textContent = "the gateway has ended";
    for (const control of byId("console").querySelectorAll("button")) control.disabled = true;
  }
}
