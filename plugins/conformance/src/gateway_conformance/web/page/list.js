// The list of messages. Only the rows in sight are in the document.
"use strict";

const ROW_HEIGHT = 26;
const SPARE_ROWS = 4;

class List {
  rows = [];
  selected = null;
  /** Whether the list stays at its end as it grows. */
  follows = false;
  canFollow = false;
  showsConnections = false;
  pageSize = 1;
  #view = byId("list");
  #drawn = new Map();
  #top = 0;

  constructor(changed) {
    this.changed = changed;
    this.#view.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = this.#view;
      if (scrollTop !== this.#top) this.follows = this.canFollow && scrollTop + clientHeight >= scrollHeight - 2;
      this.#top = scrollTop;
      this.#fill();
    };
    this.#view.onmousedown = ({ target }) => {
      const row = target.closest(".row")?.row;
      if (row) this.select(row);
    };
    new ResizeObserver(() => {
      this.pageSize = Math.max(1, Math.floor(this.#view.clientHeight / ROW_HEIGHT) - 1);
      changed();
    }).observe(this.#view);
  }

  /** Where a row is, or would be if it were shown. */
  #placeOf(row) {
    let [low, high] = [0, this.rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.rows[middle].index < row.index) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  select(row) {
    this.selected = row;
    if (row) {
      const [top, view] = [this.#placeOf(row) * ROW_HEIGHT, this.#view];
      this.follows = this.canFollow && row === this.rows.at(-1);
      this.#scroll(Math.min(top, Math.max(view.scrollTop, top + ROW_HEIGHT - view.clientHeight)));
    }
    this.changed();
  }

  move(by) {
    const place = this.selected ? this.#placeOf(this.selected) : Math.ceil(this.#top / ROW_HEIGHT);
    const step = by > 0 && this.rows[place] !== this.selected ? by - 1 : by;
    this.select(this.rows[Math.max(0, Math.min(this.rows.length - 1, place + step))] ?? null);
  }

  /** To the next or previous row with a finding, round the end. */
  seek(direction) {
    const found = this.rows.filter((row) => row.findings.length);
    if (direction < 0) found.reverse();
    const next = found.find((row) => this.selected && (row.index - this.selected.index) * direction > 0);
    if (found.length) this.select(next ?? found[0]);
  }

  draw(rows) {
    const anchor = this.rows[Math.floor(this.#top / ROW_HEIGHT)];
    const isNew = rows !== this.rows;
    this.rows = rows;
    byId("rows").style.height = `${rows.length * ROW_HEIGHT}px`;
    if (this.follows) this.#scroll(rows.length * ROW_HEIGHT);
    else if (isNew && anchor && rows[Math.floor(this.#top / ROW_HEIGHT)] !== anchor) {
      this.#scroll(this.#placeOf(anchor) * ROW_HEIGHT + (this.#top % ROW_HEIGHT));
    }
    this.#fill();
  }

  #scroll(top) {
    this.#view.scrollTop = top;
    this.#top = this.#view.scrollTop;
  }

  #fill() {
    const first = Math.max(0, Math.floor(this.#top / ROW_HEIGHT) - SPARE_ROWS);
    const drawn = new Map();
    this.rows.slice(first, first + this.pageSize + 2 * SPARE_ROWS).forEach((row, offset) => {
      const key = `${row.index} ${row.outcome} ${row.isOver} ${this.showsConnections}`;
      const line = this.#drawn.get(key) ?? this.#line(row);
      const place = first + offset;
      if (line.place !== place) line.style.top = `${(line.place = place) * ROW_HEIGHT}px`;
      const aria = { ariaSelected: row === this.selected, ariaPosInSet: place + 1, ariaSetSize: this.rows.length };
      for (const [name, value] of Object.entries(aria)) if (line[name] !== String(value)) line[name] = value;
      drawn.set(key, line);
    });
    for (const [key, line] of this.#drawn) if (!drawn.has(key)) line.remove();
    let next = byId("rows").firstChild;
    for (const line of drawn.values()) {
      if (line === next) next = next.nextSibling;
      else byId("rows").insertBefore(line, next);
    }
    this.#drawn = drawn;
    this.#view.setAttribute("aria-activedescendant", this.selected ? `row-${this.selected.index}` : "");
  }

  #line(row) {
    const marks = ["error", "warning"].map((severity) => {
      const count = row.findings.filter((finding) => finding.severity === severity).length;
      return count && element(`span.badge.${severity}`, counted(count, severity));
    });
    const [tone, took] = outcomeOf(row);
    const line = element(
      "div.row",
      element("span.number", String(row.line)),
      element("span.time", clock(row.time)),
      this.showsConnections && Object.assign(element("span.where", row.connection), { title: row.connection }),
      element(`span.side.${row.side || "faint"}`, { client: "client →", server: "← server" }[row.side] ?? "event"),
      element("span.what", element("span.code", nameOf(row)), element("bdi", row.gist)),
      row.findings.length && element("span.marks", marks),
      element(`span.took.${tone}`, took),
    );
    return Object.assign(line, { row, id: `row-${row.index}`, role: "option" });
  }
}

/** A class and a few words. */
function outcomeOf(row) {
  if (row.outcome === "unanswered") return ["unanswered", row.isOver ? "unanswered" : "waiting"];
  if (row.outcome === "unknown") return ["faint", "unknown"];
  if (row.outcome === "failed") return ["failed", `✕ ${duration(row.took)}`];
  return row.outcome ? [isSlow(row) ? "slow" : "answered", duration(row.took)] : ["faint", ""];
}
