// The chart of a profile.
/* global formatTickValue, roundDownToNiceNumber */
import { createButton, createElement, createRow, createSvgElement, downloadText } from "../shell/dom.js";
import { formatNumber } from "../shell/frame.js";

const MARGINS_PX = { left: 52, right: 14, top: 8, bottom: 20 };

function listTicks(min, max, minCount) {
  const step = roundDownToNiceNumber((max - min) / minCount);
  const first = Math.ceil(min / step);
  return Array.from({ length: Math.floor(max / step) - first + 1 }, (_, index) => (first + index) * step);
}

export class ProfileChart {
  #result = null;

  // `onHover` takes the sample under the pointer, or null.
  constructor({ onHover, onClose }) {
    this.title = createElement("strong", { className: "ellipsis" });
    this.readout = createElement("span", { className: "note" });
    this.svg = createSvgElement("svg");
    this.cursor = createSvgElement("path", { class: "cursor" });
    this.element = createElement(
      "div",
      { className: "floating profile", hidden: true },
      createRow(
        this.title,
        this.readout,
        createButton("Download CSV", () => this.#downloadCsv()),
        createButton("×", onClose, { className: "icon", ariaLabel: "Close" }),
      ),
      this.svg,
    );
    this.svg.onpointermove = (event) =>
      onHover(this.#showCursor(event.clientX - this.svg.getBoundingClientRect().left));
    this.svg.onpointerleave = () => onHover(this.#showCursor(null));
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  // A `measurement` of null hides the chart.
  show(measurement, frame) {
    Object.assign(this, { frame, name: measurement?.name });
    this.#result = measurement?.result;
    this.element.hidden = !this.#result;
    this.title.textContent = `${this.name}: height (${frame.heightUnit}) by distance (${frame.lengthUnit})`;
    this.#draw();
  }

  #getDistance(sample) {
    return sample.distance_m / this.frame.metersPerLengthUnit;
  }

  #draw() {
    const { width, height } = this.svg.getBoundingClientRect();
    if (!this.#result || width === 0) return;
    const { samples, min_height: minHeight, max_height: maxHeight } = this.#result;
    const length = this.#getDistance(samples.at(-1));
    const padding = Math.max(0.08 * (maxHeight - minHeight), 1e-3 * length);
    const [bottomHeight, topHeight] = [minHeight - padding, maxHeight + padding];
    const [left, right, top, bottom] = [
      MARGINS_PX.left,
      width - MARGINS_PX.right,
      MARGINS_PX.top,
      height - MARGINS_PX.bottom,
    ];
    const toX = (distance) => left + ((right - left) * distance) / length;
    const toY = (value) => bottom - ((bottom - top) * (value - bottomHeight)) / (topHeight - bottomHeight);
    Object.assign(this, { toX, top, bottom });
    const createTick = (path, x, y, anchor, value) => [
      createSvgElement("path", { class: "grid", d: path }),
      createSvgElement("text", { x, y, "text-anchor": anchor }, formatTickValue(value)),
    ];
    // A missing height interrupts the line.
    const surfacePath = samples
      .map((sample, index) =>
        sample.height === null
          ? ""
          : `${Number.isFinite(samples[index - 1]?.height) ? "L" : "M"}${toX(this.#getDistance(sample))},${toY(sample.height)}`,
      )
      .join("");
    this.svg.replaceChildren(
      ...listTicks(0, length, 5).flatMap((value) =>
        createTick(`M${toX(value)},${top}V${bottom}`, toX(value), bottom + 14, "middle", value),
      ),
      ...listTicks(bottomHeight, topHeight, 3).flatMap((value) =>
        createTick(`M${left},${toY(value)}H${right}`, left - 6, toY(value) + 4, "end", value),
      ),
      createSvgElement("path", { class: "surface", d: surfacePath }),
      this.cursor,
    );
  }

  // Returns the sample with a height that is nearest to `x`.
  #showCursor(x) {
    const computeOffset = (sample) => Math.abs(this.toX(this.#getDistance(sample)) - x);
    const sample =
      x === null
        ? null
        : this.#result.samples
            .filter(({ height }) => height !== null)
            .reduce((best, other) => (!best || computeOffset(other) < computeOffset(best) ? other : best), null);
    this.cursor.setAttribute("d", sample ? `M${this.toX(this.#getDistance(sample))},${this.top}V${this.bottom}` : "");
    this.readout.textContent = !sample
      ? ""
      : `Height ${formatNumber(sample.height, this.frame.getDecimalCount(2))} at ${this.frame.formatLength(sample.distance_m)}`;
    return sample;
  }

  #downloadCsv() {
    const columns = ["distance_m", "x", "y", "height"];
    const rows = this.#result.samples.map((sample) => columns.map((column) => sample[column]));
    downloadText(`${this.name}.csv`, [columns, ...rows].map((row) => `${row.join()}\n`).join(""));
  }
}
