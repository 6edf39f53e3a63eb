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

const headings = [...results.tHead.rows[0].cells];

// `order` is "ascending" or "descending". Without a heading, the rows are in the order of the runs.
function sortRows(title, order) {
  const heading = headings.find((heading) => heading.textContent === title);
  for (const other of headings) other.removeAttribute("aria-sort");
  const rows = [...resultRows];
  if (heading) {
    const [column, direction] = [heading.cellIndex, order === "descending" ? -1 : 1];
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], direction));
  }
  for (const row of rows) results.tBodies[0].append(row);
  results.classList.toggle("sorted", Boolean(heading));
}

// A heading goes from ascending to descending, and then back to the order of the runs.
function nextSort(heading) {
  const order = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")] ?? null;
  return { sort: order && heading.textContent, order };
}

function filterRows(filter) {
  const words = filter.toLowerCase().split(/\s+/);
  for (const row of resultRows) {
    const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
}
