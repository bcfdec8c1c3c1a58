import { el, put, sum } from "./dom.js";
import { clock, moment } from "./language.js";

const lines = 4;
const tickSizes = [1, 2, 3, 5, 10, 15, 20, 30, 40, 60, 90, 120, 180, 300, 600, 900, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400].map((seconds) => seconds * 1000);

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// Chart draws series, each {colour, dashed}, as lines or as stacked columns. It is laid out in percent and coloured by
// the style sheet, so it follows its frame and prints.
export class Chart {
  constructor({ label, series, format, stacked = false }) {
    const paths = series.map(({ colour, dashed }) => svg("path", { class: `${colour} ${stacked ? "area" : "stroke"} ${dashed ? "dashed" : ""}` }));
    const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label });
    plot.append(...paths);
    Object.assign(this, { format, stacked, paths, scale: el("div.scale"), ticks: el("div.ticks") });
    this.node = el("div.chart", el("div.plot", this.scale, plot, this.ticks));
  }

  // draw takes rows in order, step milliseconds apart from start. A row has a value, or null, for each series.
  draw(start, step, rows) {
    if (this.stacked) rows = rows.map((values) => values.map((_, i) => sum(values.slice(0, i + 1))));
    const top = lines * roundUp(Math.max(lines, ...rows.flat()) / lines);
    const at = (row, value) => `${((100 * row) / rows.length).toFixed(2)},${(100 - (100 * value) / top).toFixed(2)}`;
    const edge = (i) => rows.flatMap((values, row) => [at(row, values[i] ?? 0), at(row + 1, values[i] ?? 0)]);
    // A line breaks where it has no value. "h0" leaves a dot for a value that stands alone.
    const line = (i) => rows.map((values, row) => (values[i] === null ? "" : `${(rows[row - 1]?.[i] ?? null) === null ? "M" : "L"}${at(row + 0.5, values[i])}h0`));
    this.paths.forEach((path, i) => path.setAttribute("d", this.stacked ? `M${[...edge(i), ...edge(i - 1).reverse()].join(" ")}Z` : line(i).join("")));
    this.scale.replaceChildren(...Array.from({ length: lines + 1 }, (_, i) => el("div", el("span", this.format(top - (i * top) / lines)))));
    this.#drawTicks(start, step * rows.length);
  }

  #drawTicks(start, span) {
    const format = span > 864e5 ? moment : clock, most = span > 864e5 ? 3 : 4;
    const size = tickSizes.find((size) => span / size <= most) ?? 864e5 * Math.ceil(span / 864e5 / most), ticks = [];
    for (let time = Math.ceil(start / size) * size; time < start + 0.93 * span; time += size) {
      ticks.push(el("span", format(time)));
      ticks.at(-1).style.left = `${(100 * (time - start)) / span}%`;
    }
    this.ticks.replaceChildren(...ticks);
  }
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10].find((n) => n * power >= value && Number.isInteger(n * power));
}

// key gives an entry of a legend, and the function that sets its figure.
export function key({ name, colour, dashed }) {
  const figure = el("b", "–");
  return [el("div.key", el("span", el(`i.swatch.${colour}${dashed ? ".dashed" : ""}`), name), figure), (...shown) => put(figure, ...shown)];
}
