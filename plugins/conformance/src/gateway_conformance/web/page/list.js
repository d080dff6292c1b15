// The list of messages. Only the rows in sight are in the document.
"use strict";

const ROW_HEIGHT = 26;
const SPARE_ROWS = 4;
const SIDES = { client: "client →", server: "← server" };
const SEVERITIES = ["error", "warning"];

class List {
  rows = [];
  selected = null;
  /** Whether the list stays at its end as it grows. */
  follows = false;
  canFollow = false;
  showsConnections = false;
  pageSize = 1;
  #view = byId("list");
  /** In the order of the document, and the place of the first. */
  #lines = [];
  #first = 0;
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

  /** Lines are written over, which costs less than making new ones. After a short way most can keep their text. */
  #fill() {
    const first = Math.max(0, Math.floor(this.#top / ROW_HEIGHT) - SPARE_ROWS);
    const rows = this.rows.slice(first, first + this.pageSize + 2 * SPARE_ROWS);
    const [lines, holder, way] = [this.#lines, byId("rows"), first - this.#first];
    if (way && Math.abs(way) < lines.length / 2) {
      const moved = way > 0 ? lines.splice(0, way) : lines.splice(way);
      lines[way > 0 ? "push" : "unshift"](...moved);
      holder[way > 0 ? "append" : "prepend"](...moved.map((line) => line.element));
    }
    this.#first = first;
    for (const line of lines.splice(rows.length)) line.element.remove();
    rows.forEach((row, at) => {
      lines[at] ??= new Line(holder);
      lines[at].show(row, first + at, this);
    });
    this.#view.setAttribute("aria-activedescendant", this.selected ? `row-${this.selected.index}` : "");
  }
}

/** The elements of one row in sight. Only what differs from the row before is touched. */
class Line {
  #shown = {};
  #cells = {
    number: element("span.number"),
    time: element("span.time"),
    where: element("span.where"),
    side: element("span"),
    name: element("span.code"),
    gist: element("bdi"),
    marks: element("span.marks"),
    took: element("span"),
  };

  constructor(holder) {
    const { number, time, where, side, name, gist, marks, took } = this.#cells;
    for (const cell of [number, time, where, side, name, gist, took]) cell.append("");
    this.element = element("div.row", number, time, where, side, element("span.what", name, gist), marks, took);
    this.element.role = "option";
    holder.append(this.element);
  }

  #differs(part, value) {
    if (this.#shown[part] === value) return false;
    this.#shown[part] = value;
    return true;
  }

  show(row, place, { rows, selected, showsConnections }) {
    const [line, cells, [tone, took]] = [this.element, this.#cells, outcomeOf(row)];
    const texts = {
      number: String(row.line),
      time: clock(row.time),
      where: row.connection,
      side: SIDES[row.side] ?? "event",
      name: nameOf(row),
      gist: row.gist,
      took,
    };
    for (const part in texts) if (this.#differs(part, texts[part])) cells[part].firstChild.data = texts[part];
    if (this.#differs("row", row)) Object.assign(line, { row, id: `row-${row.index}` });
    if (this.#differs("place", place)) [line.style.top, line.ariaPosInSet] = [`${place * ROW_HEIGHT}px`, place + 1];
    if (this.#differs("size", rows.length)) line.ariaSetSize = rows.length;
    if (this.#differs("isChosen", row === selected)) line.ariaSelected = row === selected;
    if (this.#differs("title", row.connection)) cells.where.title = row.connection;
    if (this.#differs("hasWhere", showsConnections)) cells.where.hidden = !showsConnections;
    if (this.#differs("sender", row.side)) cells.side.className = `side ${row.side || "faint"}`;
    if (this.#differs("tone", tone)) cells.took.className = `took ${tone}`;
    const counts = SEVERITIES.map((severity) => row.findings.filter((each) => each.severity === severity).length);
    if (this.#differs("counts", String(counts))) {
      const badge = (severity, at) => counts[at] && element(`span.badge.${severity}`, counted(counts[at], severity));
      cells.marks.replaceChildren(...SEVERITIES.map(badge).filter(Boolean));
      cells.marks.hidden = !row.findings.length;
    }
  }
}

/** A class and a few words. */
function outcomeOf(row) {
  if (row.outcome === "unanswered") return ["unanswered", row.isOver ? "unanswered" : "waiting"];
  if (row.outcome === "unknown") return ["faint", "unknown"];
  if (row.outcome === "failed") return ["failed", `✕ ${duration(row.took)}`];
  return row.outcome ? [isSlow(row) ? "slow" : "answered", duration(row.took)] : ["faint", ""];
}
