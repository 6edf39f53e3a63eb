// The wafer's heat map. Lengths are in pitches, the distance between neighbouring routers.

const LINK_WIDTH = 0.17;
const TILE_SCALE = 0.82;
const TALLEST_HEAT_PIXELS = 640;
const LEAST_PIXELS_FOR_NODES = 20; // Smaller ones only break up the links.
const MOST_PIXELS_PER_PITCH = 130;

// `heat[link]` runs from 0 to 1.
function drawHeat(network, heat, describeLink, describeTile) {
  const canvas = byId("heat");
  const size = network.high.map((high, axis) => high - network.low[axis]);
  const pitch = Math.min(
    canvas.clientWidth / size[0], TALLEST_HEAT_PIXELS / size[1], MOST_PIXELS_PER_PITCH);
  const origin = [
    (canvas.clientWidth - pitch * size[0]) / 2 - pitch * network.low[0], pitch * network.high[1]];
  const context = freshContext(canvas, Math.ceil(pitch * size[1]));
  context.transform(pitch, 0, 0, -pitch, ...origin);
  drawLinks(context, network, heat);
  drawDeadLinks(context, network, pitch);
  if (pitch >= LEAST_PIXELS_FOR_NODES) drawNodes(context, network, pitch);
  drawDamage(context, network, pitch);
  numberTiles(context, network, pitch);
  showTips(canvas, (x, y) => {
    const point = [(x - origin[0]) / pitch, (origin[1] - y) / pitch];
    const tile = tileSquares(network).findIndex(([x, y, side]) =>
      Math.max(Math.abs(x - point[0]), Math.abs(y - point[1])) <= side / 2);
    if (tile >= 0) return describeTile(tile);
    const link = linkNear(network.links, point);
    return link === null ? null : describeLink(link);
  });
}

function strokeLine(context, points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.stroke();
}

function drawLinks(context, { links: { points, link }, bentWidth }, heat) {
  // Where links cross, the busier is on top.
  for (const stroke of [...link.keys()].sort((a, b) => heat[link[a]] - heat[link[b]])) {
    context.strokeStyle = data.heat[Math.round(100 * heat[link[stroke]])];
    context.lineWidth = points[stroke].length > 2 ? bentWidth : LINK_WIDTH;
    strokeLine(context, points[stroke]);
  }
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
  context.fillStyle = "#f4f5f7";
  context.strokeStyle = "#8a9099";
  context.lineWidth = Math.min(0.025, 1 / pitch);
  context.beginPath();
  for (const [x, y, side] of tileSquares(network)) context.rect(x - side / 2, y - side / 2, side, side);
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
  useDamagePen(context, pitch);
  context.setLineDash([context.lineWidth, context.lineWidth]);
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
    if (!network.tileAlive[tile] && network.routerAlive[network.tileRouter[tile]]) cross(...square);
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
    if (pixels < 7 || !network.tileAlive[tile]) return;
    context.font = `${pixels}px system-ui, sans-serif`;
    context.fillText(tile, x * pitch, 1 - y * pitch);
  });
}

function linkNear({ points, link }, point) {
  let [nearest, least] = [null, LINK_WIDTH];
  points.forEach((line, stroke) => {
    for (let at = 1; at < line.length; at++) {
      const distance = distanceToSegment(point, line[at - 1], line[at]);
      if (distance < least) [nearest, least] = [link[stroke], distance];
    }
  });
  return nearest;
}

function distanceToSegment([x, y], [ax, ay], [bx, by]) {
  const [dx, dy] = [bx - ax, by - ay];
  const along = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)));
  return Math.hypot(ax + along * dx - x, ay + along * dy - y);
}
