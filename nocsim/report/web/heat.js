// The wafer's heat map. Lengths are in pitches, the distance between neighbouring routers.

const LINK_WIDTH = 0.17;
const TILE_SCALE = 0.82;
const TALLEST_HEAT_PIXELS = 640;
const LEAST_PIXELS_FOR_NODES = 20; // Smaller ones only break up the links.
const MOST_PIXELS_PER_PITCH = 130;
const REACH_PIXELS = 10; // How near a finger or pointer must come to a link.
const BUSIEST_COLOUR = "#00c853";

// `heat[link]` runs from 0 to 1. `describe` gives the text for a `tile`, a `link` and a `deadLink`.
function drawHeat(network, heat, busiest, describe) {
  const canvas = byId("heat");
  const size = network.high.map((high, axis) => high - network.low[axis]);
  const pitch = Math.min(
    canvas.clientWidth / size[0], TALLEST_HEAT_PIXELS / size[1], MOST_PIXELS_PER_PITCH);
  const origin = [
    (canvas.clientWidth - pitch * size[0]) / 2 - pitch * network.low[0], pitch * network.high[1]];
  const context = freshContext(canvas, Math.ceil(pitch * size[1]));
  context.transform(pitch, 0, 0, -pitch, ...origin);
  const strokes = [...network.links.link.keys()];
  const isBusiest = new Set(busiest);
  const marked = strokes.filter((stroke) => isBusiest.has(network.links.link[stroke]));
  drawLinks(context, network, heat, strokes);
  outlineLinks(context, network, marked, pitch);
  drawLinks(context, network, heat, marked);
  drawDeadLinks(context, network, pitch);
  if (pitch >= LEAST_PIXELS_FOR_NODES) drawNodes(context, network, pitch);
  drawDamage(context, network, pitch);
  numberTiles(context, network, pitch);

  const describePoint = (x, y) => {
    const point = [(x - origin[0]) / pitch, (origin[1] - y) / pitch];
    const tile = tileSquares(network).findIndex(([x, y, side]) =>
      Math.max(Math.abs(x - point[0]), Math.abs(y - point[1])) <= side / 2);
    if (tile >= 0) return describe.tile(tile);
    const [live, dead] = [network.links, network.deadLinks].map((links) => nearestLink(links, point));
    if (Math.min(live.distance, dead.distance) > Math.max(LINK_WIDTH, REACH_PIXELS / pitch)) return null;
    return dead.distance < live.distance ? describe.deadLink(dead.link) : describe.link(live.link);
  };
  const stops = () => {
    const lines = [...marked.slice(0, 1), ...strokes].map((stroke) => network.links.points[stroke]);
    return [...[...lines, ...network.deadLinks.points].map(middleOf), ...tileSquares(network)]
      .map(([x, y]) => [origin[0] + pitch * x, origin[1] - pitch * y]);
  };
  showTips(canvas, describePoint, stops);
}

