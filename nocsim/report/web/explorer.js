// The controls, and what is redrawn when they change.

const PLAY_MILLISECONDS = 160;
const ENERGY_COLOURS = ["#0072b2", "#e3d322", "#56b4e9", "#e69f00", "#005a41", "#cc79a7", "#8a9099"];
const ACTIVITY_COLOURS = ["#3a3f47", "#cc79a7", "#ccd1d8", "#8a9099", "#56b4e9"];

// `mapper` is an index that is the same in every scenario. Slice 0 is the whole run.
const view = { scenario: null, runs: [], mapper: null, time: "step", slice: 0 };
let latestRequest = 0;
let player = null;

function chosenEntry() {
  const { entries } = view.scenario;
  const fastest = entries.reduce((a, b) => (b.step_cycles < a.step_cycles ? b : a));
  return entries.find((entry) => entry.index === view.mapper) ?? fastest;
}

const chosenRun = () => view.runs.find((run) => run.entry === chosenEntry());

async function showScenario(index) {
  const request = ++latestRequest;
  const scenario = data.scenarios[index];
  byId("explorer").setAttribute("aria-busy", "true");
  const runs = (await Promise.all(scenario.entries.map(loadRun))).filter(Boolean);
  const networks = {};
  for (const run of runs) {
    run.network = networks[run.networkKey] ??= await unpackJson(data.networks[run.networkKey]);
  }
  if (request !== latestRequest) return;
  Object.assign(view, { scenario, runs });
  byId("scenario").value = index;
  byId("mappers").replaceChildren(
    ...scenario.entries.map(({ label, index }) =>
      element("button", { type: "button", value: index, onclick: () => choose({ mapper: index }) }, label)));
  listSettings(scenario);
  drawAll();
  byId("explorer").setAttribute("aria-busy", "false");
}

function choose(changes) {
  Object.assign(view, changes);
  if (view.scenario) drawAll();
}

function drawAll() {
  const [entry, run] = [chosenEntry(), chosenRun()];
  markChoices(entry);
  drawTrends(view.scenario, entry, view.time);
  byId("drawings").hidden = !run;
  if (!run) {
    byId("limit").textContent =
      "This run's drawings are left out to keep the report small. nocsim's plot functions draw them.";
    return;
  }
  const limit = view.time === "step" ? run.limit : `With ${entry.label}:`;
  byId("limit").textContent = `${limit} ${run[view.time].bound}`;
  byId("source").textContent = data.stepNoun === "trace" ? "Energy leaves out arithmetic and memory." :
    `The drawings are of the first batch with seed ${entry.seed}. Energy is a mean over all batches.`;
  byId("tiles").hidden = view.time !== "step";
  drawMoment();
  drawLatency(view.runs, run, view.time);
  const stack = (id, ...rest) => stackedBars(byId(id), view.runs, run, ...rest);
  const cycles = (amount) => `${whole(amount)} cycles`;
  stack("by-part", (run) => run.byPart, data.partColours, cycles);
  stack("by-activity", (run) => run.byActivity, ACTIVITY_COLOURS, cycles);
  stack("energy", (run) => run.joules, ENERGY_COLOURS, (joules) => withPrefix(joules, "J"));
}

function markChoices(entry) {
  for (const [group, chosen] of [["mappers", entry.index], ["times", view.time]]) {
    for (const button of byId(group).children) {
      button.setAttribute("aria-pressed", button.value === String(chosen));
    }
  }
  for (const row of resultRows) {
    const shown = data.scenarios[row.dataset.scenario].entries[row.dataset.entry];
    row.classList.toggle("chosen", shown === entry);
  }
}

// Everything that follows the slider.
function drawMoment() {
  const run = chosenRun();
  if (!run) return;
  const traffic = run[view.time];
  byId("slider").max = traffic.edges.length - 1;
  byId("slider").value = view.slice = Math.min(view.slice, traffic.edges.length - 1);
  const band = view.slice ? traffic.edges.slice(view.slice - 1, view.slice + 1) : null;
  byId("span").value = band ? `cycles ${band.map(whole).join(" to ")}` : `the whole ${nounFor(view.time)}`;
  drawLoad(run, traffic);
  drawActivity(traffic, band);
  if (view.time === "step") drawTimeline(run, band);
}

