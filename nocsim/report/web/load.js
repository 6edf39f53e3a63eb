// What the heat map shows and says: the load of links and tiles, the busiest, and the dead.

const MOST_TIES_NAMED = 3;

// `slice` is a slice of time, or null for the whole run.
function drawLoad(run, runs, time, slice) {
  const { network, timeline, [time]: traffic } = run;
  const [noun, isWhole] = [nounFor(time), slice === null];
  const peak = isWhole ? largest(runs.map((run) => largest(run[time].busy))) || 1 : 100;
  const loads = isWhole ? traffic.busy : sliceOf(traffic, slice);
  const share = (cycles) => `${whole(cycles)} cycles (${percent(cycles / (traffic.cycles || 1))})`;
  const linkName = (link) => `router ${network.src[link]} to ${network.dst[link]}`;
  const linkLoad = (load) => (isWhole ? share(load) : `${load}% of this slice`);
  const describeTile = (tile) => {
    const [role, router] = [network.tileRole[tile], network.tileRouter[tile]];
    const name = role === "compute" ? `Tile ${tile}` : `Tile ${tile} ${ROLE_WORDS[role]}`;
    return role === "dead" ? name : [
      `${name}, over the whole ${noun}`,
      `sends for ${share(traffic.injected[tile])}`,
      `receives for ${share(traffic.ejected[tile])}`,
      ...(time === "step" ? [`computes for ${share(timeline.computeCycles[tile])}`] : []),
      `stall cycles at router ${router}: ${whole(traffic.stalls[router])}`,
    ].join("\n");
  };
  drawHeat(network, Array.from(loads, (load) => load / peak), busiestOf(loads), {
    tile: describeTile,
    link: (link) => `Link from ${linkName(link)}\nbusy for ${linkLoad(loads[link])}`,
    deadLink: (link) => `The link between routers ${network.deadPairs[link].join(" and ")} is dead`,
  });

  byId("scale-top").textContent = isWhole ? `${whole(peak)} busy cycles` : "100% busy";
  byId("heat-caption").textContent =
    "Traffic keeps to the right, and the mappers share one scale. The busiest links are outlined in green." +
    (byId("damage").hidden ? "" : " Blue crosses and dashes mark what is dead.");
  const tileName = (tile) => `tile ${tile}`;
  byId("busiest").replaceChildren(
    ...busiestLine("link", loads, linkName, linkLoad),
    ...busiestLine(`sender of the ${noun}`, traffic.injected, tileName, share),
    ...busiestLine(`receiver of the ${noun}`, traffic.ejected, tileName, share),
  );
}

const busiestOf = (loads) => placesOf(loads, largest(loads) || null);

function busiestLine(kind, loads, nameOf, loadWords) {
  const busiest = busiestOf(loads);
  if (!busiest.length) return [];
  const load = loadWords(loads[busiest[0]]);
  const names = busiest.slice(0, MOST_TIES_NAMED).map(nameOf).join(", ");
  const others = busiest.length > MOST_TIES_NAMED ? ` and ${whole(busiest.length - MOST_TIES_NAMED)} more` : "";
  const words = busiest.length > 1 ? `${whole(busiest.length)} tie at ${load}: ${names}${others}` : `${names}, ${load}`;
  return [element("li", {}, `Busiest ${kind}: ${words}`)];
}

function listDamage(network) {
  const lists = Object.entries({
    tile: placesOf(network.tileRole, "dead"),
    router: placesOf(network.routerAlive, false),
    link: network.deadPairs.map((pair) => pair.join("-")),
  }).filter(([, dead]) => dead.length);
  const [summary, list] = byId("damage").children;
  byId("damage").hidden = !lists.length;
  summary.textContent =
    lists.map(([kind, dead]) => `${whole(dead.length)} dead ${kind}${dead.length > 1 ? "s" : ""}`).join(", ");
  list.replaceChildren(...lists.map(([kind, dead]) => element("li", {}, `Dead ${kind}s: ${dead.join(", ")}`)));
}

function drawScale(canvas) {
  canvas.width = data.heat.length;
  const context = canvas.getContext("2d");
  data.heat.forEach((colour, x) => Object.assign(context, { fillStyle: colour }).fillRect(x, 0, 1, 1));
}

drawScale(byId("scale").querySelector("canvas"));
