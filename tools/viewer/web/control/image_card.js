// One image of the selected point: its pane, its mark, proposal and prediction, and the buttons for them.
import { getJson } from "../shell/api.js";
import { createButton, createElement } from "../shell/dom.js";
import { acceptProposals, findMark, removeMark, setMark } from "./edits.js";
import { clamp, ImagePane } from "./image_pane.js";

// Below this scale a click is less precise than a pixel, so it zooms in instead of marking.
const MIN_MARKING_SCALE = 1;
const COLORS = { marked: "#3dff8b", outlier: "#ff5252", proposed: "#ffd23d", predicted: "#4dc3ff", other: "#fff" };

// The dark outline keeps a symbol visible on any background.
function strokeOutlined(context, color, addPath) {
  context.beginPath();
  addPath();
  for (const [strokeStyle, lineWidth] of [["#000a", 3], [color, 1.3]]) Object.assign(context, { strokeStyle, lineWidth }).stroke();
}

function drawCrosshair(context, color, [x, y]) {
  strokeOutlined(context, color, () => {
    // Diagonal, so that it does not cover the edges of a target that is aligned with the image.
    for (const [dx, dy] of [[1, 1], [1, -1], [-1, 1], [-1, -1]]) {
      context.moveTo(x + 3 * dx, y + 3 * dy);
      context.lineTo(x + 14 * dx, y + 14 * dy);
    }
    context.rect(x - 0.25, y - 0.25, 0.5, 0.5);
  });
}

function drawCircle(context, color, [x, y], radius) {
  strokeOutlined(context, color, () => context.arc(x, y, radius, 0, 2 * Math.PI));
}

export class ImageCard {
  #store;
  #image;
  #getMarkingScale;
  #pane;
  #status = createElement("span", { className: "status" });
  #zoomLabel = createElement("span", { className: "zoom" });
  #errorLabel = createElement("p", { className: "callout error", hidden: true });
  #acceptButton = createButton("✓", () => this.acceptProposal(), { className: "icon accept", title: "Accept (Enter)" });
  #removeButton = createButton("×", () => this.removeMark(), { className: "icon remove", title: "Remove (Delete)" });
  #viewport;
  #otherPoints = [];
  // The pixel and standard deviation on which the view was last centered.
  #focusKey = null;

