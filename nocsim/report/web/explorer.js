// The controls, and what is redrawn when they change.

const PLAY_MILLISECONDS = 160;
const ENERGY_COLOURS = ["#0072b2", "#e3d322", "#56b4e9", "#e69f00", "#005a41", "#cc79a7", "#8a9099"];
const ACTIVITY_COLOURS = ["#3a3f47", "#cc79a7", "#ccd1d8", "#8a9099", "#56b4e9"];

// What the reader has chosen, which the page's address holds too. A null `cycle` is the whole run.
const UNCHOSEN = {
  case: data.scenarios[data.opening].title, mapper: null, time: "step", cycle: null, sort: null, order: null, filter: "",
};
const view = { ...UNCHOSEN, scenario: null, runs: [] };
let latestRequest = 0;
let player = null;

function chosenEntry() {
  const { entries } = view.scenario;
  const fastest = entries.reduce((a, b) => (b.step_cycles < a.step_cycles ? b : a));
  return entries.find((entry) => entry.label === view.mapper) ?? fastest;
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
  Object.assign(view, { scenario, runs, case: scenario.title });
  byId("scenario").value = index;
  byId("mappers").replaceChildren(
    ...scenario.entries.map(({ label, index }) =>
      element("button", { type: "button", value: index, onclick: () => choose({ mapper: label }) }, label)));
  listSettings(scenario);
  drawAll();
  byId("explorer").setAttribute("aria-busy", "false");
}

function choose(changes) {
  Object.assign(view, changes);
  if (view.scenario) drawAll();
}

function arrangeTable(changes) {
  Object.assign(view, changes);
  sortRows(view.sort, view.order);
  filterRows(view.filter);
  writeAddress();
}

function writeAddress() {
  const chosen = Object.keys(UNCHOSEN).filter((key) => view[key] !== UNCHOSEN[key]);
  // A resumed sweep's report may open on another case, so a link names its own.
  const keys = chosen.length ? new Set(["case", ...chosen]) : [];
  const query = String(new URLSearchParams([...keys].map((key) => [key, view[key]])));
  if (query || location.hash.includes("=")) history.replaceState(null, "", `#${query}`);
}

async function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const key in UNCHOSEN) view[key] = given.get(key) ?? UNCHOSEN[key];
  if (view.time !== "exchange" || byId("times").hidden) view.time = "step";
  view.cycle = /^\d+$/.test(view.cycle) ? Number(view.cycle) : null;
  byId("filter").value = view.filter;
  byId("filter").hidden &&= !view.filter;
  arrangeTable({});
  const index = data.scenarios.findIndex(({ title }) => title === view.case);
  await showScenario(index < 0 ? data.opening : index);
  if (given.has("case")) (given.has("sort") || given.has("filter") ? results : byId("explorer")).scrollIntoView();
}

function drawAll() {
  const [entry, run] = [chosenEntry(), chosenRun()];
  markChoices(entry);
  byId("shown").textContent = `${view.case}, with ${entry.label}`;
  drawTrends(view.scenario, entry, view.time);
  byId("drawings").hidden = !run;
  if (!run) {
    byId("limit").textContent =
      "This run's drawings are left out to keep the report small. nocsim's plot functions draw them.";
    return drawMoment();
  }
  const limit = view.time === "step" ? run.limit : `With ${entry.label}:`;
  byId("limit").textContent = `${limit} ${run[view.time].bound}`;
  byId("source").textContent = data.stepNoun === "trace" ? "Energy leaves out arithmetic and memory." :
    `The drawings are of the first batch with seed ${entry.seed}. Energy is a mean over all batches.`;
  byId("tiles").hidden = view.time !== "step";
  listDamage(run.network);
  drawLatency(view.runs, run, view.time);
  const stack = (id, ...rest) => stackedBars(byId(id), view.runs, run, ...rest);
  const cycles = (amount) => `${whole(amount)} cycles`;
  stack("by-part", (run) => run.byPart, data.partColours, cycles);
  stack("by-activity", (run) => run.byActivity, ACTIVITY_COLOURS, cycles);
  stack("energy", (run) => run.joules, ENERGY_COLOURS, (joules) => withPrefix(joules, "J"));
  drawMoment();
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
  if (run) {
    const traffic = run[view.time];
    const slice = view.cycle === null ? null : traffic.edges.findLastIndex((edge) => edge <= view.cycle);
    const hasEnded = view.cycle !== null && view.cycle >= traffic.edges.at(-1);
    const band = slice === null || hasEnded ? null : traffic.edges.slice(slice, slice + 2);
    const noun = nounFor(view.time);
    const phase = band && view.time === "step" ? phaseWords(run, band) : "";
    byId("span").value = band ? `cycles ${band.map(whole).join(" to ")}` :
      hasEnded ? `cycle ${whole(view.cycle)}, after this ${noun} ended at ${whole(traffic.cycles)}` : `the whole ${noun}`;
    byId("phase").value = phase;
    byId("slider").max = traffic.edges.length - 1;
    byId("slider").value = slice === null ? 0 : slice + 1;
    byId("slider").setAttribute("aria-valuetext", `${byId("span").value} ${phase}`);
    drawLoad(run, view.runs, view.time, slice);
    drawActivity(traffic, band);
    if (view.time === "step") drawTimeline(run, band);
  }
  refreshTip();
  writeAddress();
}

// Position 0 is the whole run. The slice's middle cycle is kept, since other runs have other slices.
function slideTo(position) {
  const edges = chosenRun()?.[view.time].edges ?? [];
  const inside = position > 0 && position < edges.length;
  view.cycle = inside ? Math.floor((edges[position - 1] + edges[position]) / 2) : null;
  drawMoment();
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
  slideTo(Number(byId("slider").value) + 1);
  if (view.cycle === null) setPlaying(false);
}

data.scenarios.forEach(({ title }, index) => byId("scenario").add(new Option(title, index)));
byId("scenario").onchange = ({ target }) => showScenario(target.value);
for (const button of byId("times").children) button.onclick = () => choose({ time: button.value });
byId("play").onclick = () => setPlaying(!player);
byId("slider").oninput = ({ target }) => {
  setPlaying(false);
  slideTo(Number(target.value));
};
for (const heading of headings) heading.onclick = () => arrangeTable(nextSort(heading));
byId("filter").oninput = ({ target }) => arrangeTable({ filter: target.value });
for (const row of resultRows) {
  row.onclick = () => {
    view.mapper = data.scenarios[row.dataset.scenario].entries[row.dataset.entry].label;
    showScenario(row.dataset.scenario);
    byId("scenario").focus({ preventScroll: true });
    byId("explorer").scrollIntoView({ behavior: "smooth" });
  };
  row.onkeyup = ({ key }) => key === "Enter" && row.click();
}
addEventListener("resize", () => choose({}));
addEventListener("hashchange", () => location.hash.includes("=") && followAddress());
followAddress();
