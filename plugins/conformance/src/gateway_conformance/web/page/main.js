// Joins the parts, listens to the socket and the keyboard, and draws at most once a frame.
"use strict";

const redraw = eachFrame(draw);
const traffic = new Traffic();
const filters = new Filters(byId("filters"), traffic, redraw);
const list = new List(redraw);
const timeline = new Timeline(choose, redraw);
const detail = new Detail(traffic, choose, ({ rule }, row) => {
  filters.form.reset();
  filters.form.elements.text.value = rule;
  filters.form.dispatchEvent(new Event("input"));
  choose(row);
});
let hello = null;
let controls = null;
let hasEnded = false;
/** Finds the row to select, which may not have come or be shown yet. */
let wanted = null;

function choose(row) {
  wanted = () => row;
  byId("list").focus();
  redraw();
}

function reveal(line) {
  wanted = () => traffic.rows.findLast((row) => row.entries.some((entry) => entry.line === line));
  redraw();
}

function draw() {
  filters.advance();
  if (filters.isBusy) redraw();
  const connection = filters.form.elements.connection.value;
  list.showsConnections = traffic.connections.size > 1 && !connection;
  byId("where").hidden = !list.showsConnections;
  list.draw(filters.shown);
  const row = !filters.isBusy && wanted?.();
  if (row) {
    wanted = null;
    list.select(row);
  }
  if (hello && traffic.end >= hello.count) timeline.draw(filters.shown, list.selected);
  detail.draw(list.selected, connection);
  drawWords();
}

function drawWords() {
  const write = (id, text) => byId(id).textContent !== text && (byId(id).textContent = text);
  const isLoading = !hello || traffic.end < hello.count;
  const status = hasEnded ? "disconnected" : isLoading ? "loading" : hello.isLive ? "live" : "recorded";
  write("status", (byId("status").className = status));
  byId("list").ariaBusy = filters.isBusy;

  const [shown, all] = [filters.shown.length, traffic.rows.length];
  const rows = shown === all ? counted(all, "row") : `${grouped(shown)} of ${counted(all, "row")}`;
  write("count", `${rows} · ${counted(traffic.entries.length, "trace line")}`);
  write("empty", all ? "No message passes the filters." : "No messages yet.");
  byId("empty").hidden = shown > 0 || isLoading;

  const totals = Object.entries(traffic.totals).map(([severity, count]) =>
    element(count ? `span.badge.${severity}` : "span.faint", counted(count, severity)),
  );
  if (totals.map((total) => total.textContent).join("") !== byId("totals").textContent) {
    byId("totals").replaceChildren(...totals);
  }
  const notices = [
    hello?.notice,
    traffic.missing && `Older traffic did not fit: ${counted(traffic.missing, "trace line")} left out, with any findings.`,
    hasEnded && "The gateway has ended, or cannot be reached. What is here stays until you reload.",
  ];
  write("notice", notices.filter(Boolean).join(" "));
  byId("notice").hidden = !byId("notice").textContent;
}

const socket = new WebSocket(`${location.origin.replace("http", "ws")}/conformance/socket${location.search}`);
socket.onmessage = ({ data }) => {
  const [head, ...lines] = data.split("\n");
  const message = JSON.parse(head);
  if (message.type === "entries") traffic.take(message.first, lines, (row) => filters.judge(row));
  else if (message.type === "state") controls.show(message);
  else if (message.type === "reply") controls.take(message);
  else if (message.type === "console") controls = new Console(message, socket, reveal);
  else if (message.type === "hello") {
    hello = message;
    [detail.rules, traffic.most] = [hello.rules, hello.most];
    list.follows = list.canFollow = hello.isLive;
    byId("title").textContent = byId("title").title = hello.title;
    document.title = `${hello.title} · LSP traffic`;
    byId("list").focus();
  }
  // To draw after each batch would take longer than to read them all.
  if (message.type !== "entries" || traffic.end >= hello.count || !list.rows.length) redraw();
};
socket.onclose = () => {
  hasEnded = true;
  controls?.end();
  redraw();
};

function showFindings() {
  list.select(null);
  byId("detail").focus();
}

byId("totals").onclick = showFindings;
byId("download").onclick = () => {
  const trace = new Blob([...traffic.lines(filters.form.elements.connection.value)], { type: "application/jsonl" });
  const link = Object.assign(element("a"), { href: URL.createObjectURL(trace), download: "trace.jsonl" });
  link.click();
  URL.revokeObjectURL(link.href);
};

const KEYS = {
  j: () => list.move(1),
  k: () => list.move(-1),
  n: () => list.seek(1),
  p: () => list.seek(-1),
  f: showFindings,
  "/": () => filters.form.elements.text.select(),
  "?": () => byId("keys").togglePopover(),
};
const LIST_KEYS = {
  ArrowDown: KEYS.j,
  ArrowUp: KEYS.k,
  PageDown: () => list.move(list.pageSize),
  PageUp: () => list.move(-list.pageSize),
  Home: () => list.move(-Infinity),
  End: () => list.move(Infinity),
  Enter: () => byId("detail").focus(),
};

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const leaves = key === "Escape" || (key === "Enter" && target.matches("#filters input"));
  let act = target.matches("input, textarea, select") ? null : KEYS[key];
  if (target === byId("list")) act ??= LIST_KEYS[key];
  if (leaves && !byId("keys").matches(":popover-open")) act = () => byId("list").focus();
  if (!act) return;
  event.preventDefault();
  act();
};