  constructor(store, image, getMarkingScale, onEnlarge) {
    this.#store = store;
    this.#image = image;
    this.#getMarkingScale = getMarkingScale;
    this.#pane = new ImagePane(image, {
      onClick: (pixel) => this.#handleClick(pixel),
      onViewChange: (error) => this.#showViewState(error),
      drawOverlay: (context) => this.#drawOverlay(context),
    });
    this.#viewport = createElement("div", { className: "viewport" }, this.#pane.canvas, this.#zoomLabel, this.#errorLabel);
    this.element = createElement("figure", { className: "image-card" },
      createElement("figcaption", {}, createElement("span", { className: "ellipsis", title: image.name }, image.name),
                    this.#status, this.#acceptButton, this.#removeButton,
                    createButton("▣", () => this.toggleWholeImage(), { className: "icon whole", title: "Whole image (W)" }),
                    createButton("⤢", onEnlarge, { className: "icon enlarge", title: "Enlarge (F)" })),
      this.#viewport);
    this.element.dataset.image = image.name;
  }

  get #mark() { return findMark(this.#store.selectedPoint?.marks ?? [], this.#image.name); }
  get #proposal() { return findMark(this.#store.selectedPoint?.proposals ?? [], this.#image.name); }
  get #prediction() { return findMark(this.#store.views, this.#image.name); }

  // Shows the store's state. The element must be in the document.
  update() {
    const { state, selectedIndex, selectedPoint } = this.#store;
    const evaluation = state.evaluation.points[selectedIndex];
    const markIndex = selectedPoint?.marks.indexOf(this.#mark) ?? -1;
    const errorPx = evaluation?.reprojection_errors_px[markIndex] ?? null;
    const isOutlier = errorPx !== null && evaluation.is_mark_outlier[markIndex];
    const [kind, text] = this.#mark ? [isOutlier ? "outlier" : "marked", errorPx === null ? "marked" : `${errorPx.toFixed(2)} px`]
      : this.#proposal ? ["proposed", "proposed"] : ["predicted", this.#prediction?.is_occluded ? "may be hidden" : ""];
    this.element.dataset.kind = kind;
    this.#status.textContent = text;
    this.#acceptButton.hidden = kind !== "proposed";
    this.#removeButton.hidden = kind === "predicted";

    const { width, height } = this.#viewport.getBoundingClientRect();
    this.#pane.activate([width, height]);
    // A marked image keeps its view, so that the mark can be corrected.
    const focus = this.#proposal ?? this.#prediction;
    const focusKey = JSON.stringify([focus?.pixel, focus?.stddev_px]);
    if (this.#focusKey === null || (!this.#mark && focus && focusKey !== this.#focusKey)) this.#focusOnPoint();
    this.#focusKey = focusKey;
    getJson("api/control/image-points", { image: this.#image.name }).then((points) => {
      this.#otherPoints = points.filter(({ point_index: index }) => index !== selectedIndex);
      this.#pane.draw();
    });
  }

  deactivate() { this.#pane.deactivate(); }
  zoomBy(factor) { this.#pane.zoomBy(factor); }

  toggleWholeImage() {
    if (this.#pane.isFitted) this.#focusOnPoint();
    else this.#pane.setView([0, 0], 0);
  }

  acceptProposal() { return this.#proposal && this.#editPoint((point) => acceptProposals(point, this.#image.name)); }
  removeMark() { return (this.#mark ?? this.#proposal) && this.#editPoint((point) => removeMark(point, this.#image.name)); }

  // `direction` is a unit vector on the screen. The step is one CSS pixel.
  nudgeMark(direction) {
    const { name, width, height } = this.#image;
    const [dx, dy] = this.#pane.toImageDirection(direction).map((value) => value / Math.max(this.#pane.scale, 1));
    return this.#mark && this.#editPoint((point) => {
      const pixel = findMark(point.marks, name)?.pixel;
      if (pixel) setMark(point, name, [clamp(pixel[0] + dx, 0, width), clamp(pixel[1] + dy, 0, height)]);
    });
  }

  // The selection may change before a queued edit runs.
  #editPoint(modify) {
    const index = this.#store.selectedIndex;
    return this.#store.editProject((project) => modify(project.points[index]));
  }

  #focusOnPoint() {
    const { pixel, stddev_px: stddevPx = 0 } = this.#mark ?? this.#proposal ?? this.#prediction ?? {};
    if (!pixel) return this.#pane.setView([0, 0], 0);
    const halfSide = Math.min(this.#viewport.clientWidth, this.#viewport.clientHeight) / 2;
    this.#pane.setView(pixel, Math.min(this.#getMarkingScale(), halfSide / (2.5 * stddevPx)));
  }

  #handleClick(pixel) {
    const { scale } = this.#pane;
    if (scale < MIN_MARKING_SCALE || !this.#store.selectedPoint) {
      return this.#pane.setView(pixel, clamp(4 * scale, MIN_MARKING_SCALE, Math.max(scale, 2 * MIN_MARKING_SCALE)));
    }
    this.#pane.zoomAt(pixel, Math.max(scale, this.#getMarkingScale()));
    return this.#editPoint((point) => setMark(point, this.#image.name, pixel));
  }

  #showViewState(error) {
    const { scale, canvas } = this.#pane;
    canvas.className = scale < MIN_MARKING_SCALE ? "coarse" : "";
    this.#zoomLabel.textContent = `${Math.round(100 * scale)}%`;
    Object.assign(this.#errorLabel, { textContent: error, hidden: !error });
  }

  #drawOverlay(context) {
    const toCanvas = (pixel) => this.#pane.toCanvasPosition(pixel);
    context.font = "11px system-ui, sans-serif";
    for (const { label, pixel } of this.#otherPoints) {
      const [x, y] = toCanvas(pixel);
      drawCircle(context, COLORS.other, [x, y], 6);
      Object.assign(context, { strokeStyle: "#000", lineWidth: 3, fillStyle: COLORS.other }).strokeText(label, x + 9, y + 4);
      context.fillText(label, x + 9, y + 4);
    }
    const mark = this.#mark ?? this.#proposal;
    const prediction = this.#prediction;
    if (mark) {
      const position = toCanvas(mark.pixel);
      // The residual: a line to the projection of the point.
      if (prediction && this.#mark) {
        strokeOutlined(context, COLORS.predicted, () => [position, toCanvas(prediction.pixel)].forEach((end) => context.lineTo(...end)));
      }
      drawCrosshair(context, COLORS[this.element.dataset.kind], position);
    } else if (prediction) {
      const [x, y] = toCanvas(prediction.pixel);
      const hasCurve = prediction.epipolar_curve.length > 0;
      const radius = Math.max(22, hasCurve ? 0 : prediction.stddev_px * this.#pane.scale);
      context.setLineDash([5, 4]);
      drawCircle(context, COLORS.predicted, [x, y], radius);
      // Nothing is drawn inside the circle, where it would hide the target and bias the click.
      const outside = new Path2D();
      outside.rect(0, 0, context.canvas.clientWidth, context.canvas.clientHeight);
      outside.arc(x, y, radius, 0, 2 * Math.PI);
      context.clip(outside, "evenodd");
      strokeOutlined(context, COLORS.predicted, () => prediction.epipolar_curve.forEach((pixel) => context.lineTo(...toCanvas(pixel))));
    }
  }
}
