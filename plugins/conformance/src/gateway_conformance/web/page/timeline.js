// Each request as a bar from its start to its response, the higher the longer it took. Unanswered ones run along the top.
// Of the bars that begin in one cell of a few pixels only one is drawn, so the cost of painting does not grow.
"use strict";

const PLOT = { left: 78, right: 6, top: 9, bottom: 20, cell: 3 };
const LEVELS = [[0.001, "1 ms"], [0.03, "30 ms"], [1, "1 s"]];
const [QUICKEST, SLOWEST] = [Math.log(0.0001), Math.log(10)];
/** Laying out goes through all rows, so after it the timeline rests this many times as long. */
const REST = 30;
const TONES = { answered: "--accent", slow: "--warning", failed: "--failed", unanswered: "--error" };

class Timeline {
  #canvas = byId("timeline");
  #bars = [];
  #drawn = [];
  #colours = null;
  #isResting = false;

  constructor(choose, changed) {
    this.changed = changed;
    this.#canvas.onmousemove = (event) => {
      const row = this.#nearest(event);
      this.#canvas.style.cursor = row ? "pointer" : "";
      byId("pointed").textContent = row ? `${nameOf(row)} · ${outcomeOf(row)[1]} · line ${row.line}` : "";
    };
    this.#canvas.onmouseleave = () => (byId("pointed").textContent = "");
    this.#canvas.onclick = (event) => this.#nearest(event) && choose(this.#nearest(event));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => {
      [this.#colours, this.#drawn] = [null, []];
      changed();
    };
  }

  #nearest({ offsetX, offsetY }) {
    let [best, least] = [null, 10];
    for (const { row, x, y, width } of this.#bars) {
      const distance = Math.hypot(Math.max(x - offsetX, offsetX - x - width, 0), y - offsetY);
      if (distance <= least) [best, least] = [row, distance];
    }
    return best;
  }

  /** A canvas cannot read `light-dark()`, but an element can. */
  #colour(variable) {
    this.#colours ??= new Map();
    if (!this.#colours.has(variable)) {
      this.#canvas.style.color = `var(${variable})`;
      this.#colours.set(variable, getComputedStyle(this.#canvas).color);
    }
    return this.#colours.get(variable);
  }

  draw(rows, selected) {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const inputs = [rows, width, devicePixelRatio];
    if (inputs.some((input, at) => input !== this.#drawn[at]) && !this.#isResting) {
      const began = performance.now();
      [this.#drawn, this.#isResting] = [inputs, true];
      this.#layOut(rows, width, height);
      this.#paint(width, height);
      const wake = () => {
        this.#isResting = false;
        this.changed();
      };
      setTimeout(wake, Math.min(1000, (performance.now() - began) * REST));
    }
    byId("needle").hidden = !(selected && selected.time >= this.from && selected.time <= this.to);
    if (selected) byId("needle").style.translate = `${Math.round(this.x(selected.time))}px`;
  }

  #paint(width, height) {
    const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (size.width !== this.#canvas.width || size.height !== this.#canvas.height) Object.assign(this.#canvas, size);
    const pen = this.#canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.#axes(pen, width, height);
    for (const [tone, variable] of Object.entries(TONES)) {
      pen.fillStyle = this.#colour(variable);
      for (const { x, y, width } of this.#bars.filter((bar) => bar.tone === tone)) {
        if (tone === "unanswered") pen.fillRect(x, y - 5, 2, 11); // They share one line, so each start is marked.
        pen.fillRect(x, y - 1, width, 3);
      }
    }
  }

  #layOut(rows, width, height) {
    let [from, to] = [Infinity, -Infinity];
    for (const row of rows) {
      from = Math.min(from, row.time);
      to = Math.max(to, row.time + (row.took ?? 0));
    }
    [this.from, this.to] = rows.length ? [from, Math.max(to, from + 0.01)] : [0, 1];
    const [floor, ceiling] = [height - PLOT.bottom - 2, PLOT.top + 12];
    this.x = (time) => PLOT.left + ((time - this.from) / (this.to - this.from)) * (width - PLOT.left - PLOT.right);
    this.y = (took) =>
      floor - Math.max(0, Math.min(1, (Math.log(took) - QUICKEST) / (SLOWEST - QUICKEST))) * (floor - ceiling);

    const cells = new Map();
    const taken = new Uint8Array((Math.floor(width / PLOT.cell) + 1) * 256);
    const counts = { answered: 0, slow: 0, failed: 0, unanswered: 0 };
    for (const row of rows) {
      if (row.kind !== "request" || row.outcome === "unknown") continue;
      const tone = row.outcome === "answered" && isSlow(row) ? "slow" : row.outcome;
      const x = this.x(row.time);
      const y = tone === "unanswered" ? PLOT.top : this.y(row.took);
      const cell = Math.floor(x / PLOT.cell) * 256 + Math.floor(y / PLOT.cell);
      counts[tone]++;
      if (taken[cell] && tone === "answered") continue;
      taken[cell] = 1;
      const end = this.x(tone === "unanswered" ? Math.min(this.to, row.endedAt ?? this.to) : row.time + row.took);
      cells.set(cell, { row, tone, x, y, width: Math.max(PLOT.cell, end - x) });
    }
    this.#bars = [...cells.values()];
    const keys = Object.entries(TONES).map(([tone, variable]) => {
      const key = element("span", `${grouped(counts[tone])} ${tone === "answered" ? "quick" : tone}`);
      key.style.color = `var(${variable})`;
      return key;
    });
    byId("legend").replaceChildren(...keys);
  }

  #axes(pen, width, height) {
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const mark = (label, x, y, ...line) => {
      pen.fillStyle = this.#colour("--rule");
      pen.fillRect(...line);
      pen.fillStyle = this.#colour("--faint");
      pen.fillText(label, x, y);
    };
    pen.textAlign = "right";
    for (const [y, label] of [[PLOT.top, "unanswered"], ...LEVELS.map(([took, label]) => [this.y(took), label])]) {
      mark(label, PLOT.left - 8, y, PLOT.left, Math.round(y), width - PLOT.left, 1);
    }
    const least = (this.to - this.from) / Math.max(1, width / 110);
    const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(least))).find((each) => each >= least);
    pen.textAlign = "center";
    for (let tick = 0, first = Math.ceil(this.from / step); tick < width / 50; tick++) {
      const time = (first + tick) * step;
      const x = Math.round(this.x(time));
      if (x > width - 20) break;
      const label = this.to < 100 || step < 1 ? `${Number(time.toFixed(4))} s` : clock(time).replace(/\.000$/, " s");
      mark(label, x, height - 9, x, PLOT.top, 1, height - PLOT.bottom - PLOT.top + 2);
    }
  }
}
