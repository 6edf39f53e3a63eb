// The tooltip, for a pointer, a finger and the keyboard.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAGE_KEYS = { PageUp: -1, PageDown: 1 };

// A pointer rests at a point of the window. A tap or a key pins the tip to a point of the target.
let pointed = null; // {target, x, y, pinned}

function pointAt(place) {
  pointed = place;
  refreshTip();
}

// Call this after drawing, because the figures under a resting pointer may have changed.
function refreshTip() {
  const [tip, cursor] = [byId("tip"), byId("cursor")];
  tip.hidden = cursor.hidden = true;
  if (!pointed) return;
  const box = pointed.target.getBoundingClientRect();
  const [x, y] = pointed.pinned ? [box.x + pointed.x, box.y + pointed.y] : [pointed.x, pointed.y];
  if (y < Math.max(box.top, 0) || y >= Math.min(box.bottom, innerHeight)) return;
  tip.textContent = pointed.target.describe(x - box.x, y - box.y) ?? "";
  tip.hidden = !tip.textContent;
  cursor.hidden = tip.hidden || !pointed.pinned;
  cursor.style.inset = `${y}px auto auto ${x}px`;
  tip.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + 14 + tip.offsetHeight < innerHeight ? y + 14 : y - 14 - tip.offsetHeight}px`;
}

// `describe(x, y)` gives the text for a point of the target, or nothing. `stops()` lists the
// points that the keyboard visits, starting with the first.
function showTips(target, describe, stops) {
  Object.assign(target, { describe, tabIndex: 0, role: "application" });
  const pin = ([x, y]) => pointAt({ target, x, y, pinned: true });
  target.onpointermove = ({ pointerType, x, y }) => pointerType === "touch" || pointAt({ target, x, y });
  target.onpointerleave = () => pointed?.pinned || pointAt(null);
  target.onpointerup = ({ pointerType, x, y }) => {
    const box = target.getBoundingClientRect();
    if (pointerType === "touch") pin([x - box.x, y - box.y]);
  };
  target.onblur = () => pointed?.pinned && pointed.target === target && pointAt(null);
  target.onkeydown = (event) => {
    if (event.key === "Escape") pointAt(null);
    if (!(event.key in ARROWS || event.key in PAGE_KEYS)) return;
    event.preventDefault();
    const started = pointed?.pinned && pointed.target === target;
    const stop = started ? nextStop(stops(), pointed, event.key) : stops()[0];
    if (!stop) return;
    const y = target.getBoundingClientRect().y + stop[1];
    if (y < 0.15 * innerHeight || y > 0.95 * innerHeight) scrollBy(0, y - innerHeight / 2);
    pin(stop);
  };
}

// An arrow goes to the nearest stop on that side. Page Up and Page Down visit every stop in turn.
function nextStop(stops, { x, y }, key) {
  if (key in PAGE_KEYS) {
    const at = stops.findLastIndex((stop) => stop[0] === x && stop[1] === y);
    return stops.at((at + PAGE_KEYS[key]) % stops.length);
  }
  const [dx, dy] = ARROWS[key];
  let [next, least] = [null, Infinity];
  for (const stop of stops) {
    const ahead = (stop[0] - x) * dx + (stop[1] - y) * dy;
    const cost = ahead + 2 * Math.abs((stop[0] - x) * dy + (stop[1] - y) * dx);
    if (ahead > 0.01 && cost < least) [next, least] = [stop, cost];
  }
  return next;
}

addEventListener("scroll", refreshTip);
