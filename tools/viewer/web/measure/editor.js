// Draws the measurements in a viewport, and lets the user add them and drag their vertices.
import { createDot, createLabel, createPolygonFill, createSegments, listSegments } from "../overlay/shapes.js";
import { computePixelDistance } from "../overlay/viewport.js";
import { createSvgElement } from "../shell/dom.js";
import { showMessage } from "../shell/notifications.js";
import { computeCentroid } from "./geometry.js";
import { KINDS } from "./kinds.js";

const SNAP_DISTANCE_PX = 7;

// For drawing a vertex that lies outside the DSM.
function fillUnknownHeights(points) {
  const knownHeight = points.map(([, , z]) => z).find(Number.isFinite) ?? 0;
  return points.map(([x, y, z]) => [x, y, Number.isNaN(z) ? knownHeight : z]);
}

export class MeasurementEditor {
  draft = null; // The kind and the points of the measurement that is being drawn.
  highlightedPoint = null;
  #lastClick = Promise.resolve();

  constructor(store) {
    this.store = store;
    addEventListener("keydown", (event) => {
      if (!this.draft || event.target.matches("input, select")) return;
      const action = {
        Escape: () => this.startDraft(null),
        Enter: () => this.finishDraft(),
        Backspace: () => this.#removeLastPoint(),
      }[event.key];
      if (!action) return;
      event.preventDefault();
      action();
    });
  }

  addViewport(viewport) {
    viewport.painters.push(() => [
      ...this.store.measurements.flatMap((measurement) => this.#paintMeasurement(viewport, measurement)),
      ...this.#paintDraft(viewport),
      this.highlightedPoint && createDot(viewport, this.highlightedPoint, { radiusPx: 5 }),
    ]);
    viewport.clickHandlers.push((pixel) => {
      // Picking may wait for a tile, but the clicks must keep their order.
      if (this.draft) this.#lastClick = this.#lastClick.catch(() => {}).then(() => this.#addPoint(viewport, pixel));
      return Boolean(this.draft);
    });
    viewport.canvas.addEventListener("pointermove", () => this.draft && viewport.requestOverlayRedraw());
    this.store.addEventListener("change", () => {
      viewport.stage.classList.toggle("is-picking", Boolean(this.draft));
      viewport.requestOverlayRedraw();
    });
  }

  // A `kind` of null cancels the draft.
  startDraft(kind) {
    this.draft = kind && { kind, points: [] };
    this.store.select(kind ? null : this.store.selected);
  }

  get canFinishDraft() {
    return Boolean(this.draft) && this.draft.points.length >= KINDS[this.draft.kind].minPointCount;
  }

  finishDraft() {
    if (!this.canFinishDraft) return;
    const { kind, points } = this.draft;
    this.draft = null;
    this.store.add(kind, points);
  }

  #removeLastPoint() {
    this.draft.points.pop();
    this.store.notify();
  }

  // The second click of a double click is on the last point.
  async #addPoint(viewport, pixel) {
    const { draft } = this;
    if (!draft) return;
    const isAtPixel = (point) => point && computePixelDistance(viewport.project(point), pixel) < SNAP_DISTANCE_PX;
    if (isAtPixel(draft.points.at(-1)) || (KINDS[draft.kind].isClosed && isAtPixel(draft.points[0])))
      return this.finishDraft();
    const point = await viewport.pick(pixel);
    if (point) draft.points.push(point);
    else showMessage("There is no surface to measure at this position.");
    this.store.notify();
  }

  #dragVertex(viewport, measurement, index, event) {
    let lastMove = null;
    this.store.select(measurement);
    viewport.trackDrag(
      event,
      (pixel) => {
        lastMove = Promise.all([viewport.pick(pixel), lastMove]).then(([point]) => {
          if (point) measurement.points[index] = point;
          viewport.requestOverlayRedraw();
        });
      },
      () => lastMove?.then(() => this.store.update(measurement)),
    );
  }

  #paintMeasurement(viewport, measurement) {
    const { kind, name } = measurement;
    const points = fillUnknownHeights(measurement.points);
    const { isClosed } = KINDS[kind];
    const isSelected = measurement === this.store.selected;
    const className = isSelected ? "measurement selected" : "measurement";
    const middleIndex = Math.floor(points.length / 2);
    const labelPoint = computeCentroid(isClosed ? points : points.slice(middleIndex - 1, middleIndex + 1));
    const [[, valueText] = []] = this.store.describe(measurement);
    return [
      isClosed && createPolygonFill(viewport, points, className),
      createSegments(viewport, listSegments(points, isClosed), className),
      ...points.map((point, index) =>
        createDot(viewport, point, {
          className,
          radiusPx: isSelected ? 5 : 3.5,
          onpointerdown: this.draft ? null : (event) => this.#dragVertex(viewport, measurement, index, event),
        }),
      ),
      createLabel(viewport, labelPoint, valueText ? `${name}: ${valueText}` : name),
    ];
  }

  #paintDraft(viewport) {
    if (!this.draft?.points.length) return [];
    const { points, kind } = this.draft;
    const className = "measurement selected";
    const ends = [points.at(-1), ...(KINDS[kind].isClosed ? [points[0]] : [])]
      .map((point) => viewport.project(point))
      .filter(Boolean);
    return [
      createSegments(viewport, listSegments(points, false), className),
      viewport.pointerPixel &&
        createSvgElement("path", {
          class: `line pending ${className}`,
          d: ends.map((pixel) => `M${pixel}L${viewport.pointerPixel}`).join(""),
        }),
      ...points.map((point) => createDot(viewport, point, { className })),
    ];
  }
}
