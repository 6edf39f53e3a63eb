// A step over time: how busy its links are, and when each tile computes.

const TIMELINE_PIXELS = 256;
const STRIP_PIXELS = 20;
const BUSY_LEVELS = 31;
const KEYBOARD_COLUMNS = 48;
const DEAD_ROW_COLOUR = "#3a3f47";

// How busy each link is in a slice of time, in per cent. After the last slice, none is.
function sliceOf(traffic, slice) {
  const links = traffic.busy.length;
  if (slice >= traffic.edges.length - 1) return new Uint8Array(links);
  return traffic.slices.subarray(slice * links, (slice + 1) * links);
}

function drawActivity(traffic, band) {
  const { edges } = traffic;
  const steps = (reduce) => edges.slice(1).flatMap((end, slice) => {
    const level = reduce(sliceOf(traffic, slice));
    return [[edges[slice], level], [end, level]];
  });
  lineChart(byId("activity"), {
    x: axisFromZero(traffic.cycles, "cycle"),
    y: percentAxis("link use"),
    height: 130,
    band,
    series: [
      { label: "use of the busiest link", style: 0, points: steps(largest) },
      { label: "mean of all links", style: 1, points: steps((use) => sum(use) / (use.length || 1)) },
    ],
  });
}

const partOf = (cell) => Math.floor(cell / (BUSY_LEVELS + 1));
const busyOf = (cell) => (cell % (BUSY_LEVELS + 1)) / BUSY_LEVELS;

function timelinePicture({ cells, columns, tiles }) {
  const image = new ImageData(columns, tiles.length);
  const colours = data.partColours.map((hex) =>
    [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  // Even the briefest task, such as a sum of the all-reduce, gets enough ink to be seen.
  const opacity = (cell) => (busyOf(cell) ? 127 + 128 * busyOf(cell) : 0);
  cells.forEach((cell, at) => image.data.set([...colours[partOf(cell)], opacity(cell)], 4 * at));
  const picture = element("canvas", { width: image.width, height: image.height });
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

const phasesIn = ({ phases }, [from, to]) => phases.filter(({ start, end }) => start < to && from < end);

// Name what goes on between two cycles. Of a trace, only the phases of its tasks are known.
function phaseWords(run, band) {
  if (run.phases.length) return phasesIn(run, band).map(({ name }) => name).join(", then ");
  const { cells, columns } = run.timeline;
  const [from, to] = band.map((cycle) => (columns * cycle) / run.step.cycles);
  const busy = cells.filter((cell, at) => busyOf(cell) && from <= at % columns && at % columns < to);
  return [...new Set(busy.map(partOf))].map((part) => run.parts[part]).join(" and ");
}

// A strip that names the phases, and a tint of each behind the rows down to `floor`.
function drawPhases(context, phases, toX, floor) {
  context.textAlign = "center";
  // The shortest are drawn last and a little too wide, so that none is lost.
  for (const { name, part, start, end } of [...phases].sort((a, b) => b.end - b.start - (a.end - a.start))) {
    const width = Math.max(4, toX(end) - toX(start));
    const left = (toX(start) + toX(end) - width) / 2;
    context.fillStyle = data.partColours[part];
    context.fillRect(left, STRIP_PIXELS - 7, width - 1, 5);
    context.fillStyle = `${data.partColours[part]}26`;
    context.fillRect(toX(start), STRIP_PIXELS, toX(end) - toX(start), floor - STRIP_PIXELS);
    context.fillStyle = "#1b1f24";
    if (context.measureText(name).width < width) context.fillText(name, left + width / 2, 6);
  }
}

// It has the margins of the chart above it, so that the two share their axis of time.
function drawTimeline(run, band) {
  const { timeline, step, parts, phases, network } = run;
  const canvas = byId("timeline");
  const { tiles, columns, cells } = timeline;
  const rowPixels = Math.min(16, Math.floor(TIMELINE_PIXELS / tiles.length));
  const [top, height] = [STRIP_PIXELS, rowPixels * tiles.length];
  const context = freshContext(canvas, top + height + 6);
  const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
  const toX = (cycle) => MARGIN.left + (width * cycle) / Math.max(step.cycles, 1);
  Object.assign(context, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
  context.fillStyle = "#f6f7f9";
  if (!phases.length) context.fillRect(MARGIN.left, top, width, height);
  drawPhases(context, phases, toX, top + height);
  context.imageSmoothingEnabled = false;
  timeline.picture ??= timelinePicture(timeline);
  context.drawImage(timeline.picture, MARGIN.left, top, width, height);
  const roles = tiles.map((tile) => network.tileRole[tile]);
  context.fillStyle = DEAD_ROW_COLOUR;
  for (const row of placesOf(roles, "dead")) context.fillRect(MARGIN.left, top + row * rowPixels, width, rowPixels);
  context.fillStyle = "#0002";
  if (band) context.fillRect(toX(band[0]), top, toX(band[1]) - toX(band[0]), height);
  Object.assign(context, { fillStyle: "#5b6470", textAlign: "right" });
  for (const row of ticksUpTo(Math.max(tiles.length - 1, 1)).filter((row) => row < tiles.length)) {
    context.fillText(row * timeline.group, MARGIN.left - 6, top + (row + 0.5) * rowPixels);
  }

  const describePoint = (x, y) => {
    const [row, share] = [Math.floor((y - top) / rowPixels), (x - MARGIN.left) / width];
    if (row >= tiles.length || share < 0 || share >= 1) return null;
    const cycle = Math.floor(share * step.cycles);
    const [phase] = phasesIn(run, [cycle, cycle + 1]);
    if (row < 0) return phase && `${phase.name}: cycles ${whole(phase.start)} to ${whole(phase.end)}`;
    const cell = cells[row * columns + Math.floor(share * columns)];
    if (!busyOf(cell) && roles[row] !== "compute") return `Tile ${tiles[row]} ${ROLE_WORDS[roles[row]]}`;
    const doing = busyOf(cell) ? parts[partOf(cell)] : `waiting${phase ? ` during ${phase.name}` : ""}`;
    return `Tile ${tiles[row]}, near cycle ${whole(cycle)}: ${doing}`;
  };
  const stops = () => tiles.flatMap((_, row) => Array.from({ length: KEYBOARD_COLUMNS }, (_, column) =>
    [MARGIN.left + (width * (column + 0.5)) / KEYBOARD_COLUMNS, top + (row + 0.5) * rowPixels]));
  showTips(canvas, describePoint, stops);
  explainTimeline(run, roles.includes("dead"));
}

function explainTimeline({ timeline, parts, phases }, hasDeadRows) {
  timeline.partsShown ??= [
    ...new Set([...new Set(timeline.cells.filter(busyOf).map(partOf)), ...phases.map(({ part }) => part)]),
  ].sort();
  byId("timeline-key").replaceChildren(
    ...timeline.partsShown.map((part) => swatch(data.partColours[part], parts[part])),
    ...(hasDeadRows ? [swatch(DEAD_ROW_COLOUR, "dead tile")] : []));
  const rows = timeline.group > 1 ? `the busiest of ${timeline.group} tiles` : "a tile";
  byId("timeline-caption").textContent = `Each row is ${rows}, in strong colour while it computes.` +
    (phases.length ? " The strip above gives the phases of the critical path. Other tiles may be ahead of it." : "");
}
