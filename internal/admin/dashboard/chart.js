import { el, clock, sum } from "./dom.js";

const longest = 300_000;
const shortest = 60_000;

// onInterval passes each pair of consecutive samples of the stats. The counters are cumulative, so a
// restart or a long silence starts again, and shows as a gap.
export function onInterval(feed, listener) {
  let last;
  feed.onData((now) => {
    const before = last;
    last = now;
    const from = Date.parse(before?.now), to = Date.parse(now.now);
    if (before?.started_at === now.started_at && to > from && to - from < 15_000) listener({ before, now, from, to });
  });
}

// Chart draws up to five minutes of series, each {colour, dashed}, as lines or as stacked areas.
export class Chart {
  #points = [];

  constructor({ label, series, format, stacked = false }) {
    Object.assign(this, { series, format, stacked, canvas: el("canvas", { role: "img", ariaLabel: label }) });
    this.node = el("div.chart", this.canvas);
    new ResizeObserver(() => this.#draw()).observe(this.node);
  }

  // add takes a value, or null, for each series.
  add(from, to, values) {
    if (this.stacked) values = values.map((_, i) => sum(values.slice(0, i + 1)));
    this.#points = [...this.#points.filter((p) => p.to > to - longest && p.to <= from), { from, to, values }];
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.node;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d"), style = getComputedStyle(this.node), em = parseFloat(style.fontSize);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    pen.scale(devicePixelRatio, devicePixelRatio);

    const end = this.#points.at(-1)?.to ?? Date.now();
    const span = Math.max(shortest, end - (this.#points[0]?.to ?? end));
    const step = roundUp(Math.max(4, ...this.#points.flatMap((p) => p.values)) / 4);
    const left = 4.2 * em, bottom = height - 1.7 * em;
    const x = (time) => width - ((end - time) / span) * (width - left);
    const y = (value) => bottom - (value / (4 * step)) * (bottom - em / 2);

    Object.assign(pen, { font: `${em}px ${style.fontFamily}`, textAlign: "right", textBaseline: "middle", lineJoin: "round" });
    for (let value = 0; value <= 4 * step; value += step) {
      pen.fillStyle = colour("line");
      pen.fillRect(left, Math.round(y(value)), width, 1);
      pen.fillStyle = colour("faint");
      pen.fillText(this.format(value), left - em / 2, y(value));
    }
    pen.textAlign = "center";
    const tick = [15e3, 30e3, 60e3].find((tick) => x(tick) - x(0) > 7 * em) ?? 120e3;
    for (let time = end - (end % tick); x(time) > left; time -= tick) {
      if (x(time) < width - 2.5 * em) pen.fillText(clock(time), x(time), height - 0.6 * em);
    }
    for (let i = this.series.length - 1; i >= 0; i--) {
      pen.fillStyle = pen.strokeStyle = colour(this.series[i].colour);
      pen.setLineDash(this.series[i].dashed ? [3, 4] : []);
      for (const run of this.#runs(i)) {
        const edge = run.map((p) => [x(p.to), y(p.values[i])]);
        if (this.stacked) drawArea(pen, edge, run.map((p) => [x(p.to), y(p.values[i - 1] ?? 0)]));
        else drawLine(pen, edge);
      }
    }
  }

  // #runs splits a series where it has no value, or the gateway did not answer.
  #runs(i) {
    const runs = [];
    for (const point of this.#points.filter((p) => p.values[i] !== null)) {
      if (runs.at(-1)?.at(-1).to === point.from) runs.at(-1).push(point);
      else runs.push([point]);
    }
    return runs;
  }
}

function trace(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

function drawArea(pen, top, floor) {
  trace(pen, [...top, ...floor.reverse()]);
  pen.globalAlpha = 0.8;
  pen.fill();
  pen.globalAlpha = 1;
}

function drawLine(pen, points) {
  if (points.length === 1) return pen.fillRect(points[0][0] - 1.5, points[0][1] - 1.5, 3, 3);
  trace(pen, points);
  pen.lineWidth = 2;
  pen.stroke();
}

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 5, 6, 8, 10].find((n) => n * power >= value);
}

// key gives an entry of a legend, and the node for its figure.
export function key({ name, colour, dashed }) {
  const figure = el("b", "–");
  return [el("div.key", el("span", el(`i.swatch.${colour}${dashed ? ".dashed" : ""}`), name), figure), figure];
}
