// Which rows are shown. A new filter goes through them a slice at a time, so that typing never waits for it.
"use strict";

const SLICE_MS = 8;

class Filters {
  shown = [];
  #accepts = () => true;
  #unjudged = [];
  #isStale = false;

  constructor(form, traffic, changed) {
    Object.assign(this, { form, traffic });
    const restart = () => {
      this.#accepts = predicate(Object.fromEntries(new FormData(form)), traffic.methods);
      this.#unjudged = traffic.rows.slice();
      this.#isStale = true;
      changed();
    };
    form.oninput = restart;
    form.onsubmit = (event) => event.preventDefault();
    form.onreset = (event) => {
      event.preventDefault();
      for (const field of form.querySelectorAll("[name]")) field.value = "";
      restart();
    };
  }

  get isBusy() {
    return this.#unjudged.length > 0;
  }

  judge(row) {
    row.matches = this.#accepts(row);
    this.#isStale = true;
  }

  /** Does one frame's share of the work. */
  advance() {
    const until = performance.now() + SLICE_MS;
    while (this.isBusy && performance.now() < until) {
      for (const row of this.#unjudged.splice(-200)) this.judge(row);
    }
    if (this.#isStale && !this.isBusy) {
      this.shown = this.traffic.rows.filter((row) => row.matches);
      this.#isStale = false;
    }
    this.#offer(this.form.elements.connection, this.traffic.connections, 1);
    this.#offer(byId("methods"), this.traffic.methods, 0);
    this.form.elements.connection.hidden = this.traffic.connections.size < 2;
  }

  #offer(list, names, fixed) {
    const offered = list.children.length - fixed;
    if (offered >= Math.min(names.size, 2000)) return;
    for (const name of [...names].slice(offered, 2000)) list.append(new Option(name, name));
  }
}

function predicate({ text, method, connection, side, severity, outcome }, methods) {
  const literally = (...spellings) =>
    new RegExp(spellings.map((each) => each.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "i");
  const tests = [];
  if (connection) tests.push((row) => row.connection === connection);
  if ((method = method.trim())) {
    const part = literally(method);
    tests.push(methods.has(method) ? (row) => row.method === method : (row) => part.test(row.method));
  }
  if (outcome) tests.push(outcome === "slow" ? isSlow : (row) => row.outcome === outcome);
  if (severity) {
    const counts = (finding) => [finding.severity, "any"].includes(severity) && (!side || finding.side === side);
    tests.push((row) => row.findings.some(counts));
  } else if (side) {
    tests.push((row) => row.side === side);
  }
  if (text) {
    const wanted = literally(text, JSON.stringify(text).slice(1, -1));
    const isIn = (row) =>
      row.entries.some((entry) => wanted.test(entry.haystack)) ||
      row.findings.some((finding) => wanted.test(finding.rule) || wanted.test(finding.message));
    tests.push(isIn);
  }
  return (row) => tests.every((test) => test(row));
}
