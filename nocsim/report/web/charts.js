// Line charts and stacked bars.

const MARGIN = { left: 46, right: 14, top: 8, bottom: 36 };
const DASHES = ["", "7 3", "2 2", "9 2 2 2", "4 2", "7 2 2 2 2 2", "14 3"];

function lineStyle(index, chosen) {
  return {
    fill: "none",
    stroke: colourOf(index),
    "stroke-width": chosen ? 3 : 1.5,
    "stroke-dasharray": DASHES[index % DASHES.length],
  };
}

// An axis is {low, high, ticks: [[value, text]], label, log}.
function scaleOf(axis, from, to) {
  const warp = axis.log ? Math.log : (value) => value;
  const span = warp(axis.high) - warp(axis.low);
  return (value) => from + ((warp(value) - warp(axis.low)) / span) * (to - from);
}

function axisFromZero(high, label) {
  high = Math.max(high, 1);
  return { low: 0, high, label, ticks: ticksUpTo(high).map((tick) => [tick, withPrefix(tick)]) };
}

const percentAxis = (label) => ({
  low: 0, high: 100, label, ticks: [0, 50, 100].map((tick) => [tick, `${tick}%`]),
});

// A series is {label, style, points: [[x, y, spread]], chosen}. A null y leaves a gap.
function lineChart(host, { x, y, series, height, dots = false, band = null }) {
  const width = host.clientWidth;
  const [floor, right] = [height - MARGIN.bottom, width - MARGIN.right];
  const [toX, toY] = [scaleOf(x, MARGIN.left, right), scaleOf(y, floor, MARGIN.top)];
  const chart = svgElement("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
  const add = (...parts) => chart.append(svgElement(...parts));
  const write = (text, x, y, anchor) => add("text", { x, y, "text-anchor": anchor }, text);
  chart.setAttribute("aria-label", `${y.label} against ${x.label}`);
  if (band) {
    const [from, to] = band.map(toX);
    add("rect", { x: from, y: MARGIN.top, width: to - from, height: floor - MARGIN.top, fill: "#0002" });
  }
  for (const [tick, text] of y.ticks) {
    add("path", { class: "grid", d: `M${MARGIN.left} ${toY(tick)}H${right}` });
    write(text, MARGIN.left - 6, toY(tick) + 4, "end");
  }
  for (const [tick, text] of x.ticks) {
    add("path", { class: "grid", d: `M${toX(tick)} ${MARGIN.top}V${floor}` });
    write(text, toX(tick), floor + 15, "middle");
  }
  write(x.label, (MARGIN.left + right) / 2, floor + 31, "middle");
  for (const { points, style, chosen } of series) {
    const moves = points.map(([a, b], at) =>
      b === null ? "" : `${(points[at - 1]?.[1] ?? null) === null ? "M" : "L"}${toX(a)} ${toY(b)}`);
    add("path", { d: moves.join(""), ...lineStyle(style, chosen) });
    for (const [a, b, spread] of dots ? points.filter(([, b]) => b !== null) : []) {
      add("circle", { cx: toX(a), cy: toY(b), r: 3, fill: colourOf(style) });
      add("path", { d: `M${toX(a)} ${toY(b - spread)}V${toY(b + spread)}`, stroke: colourOf(style) });
    }
  }
  host.replaceChildren(chart, lineKey(series));
}

function lineKey(series) {
  const sample = ({ style, chosen }) =>
    svgElement("svg", {}, svgElement("path", { d: "M0 5H26", ...lineStyle(style, chosen) }));
  const entries = series.map((line) => element("span", {}, sample(line), line.label));
  return element("div", { className: "key" }, ...entries);
}

// One bar for each run, made of `partsOf(run)`, which is {name: amount}.
function stackedBars(host, runs, chosen, partsOf, colours, format) {
  const names = [...new Set(runs.flatMap((run) => Object.keys(partsOf(run))))];
  const shown = names.filter((name) => runs.some((run) => partsOf(run)[name] > 0));
  const colour = (name) => colours[names.indexOf(name) % colours.length];
  const totalOf = (run) => sum(Object.values(partsOf(run)));
  const longest = largest(runs.map(totalOf)) || 1;
  const cells = runs.flatMap((run) => {
    const pieces = shown.filter((name) => partsOf(run)[name] > 0).map((name) => {
      const amount = partsOf(run)[name];
      return element("i", {
        style: `width: ${(100 * amount) / longest}%; background: ${colour(name)}`,
        tip: `${run.entry.label}\n${name}: ${format(amount)} (${percent(amount / totalOf(run))})`,
      });
    });
    const text = (words) => element("span", { className: run === chosen ? "chosen" : "" }, words);
    return [text(run.entry.label), element("div", {}, ...pieces), text(format(totalOf(run)))];
  });
  const key = shown.map((name) => swatch(colour(name), name.replaceAll("_", " ")));
  host.replaceChildren(
    element("div", { className: "stacks" }, ...cells),
    element("div", { className: "key" }, ...key),
  );
  const pieces = () => [...host.querySelectorAll(".stacks i")].map((piece) => boxWithin(host, piece));
  showTips(
    host,
    (x, y) => pieces().find((box) => box.x <= x && x <= box.x + box.width && box.y <= y && y <= box.y + box.height)?.node.tip,
    () => pieces().map((box) => [box.x + box.width / 2, box.y + box.height / 2]),
  );
}

function drawLatency(runs, chosen, time) {
  byId("latency-title").textContent = `Messages of the ${nounFor(time)} delivered within a time`;
  const measured = runs.filter((run) => run[time].latency.length);
  if (!measured.length) return byId("latency").replaceChildren("No messages.");
  const every = measured.flatMap((run) => run[time].latency);
  const [low, high] = [Math.max(1, Math.min(...every)) / 1.2, largest(every) * 1.2];
  const steps = high / low < 500 ? [1, 2, 5] : [1];
  const ticks = Array.from({ length: 15 }, (_, power) => steps.map((step) => step * 10 ** power))
    .flat()
    .filter((tick) => low <= tick && tick <= high)
    .map((tick) => [tick, withPrefix(tick)]);
  lineChart(byId("latency"), {
    x: { low, high, ticks, log: true, label: "cycles from release to delivery" },
    y: percentAxis("messages"),
    height: 220,
    series: measured.map((run) => ({
      ...run.entry,
      chosen: run === chosen,
      points: run[time].latency.map((cycles, at) => [cycles, 100 * data.latencyLevels[at]]),
    })),
  });
}

// For each varied setting, the scenarios that differ from the chosen one in that setting alone.
function drawTrends(scenario, chosen, time) {
  byId("trends").replaceChildren();
  scenario.varied.forEach(([setting], varying) => {
    const line = data.scenarios.filter((other) =>
      other.graph === scenario.graph && other.wafer === scenario.wafer &&
      other.varied.every(([, value], at) => at === varying || value === scenario.varied[at][1]));
    if (line.length < 2) return;
    const valueOf = (other) => other.varied[varying][1];
    if (line.every((other) => isFinite(valueOf(other)))) line.sort((a, b) => valueOf(a) - valueOf(b));
    const mappers = new Map(line.flatMap((other) => other.entries).map((e) => [e.index, e]));
    const series = [...mappers.values()].map(({ label, index, style }) => ({
      label,
      style,
      chosen: index === chosen.index,
      points: line.map((other, at) => {
        const entry = other.entries.find((entry) => entry.index === index);
        if (!entry) return [at, null, 0];
        return [at, ...["", "_std"].map((end) => entry[`${time}_cycles${end}`] * entry.timePerCycle)];
      }),
    }));
    const top = largest(series.flatMap(({ points }) => points.map(([, y, spread]) => y + spread)));
    const ticks = line.map((other, at) => [at, valueOf(other)]);
    const host = element("div");
    const title = element("h3", {}, `The ${time} against ${setting}, in ${data.timeUnit}`);
    byId("trends").append(element("figure", {}, saveButton(), title, host));
    lineChart(host, {
      x: {
        low: -0.3, high: line.length - 0.7, label: `${setting} (values evenly spaced)`,
        ticks: ticks.filter(([at]) => at % Math.ceil(line.length / 8) === 0),
      },
      y: axisFromZero(top * 1.05, data.timeUnit),
      height: 240,
      dots: true,
      series,
    });
  });
}
