// Draws status.json. Whatever comes from the pipeline enters the page as text, never as markup.
"use strict";

const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;
const RATE_WINDOW_MS = 5000;
const SHORTEST_STEP_MS = 900; // A rate over less time is mostly noise.
const MOST_ROWS = 500;
const WORST_FIRST = ["stalled", "upkeep failing", "rejecting", "healthy"];

const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const count = (value) => (value === null ? "–" : whole.format(value));

function inUnits(value, units) {
  const [name, size] = units.findLast(([, least]) => value >= least) ?? units[0];
  return `${+(value / size).toFixed(value >= 10 * size || size === units[0][1] ? 0 : 1)} ${name}`;
}

const duration = (ms) => inUnits(Math.max(ms, 0), [["s", 1e3], ["min", 6e4], ["h", 36e5], ["d", 864e5]]);
const size = (bytes) => inUnits(bytes, [["B", 1], ["kB", 1e3], ["MB", 1e6], ["GB", 1e9], ["TB", 1e12]]);

// Leaves text alone that has not changed, so that a selection survives a refresh.
function put(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function putBadge(element, word) {
  put(element, word);
  element.className = "badge";
  element.dataset.is = word;
}

function fillTable(id, rows, badgeColumn) {
  const body = byId(id).tBodies[0];
  if (body.rows.length !== rows.length) body.replaceChildren();
  rows.forEach((texts, at) => {
    const row = body.rows[at] ?? body.insertRow();
    texts.forEach((text, column) => {
      const cell = row.cells[column] ?? row.insertCell();
      if (column === badgeColumn) putBadge(cell.firstChild ?? cell.appendChild(document.createElement("span")), text);
      else put(cell, text);
    });
  });
}

// The least round number, with a round half, that is not below the value.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 3, 4, 6, 8, 10].map((digit) => digit * power).find((top) => top >= value);
}

// Each point is an age in ms and a value, the oldest first.
function plot(id, points, spanMs) {
  const svg = byId(id);
  const [left, right, top, bottom] = [42, svg.clientWidth - 2, 10, svg.clientHeight - 22];
  const most = ceiling(Math.max(0, ...points.map(([, value]) => value)));
  const x = (age) => right - ((right - left) * age) / spanMs;
  const y = (value) => bottom - ((bottom - top) * value) / most;
  const add = (tag, attributes, text = "") => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
  };

  svg.replaceChildren();
  for (const value of [0, most / 2, most]) {
    add("line", { x1: left, x2: right, y1: y(value), y2: y(value) });
    add("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, brief.format(value));
  }
  for (const [age, anchor] of [[spanMs, "start"], [spanMs / 2, "middle"], [0, "end"]])
    add("text", { x: x(age), y: bottom + 18, "text-anchor": anchor }, age ? `${duration(age)} ago` : "now");
  if (points.length === 0) return;
  const line = points.map(([age, value]) => `${x(age)},${y(value)}`).join(" ");
  add("polygon", { points: `${x(points[0][0])},${bottom} ${line} ${x(points.at(-1)[0])},${bottom}` });
  add("polyline", { points: line });
}

const rateBetween = ([olderAge, before], [age, after]) => ((after - before) * 1000) / Math.max(olderAge - age, 1);

function drawPlots({ history }) {
  const spanMs = Math.max(history[0][0], 10000);
  const rates = history.slice(1).flatMap((point, at) => {
    const older = history[at];
    return older[0] - point[0] < SHORTEST_STEP_MS ? [] : [[point[0], rateBetween(older, point)]];
  });
  const recent = history.findLast(([age]) => age >= RATE_WINDOW_MS) ?? history[0];
  put(byId("rate"), count(rateBetween(recent, history.at(-1))));
  plot("rate-plot", rates, spanMs);
  plot("lag-plot", history.map(([age, , lag]) => [age, lag]), spanMs);
}

function drawTables({ tables, commits }, ago) {
  const rank = (table) => WORST_FIRST.indexOf(table.health);
  const sorted = [...tables].sort((a, b) => rank(a) - rank(b) || a.table.localeCompare(b.table));
  const cut = tables.length > MOST_ROWS ? `; the first ${MOST_ROWS} of ${count(tables.length)} tables` : "";
  put(byId("table-note"), tables.length ? `commits in this run: ${count(commits)}${cut}` : "none has had a message yet");
  const rows = sorted.slice(0, MOST_ROWS).map((table) => [
    table.table,
    table.health,
    ...[table.rows_added, table.rows_removed, table.rejected, table.files, table.change_files].map(count),
    table.bytes === null ? "–" : size(table.bytes),
    table.last_commit_ms === null ? "–" : ago(table.last_commit_ms),
  ]);
  fillTable("tables", rows, 1);
}

function drawRejects({ rejects, rejected }, ago) {
  put(byId("reject-note"), rejects.length ? `${count(rejected)} in this run; see tarn.rejected` : "none in this run");
  fillTable("rejects", rejects.map(({ time_ms, place, table, reason }) => [ago(time_ms), place, table || "–", reason]));
}

function draw(status) {
  const ago = (timeMs) => `${duration(status.time_ms - timeMs)} ago`;
  const late = status.overdue_ms >= 10000 ? `, ${duration(status.overdue_ms)} late` : "";
  document.title = `tarn: ${status.group ?? status.state}`;
  putBadge(byId("state"), status.state);
  put(byId("group"), status.group ?? "");
  put(byId("about"), ` · up ${duration(status.uptime_ms)} · version ${status.version}`);
  put(byId("warehouse"), status.warehouse ? `Warehouse: ${status.warehouse}` : "");
  put(byId("read"), `${count(status.messages)} read`);
  put(byId("lag"), count(status.lag));
  put(byId("uncommitted"), `${count(status.uncommitted)} uncommitted${late}`);
  drawPlots(status);
  drawTables(status, ago);
  drawRejects(status, ago);
}

async function refresh() {
  const status = await fetch("status.json", { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((answer) => answer.json())
    .catch(() => null);
  setTimeout(refresh, REFRESH_MS);
  document.querySelector("main").classList.toggle("stale", !status);
  if (status) draw(status);
  else putBadge(byId("state"), "unreachable");
}

addEventListener("DOMContentLoaded", () => {
  draw(JSON.parse(byId("status").textContent));
  setTimeout(refresh, REFRESH_MS);
});
