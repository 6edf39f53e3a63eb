// Sorting and filtering the table of results.

const results = byId("results");
const resultRows = [...results.tBodies[0].rows];

function compareCells(a, b, direction) {
  if (!("value" in a.dataset && "value" in b.dataset)) {
    return direction * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  }
  const [x, y] = [a, b].map((cell) => Number(cell.dataset.value));
  // A missing figure goes last in either direction.
  return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : direction * (x - y);
}

// A heading goes from ascending to descending, and then back to the order of the runs.
function sortBy(heading) {
  const next = { none: "ascending", ascending: "descending", descending: "none" };
  const order = next[heading.getAttribute("aria-sort") ?? "none"];
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const direction = { none: 0, ascending: 1, descending: -1 }[order];
  const column = heading.cellIndex;
  const rows = [...resultRows];
  if (direction) rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], direction));
  for (const row of rows) results.tBodies[0].append(row);
  results.classList.toggle("sorted", direction !== 0);
}

for (const heading of results.tHead.rows[0].cells) heading.onclick = () => sortBy(heading);

byId("filter")?.addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of resultRows) {
    const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
});