function drawLoad({ network, timeline }, traffic) {
  const peak = largest(view.runs.map((run) => largest(run[view.time].busy))) || 1;
  const loads = view.slice ? sliceOf(traffic, view.slice - 1) : traffic.busy;
  const share = (cycles) => `${whole(cycles)} cycles (${percent(cycles / (traffic.cycles || 1))})`;
  const linkName = (link) => `router ${network.src[link]} to ${network.dst[link]}`;
  const linkLoad = (link) => (view.slice ? `${loads[link]}% of this slice` : share(loads[link]));
  const describeTile = (tile) => !network.tileAlive[tile] ? `Tile ${tile} is dead` : [
    `Tile ${tile}, over the whole ${nounFor(view.time)}`,
    `sends for ${share(traffic.injected[tile])}`,
    `receives for ${share(traffic.ejected[tile])}`,
    ...(view.time === "step" ? [`computes for ${share(timeline.computeCycles[tile])}`] : []),
    `stall cycles at router ${network.tileRouter[tile]}: ${whole(traffic.stalls[network.tileRouter[tile]])}`,
  ].join("\n");
  const heat = Array.from(loads, (load) => load / (view.slice ? 100 : peak));
  drawHeat(network, heat, (link) => `Link from ${linkName(link)}\nbusy for ${linkLoad(link)}`, describeTile);

  byId("scale-top").textContent = view.slice ? "100% busy" : `${whole(peak)} busy cycles`;
  const damaged = network.deadLinks.link.length || [...network.tileAlive, ...network.routerAlive].includes(false);
  byId("heat-caption").textContent =
    "Traffic keeps to the right, and the mappers share one scale. Point at a link or tile for its figures." +
    (damaged ? " Blue crosses and dots mark what is dead." : "");
  const busiest = (name, values, describe) => {
    const most = largest(values);
    return most ? [element("li", {}, `Busiest ${name}: ${describe(values.indexOf(most), most)}`)] : [];
  };
  const port = (tile, cycles) => `tile ${tile}, ${share(cycles)}`;
  byId("busiest").replaceChildren(
    ...busiest("link", loads, (link) => `${linkName(link)}, ${linkLoad(link)}`),
    ...busiest(`sender of the ${nounFor(view.time)}`, traffic.injected, port),
    ...busiest(`receiver of the ${nounFor(view.time)}`, traffic.ejected, port),
  );
}

function listSettings(scenario) {
  byId("settings-title").textContent = `Every setting of ${scenario.title}`;
  const settings = Object.entries({ ...data.settings, ...scenario.settings });
  const lines = [["graph", scenario.graph], ["wafer", scenario.wafer], ...settings];
  byId("settings").replaceChildren(
    ...lines.filter(([, value]) => value !== null).map((pair) => element("li", {}, pair.join(" = "))));
}

function setPlaying(playing) {
  clearInterval(player);
  player = playing ? setInterval(playOneSlice, PLAY_MILLISECONDS) : null;
  byId("play").textContent = playing ? "Pause" : "Play";
}

function playOneSlice() {
  view.slice = (view.slice + 1) % (Number(byId("slider").max) + 1);
  if (!view.slice) setPlaying(false);
  drawMoment();
}

data.scenarios.forEach(({ title }, index) => byId("scenario").add(new Option(title, index)));
byId("scenario").onchange = ({ target }) => showScenario(target.value);
for (const button of byId("times").children) button.onclick = () => choose({ time: button.value });
byId("play").onclick = () => setPlaying(!player);
byId("slider").oninput = ({ target }) => {
  setPlaying(false);
  view.slice = Number(target.value);
  drawMoment();
};
for (const row of resultRows) {
  row.onclick = () => {
    view.mapper = data.scenarios[row.dataset.scenario].entries[row.dataset.entry].index;
    showScenario(row.dataset.scenario);
    byId("explorer").scrollIntoView({ behavior: "smooth" });
  };
}
addEventListener("resize", () => choose({}));
byId("scale").querySelector("i").style.background = `linear-gradient(to right, ${data.heat})`;
showScenario(data.opening);
