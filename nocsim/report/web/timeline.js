// A step over time: how busy its links are, and when each tile computes.

const TIMELINE_PIXELS = 256;
const BUSY_LEVELS = 31;

// How busy each link is in a slice of time, in per cent.
function sliceOf(traffic, slice) {
  const links = traffic.busy.length;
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
  cells.forEach((cell, at) => image.data.set([...colours[partOf(cell)], 255 * busyOf(cell)], 4 * at));
  const picture = element("canvas", { width: image.width, height: image.height });
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
}

// It has the margins of the chart above it, so that the two share their axis of time.
function drawTimeline({ timeline, step, parts }, band) {
  const canvas = byId("timeline");
  const { tiles, columns, cells } = timeline;
  const rowPixels = Math.min(16, Math.floor(TIMELINE_PIXELS / tiles.length));
  const [top, height] = [6, rowPixels * tiles.length];
  const context = freshContext(canvas, height + 2 * top);
  const width = canvas.clientWidth - MARGIN.left - MARGIN.right;
  const toX = (cycle) => MARGIN.left + (width * cycle) / Math.max(step.cycles, 1);
  context.fillStyle = "#f6f7f9";
  context.fillRect(MARGIN.left, top, width, height);
  context.imageSmoothingEnabled = false;
  timeline.picture ??= timelinePicture(timeline);
  context.drawImage(timeline.picture, MARGIN.left, top, width, height);
  context.fillStyle = "#0002";
  if (band) context.fillRect(toX(band[0]), top, toX(band[1]) - toX(band[0]), height);
  Object.assign(context, {
    fillStyle: "#5b6470", font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle",
  });
  for (const row of ticksUpTo(Math.max(tiles.length - 1, 1)).filter((row) => row < tiles.length)) {
    context.fillText(row * timeline.group, MARGIN.left - 6, top + (row + 0.5) * rowPixels);
  }
  showTips(canvas, (x, y) => {
    const [row, share] = [Math.floor((y - top) / rowPixels), (x - MARGIN.left) / width];
    if (!(row in tiles) || share < 0 || share >= 1) return null;
    const cell = cells[row * columns + Math.floor(share * columns)];
    const doing = busyOf(cell) ? parts[partOf(cell)] : "waiting";
    return `Tile ${tiles[row]}, near cycle ${whole(share * step.cycles)}: ${doing}`;
  });
  timeline.partsShown ??= [...new Set(cells.filter(busyOf).map(partOf))].sort();
  byId("timeline-key").replaceChildren(
    ...timeline.partsShown.map((part) => swatch(data.partColours[part], parts[part])));
  const rows = timeline.group > 1 ? `the busiest of ${timeline.group} tiles` : "a tile";
  byId("timeline-caption").textContent = `Each row is ${rows}, coloured while it computes.`;
}