function middleOf(line) {
  const [from, to] = line.slice(Math.floor(line.length / 2) - 1);
  return [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
}

function strokeLine(context, points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}

function drawLinks(context, { links: { points, link }, bentWidth }, heat, strokes) {
  // Where links cross, the busier is on top.
  for (const stroke of [...strokes].sort((a, b) => heat[link[a]] - heat[link[b]])) {
    context.strokeStyle = data.heat[Math.round(100 * heat[link[stroke]])];
    context.lineWidth = points[stroke].length > 2 ? bentWidth : LINK_WIDTH;
    strokeLine(context, points[stroke]);
  }
}

function outlineLinks(context, { links: { points }, bentWidth }, strokes, pitch) {
  context.strokeStyle = BUSIEST_COLOUR;
  const border = Math.min(strokes.length > 8 ? 1 : 3, pitch / 5) / pitch; // Many would hide the map.
  context.lineCap = "square";
  for (const stroke of strokes) {
    context.lineWidth = (points[stroke].length > 2 ? bentWidth : LINK_WIDTH) + 2 * border;
    strokeLine(context, points[stroke]);
  }
  context.lineCap = "butt";
}

function tileSquares(network) {
  network.squares ??= network.tiles.map(([x, y, side], tile) => {
    const [cx, cy] = network.routers[network.tileRouter[tile]];
    return [cx + TILE_SCALE * (x - cx), cy + TILE_SCALE * (y - cy), TILE_SCALE * side];
  });
  return network.squares;
}

function addCircle(context, [x, y], radius) {
  context.moveTo(x + radius, y);
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function drawNodes(context, network, pitch) {
  context.strokeStyle = "#8a9099";
  context.lineWidth = Math.min(0.025, 1 / pitch);
  tileSquares(network).forEach(([x, y, side], tile) => {
    context.fillStyle = data.roleColours[network.tileRole[tile]];
    context.fillRect(x - side / 2, y - side / 2, side, side);
    context.strokeRect(x - side / 2, y - side / 2, side, side);
  });
  context.fillStyle = data.roleColours.compute;
  context.beginPath();
  const withTiles = new Set(network.tileRouter);
  network.routers.forEach((at, router) => withTiles.has(router) || addCircle(context, at, 0.15));
  context.fill();
  context.stroke();
}

function useDamagePen(context, pitch) {
  context.strokeStyle = data.damageColour;
  context.lineWidth = Math.max(0.05, 1.5 / pitch);
}

function drawDeadLinks(context, network, pitch) {
  context.strokeStyle = data.damageColour;
  context.lineWidth = Math.max(0.1, 4 / pitch);
  context.setLineDash([context.lineWidth, context.lineWidth / 3]);
  for (const points of network.deadLinks.points) strokeLine(context, points);
  context.setLineDash([]);
}

function drawDamage(context, network, pitch) {
  useDamagePen(context, pitch);
  const boost = Math.min(2, Math.max(1, 32 / pitch)); // On a large wafer, marks would be lost.
  const cross = (x, y, side) => {
    for (const slope of [1, -1]) {
      strokeLine(context, [-0.5, 0.5].map((end) => [x + end * boost * side, y + slope * end * boost * side]));
    }
  };
  network.tiles.forEach((square, tile) => {
    if (network.tileRole[tile] === "dead" && network.routerAlive[network.tileRouter[tile]]) cross(...square);
  });
  network.routers.forEach((at, router) => {
    if (network.routerAlive[router]) return;
    cross(...at, 0.46);
    context.beginPath();
    addCircle(context, at, 0.34 * boost);
    context.stroke();
  });
}

function numberTiles(context, network, pitch) {
  const digits = Math.max(2, String(network.tiles.length - 1).length);
  context.scale(1 / pitch, -1 / pitch);
  Object.assign(context, { fillStyle: "#1b1f24", textAlign: "center", textBaseline: "middle" });
  tileSquares(network).forEach(([x, y, side], tile) => {
    const pixels = Math.min(12, (1.3 * side * pitch) / digits);
    if (pixels < 7 || network.tileRole[tile] === "dead") return;
    context.font = `${pixels}px system-ui, sans-serif`;
    context.fillText(tile, x * pitch, 1 - y * pitch);
  });
}

function nearestLink({ points, link }, point) {
  let nearest = { link: null, distance: Infinity };
  points.forEach((line, stroke) => {
    for (let at = 1; at < line.length; at++) {
      const distance = distanceToSegment(point, line[at - 1], line[at]);
      if (distance < nearest.distance) nearest = { link: link[stroke], distance };
    }
  });
  return nearest;
}

function distanceToSegment([x, y], [ax, ay], [bx, by]) {
  const [dx, dy] = [bx - ax, by - ay];
  const along = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)));
  return Math.hypot(ax + along * dx - x, ay + along * dy - y);
}
