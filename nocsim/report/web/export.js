// Saving the table as CSV, and any figure as SVG.

const NOT_IN_A_FIGURE = "button, input, details, figcaption, #busiest, [hidden]";
const SVG_BORDER_PIXELS = 8;
const SVG_STYLES = ["fill", "stroke", "font-size"];

function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
}

// The rows as they are sorted and filtered, with numbers in full.
function tableCsv() {
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const quoted = (text) => `"${text.replace(/^[=+@\t\r-]/, "'$&").replaceAll('"', '""')}"`;
  const field = ({ dataset: { value }, textContent }) =>
    value === undefined ? quoted(textContent) : isFinite(value) ? value : "";
  const titles = headings.map(({ textContent, dataset: { unit } }) =>
    quoted(unit ? `${textContent} (${unit})` : textContent));
  const rows = [...results.tBodies[0].rows].filter((row) => !row.hidden).map((row) => [...row.cells].map(field));
  return [titles, ...rows].map((fields) => `${fields.join(",")}\n`).join("");
}

// Copy what the page has laid out into plain SVG, which a drawing program can edit.
function figureSvg(figure) {
  const shapes = [];
  const visit = (node) => {
    if (node instanceof Text) return shapes.push(...textShapes(figure, node));
    if (node.matches(NOT_IN_A_FIGURE)) return;
    const { x, y, width, height } = boxWithin(figure, node);
    const box = { x, y, width, height };
    if (node instanceof SVGSVGElement) {
      shapes.push(svgElement("svg", { ...box, overflow: "visible" }, styledCopy(node)));
    } else if (node instanceof HTMLCanvasElement) {
      shapes.push(svgElement("image", { ...box, href: node.toDataURL(), preserveAspectRatio: "none" }));
    } else if (node.matches("i")) {
      shapes.push(svgElement("rect", { ...box, fill: node.style.backgroundColor }));
    } else {
      node.childNodes.forEach(visit);
    }
  };
  visit(figure);
  const bottom = largest(shapes.map((shape) => sum(["y", "height"].map((name) => Number(shape.getAttribute(name))))));
  const [width, height] = [figure.clientWidth, bottom].map((length) => Math.ceil(length) + 2 * SVG_BORDER_PIXELS);
  const viewBox = [-SVG_BORDER_PIXELS, -SVG_BORDER_PIXELS, width, height].join(" ");
  const frame = { width, height, viewBox, "font-family": getComputedStyle(figure).fontFamily };
  const title = svgElement("title", {}, byId("shown").textContent);
  return new XMLSerializer().serializeToString(svgElement("svg", frame, title, ...shapes));
}

// The style sheet stays behind, so its colours go into the copy.
function styledCopy(chart) {
  const copy = chart.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  chart.querySelectorAll("*").forEach((shape, at) => {
    for (const name of SVG_STYLES) copies[at].setAttribute(name, getComputedStyle(shape).getPropertyValue(name));
  });
  return copy;
}

// One shape for each line that the text was broken into.
function textShapes(figure, node) {
  const style = getComputedStyle(node.parentElement);
  const lines = [];
  for (const { 0: letter, index } of node.data.trimEnd().matchAll(/./gu)) {
    const range = new Range();
    range.setStart(node, index);
    range.setEnd(node, index + letter.length);
    const { x, y, height } = boxWithin(figure, range);
    const baseline = y + 0.8 * height;
    if (lines.at(-1)?.y === baseline) lines.at(-1).text += letter;
    else if (letter.trim()) lines.push({ x, y: baseline, text: letter });
  }
  const font = { fill: style.color, "font-size": style.fontSize, "font-weight": style.fontWeight };
  return lines.map(({ x, y, text }) => svgElement("text", { x, y, ...font }, text));
}

function saveButton() {
  const onclick = ({ target: { parentElement: figure } }) => {
    const words = `${figure.querySelector("h3").textContent} ${byId("shown").textContent}`;
    const name = words.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_").slice(0, 120);
    download(`${name}.svg`, "image/svg+xml", figureSvg(figure));
  };
  return element("button", { type: "button", className: "save", onclick }, "Save as SVG");
}

byId("save-table").onclick = () => download("table.csv", "text/csv", tableCsv());
for (const figure of document.querySelectorAll("figure")) figure.prepend(saveButton());
