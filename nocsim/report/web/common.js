// The page's data, and small tools. Users' names only ever reach the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const ROLE_WORDS = { dead: "is dead", idle: "is idle", memory: "is a memory tile" };
const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svgElement(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Math.max(...values) overflows the stack on a large wafer.
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const placesOf = (values, wanted) => [...values.keys()].filter((at) => values[at] === wanted);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const whole = (value) => Math.round(value).toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const colourOf = (style) => data.colours[style % data.colours.length];
const nounFor = (time) => (time === "step" ? data.stepNoun : time);

function withPrefix(value, unit = "") {
  const power = value ? Math.min(4, Math.max(-4, Math.floor(Math.log10(value) / 3))) : 0;
  const prefix = ["p", "n", "µ", "m", "", "k", "M", "G", "T"][power + 4];
  const digits = (value / 1000 ** power).toPrecision(3);
  return unit && value ? `${digits.includes("e") ? Number(digits) : digits} ${prefix}${unit}` : `${Number(digits)}${prefix}`;
}

// Round numbers from 0 up to `top`.
function ticksUpTo(top) {
  const size = 10 ** Math.floor(Math.log10(top / 6));
  const step = Math.max(1, size * [1, 2, 5, 10].find((factor) => top / (size * factor) <= 6));
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, index) => index * step);
}

async function unpack(text) {
  const packed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const unpackJson = async (text) => JSON.parse(new TextDecoder().decode(await unpack(text)));

// Everything that is drawn of one run, or null if it was left out to keep the file small.
async function loadRun(entry) {
  const { detail } = entry;
  if (!detail) return null;
  const run = await unpackJson(detail.summary);
  run.step.slices = await unpack(detail.step);
  run.exchange.slices = await unpack(detail.exchange);
  run.timeline.cells = await unpack(detail.timeline);
  return { ...run, entry, networkKey: detail.network };
}

// Size a canvas so that it is sharp on paper too, and return a context that draws in CSS pixels.
function freshContext(canvas, height) {
  const [width, density] = [canvas.clientWidth, Math.max(2, devicePixelRatio)];
  canvas.width = Math.round(width * density);
  canvas.height = Math.round(height * density);
  const context = canvas.getContext("2d");
  context.scale(density, density);
  return context;
}

// Where an element or a range of text is, from the top left corner of `frame`.
function boxWithin(frame, node) {
  const [outer, { x, y, width, height }] = [frame, node].map((each) => each.getBoundingClientRect());
  return { node, x: x - outer.x, y: y - outer.y, width, height };
}

function swatch(colour, label) {
  return element("span", {}, element("i", { style: `background: ${colour}` }), label);
}
