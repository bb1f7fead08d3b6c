// The images of the selected point, in pages that fill the stage, so that the mouse wheel is free to zoom.
import { createButton, createElement, createRow } from "../shell/dom.js";
import { acceptProposals, findMark } from "./edits.js";
import { ImageCard } from "./image_card.js";
import { clamp } from "./image_pane.js";
import { isEndpoint } from "./store.js";

const MIN_CARD_SIZES_PX = { predicted: [290, 250], all: [260, 215] };
const DEFAULT_MARKING_SCALE = 4;

function describeNextStep({ selectedPoint: point, selectedIndex, state, views }) {
  if (!point) return "Load a list of coordinates, or add a scale bar.";
  const { source, reprojection_errors_px: errorsPx, is_mark_outlier: isOutlier } = state.evaluation.points[selectedIndex];
  if (point.proposals.length > 0) return "Check the yellow proposals. Accept them, reject them, or click to correct them.";
  if (source === "triangulation") {
    if (isOutlier.some((flag, index) => flag && errorsPx[index] !== null)) return "A red mark contradicts the others. Correct or remove it.";
    return point.marks.length < Math.min(3, views.length) ? "Mark a third image, so that a wrong mark can be identified."
                                                          : "Mark more images, or press ↓ for the next point.";
  }
  if (point.marks.length > 1) return "These marks do not intersect in one point. Correct one, or mark an image from another position.";
  if (point.marks.length === 1) return "Mark it in a second image, on the dashed line.";
  if (views.length > 0) return "Click the target near the dashed circle. Below 100%, a click zooms in first.";
  if (source === "coordinates") return "No image shows these coordinates. Check the CRS, or find the point in an image and mark it.";
  return `Find it in an image: click to zoom in, and again to mark it.${isEndpoint(point) ? "" : " After two points, the others are predicted."}`;
}

export class ImageGrid {
  #store;
  // By image name, for the selected point.
  #cards = new Map();
  #shownCards = [];
  #pointKey = null;
  #scene = null;
  #imageByName = new Map();
  // The order stays while a point is being marked, so that no card moves under the pointer.
  #rankedNames = [];
  #hadPosition = false;
  #mode = "predicted";
  #activeNames = { predicted: null, all: null };
  #isEnlarged = false;
  #pageSize = 1;
  #markingScale = DEFAULT_MARKING_SCALE;

  #title = createElement("strong", { id: "control-point-title", className: "ellipsis" });
  #hint = createElement("span", { id: "control-hint" });
  #pageLabel = createElement("span", { className: "page-label" });
  #filter = createElement("input", { type: "search", placeholder: "Image name", oninput: () => this.update() });
  #modeButtons = [["predicted", "Predicted"], ["all", "All images"]].map(([mode, label]) =>
    createButton(label, () => this.#setMode(mode), { id: `control-mode-${mode}`, value: mode }));
  #previousButton = createButton("‹", () => this.turnPage(-1), { id: "control-previous-page", title: "Previous (Page Up)" });
  #nextButton = createButton("›", () => this.turnPage(1), { id: "control-next-page", title: "Next (Page Down)" });
  #proposalButtons = createElement("span", { className: "button-group" },
    createButton("Accept", () => this.#store.editProject((_, point) => acceptProposals(point)), { id: "control-accept-point" }),
    createButton("Reject", () => this.#store.editProject((_, point) => { point.proposals = []; }), { id: "control-reject-point" }));
  #grid = createElement("div", { id: "control-grid" });

  constructor(store, stage) {
    this.#store = store;
    stage.append(
      createElement("div", { className: "control-toolbar" }, this.#title, this.#filter,
                    Object.assign(createRow(this.#modeButtons), { className: "row segmented" }),
                    createButton("−", () => this.zoomBy(0.5), { title: "Zoom out (-)" }),
                    createButton("+", () => this.zoomBy(2), { title: "Zoom in (+)" }),
                    this.#previousButton, this.#pageLabel, this.#nextButton),
      createElement("div", { className: "control-hint" }, this.#hint, this.#proposalButtons), this.#grid);
    new ResizeObserver(() => this.update()).observe(this.#grid);
  }

  get activeCard() { return this.#cards.get(this.#activeNames[this.#mode]); }

  update() {
    const { state, selectedPoint: point } = this.#store;
    if (!state || this.#grid.clientWidth === 0) return;
    this.#rankImages();
    const names = this.#listImageNames();
    const activeIndex = Math.max(names.indexOf(this.#activeNames[this.#mode]), 0);
    const sizes = [this.#grid.clientWidth, this.#grid.clientHeight];
    const [columnCount, rowCount] = MIN_CARD_SIZES_PX[this.#mode].map((minSide, axis) =>
      this.#isEnlarged ? 1 : Math.max(Math.floor(sizes[axis] / minSide), 1));
    this.#pageSize = columnCount * rowCount;
    const first = activeIndex - activeIndex % this.#pageSize;
    const cards = names.slice(first, first + this.#pageSize).map((name) => this.#getCard(name));

    this.#title.textContent = point?.label ?? "";
    this.#hint.textContent = describeNextStep(this.#store);
    this.#proposalButtons.hidden = !point?.proposals.length;
    this.#filter.hidden = this.#mode !== "all";
    for (const button of this.#modeButtons) button.ariaPressed = button.value === this.#mode;
    this.#modeButtons[0].disabled = this.#rankedNames.length === 0;
    this.#pageLabel.textContent = `${cards.length > 1 ? `${first + 1}–` : ""}${first + cards.length} of ${names.length}`;
    this.#previousButton.disabled = first === 0;
    this.#nextButton.disabled = first + cards.length >= names.length;

    this.#grid.style.gridTemplate = `repeat(${rowCount}, minmax(0, 1fr)) / repeat(${columnCount}, minmax(0, 1fr))`;
    for (const card of this.#shownCards) if (!cards.includes(card)) card.deactivate();
    // Reinserting an element would end a drag in it.
    if (cards.length !== this.#shownCards.length || cards.some((card, index) => card !== this.#shownCards[index])) {
      this.#grid.replaceChildren(...cards.map(({ element }) => element));
    }
    this.#shownCards = cards;
    for (const card of cards) card.update();
    this.#activateImage(names[activeIndex]);
  }

  selectNextImage(step) {
    const names = this.#listImageNames();
    const index = clamp(names.indexOf(this.#activeNames[this.#mode]) + step, 0, names.length - 1);
    this.#activeNames[this.#mode] = names[index];
    this.update();
  }

  turnPage(step) { this.selectNextImage(step * this.#pageSize); }

  setEnlarged(isEnlarged = !this.#isEnlarged) {
    this.#isEnlarged = isEnlarged;
    this.update();
  }

  zoomBy(factor) {
    if (this.#mode === "predicted") this.#markingScale = clamp(this.#markingScale * factor, 1, 16);
    for (const card of this.#shownCards) card.zoomBy(factor);
  }

  #setMode(mode) {
    this.#mode = mode;
    this.update();
  }

  #activateImage(name) {
    this.#activeNames[this.#mode] = name;
    for (const card of this.#shownCards) card.element.classList.toggle("active", card === this.activeCard);
  }

  #getCard(name) {
    if (!this.#cards.has(name)) {
      const card = new ImageCard(this.#store, this.#imageByName.get(name), () => this.#markingScale, () => this.setEnlarged());
      card.element.onpointerdown = card.element.onpointermove = () => this.#activateImage(name);
      this.#cards.set(name, card);
    }
    return this.#cards.get(name);
  }

  #listImageNames() {
    if (this.#mode === "predicted") return this.#rankedNames;
    const pattern = this.#filter.value.toLowerCase();
    return [...this.#imageByName.keys()].filter((name) => name.toLowerCase().includes(pattern));
  }

  #rankImages() {
    const { scene, selectedPoint: point, views } = this.#store;
    const isNewScene = scene !== this.#scene;
    if (isNewScene) this.#imageByName = new Map(scene.images.map((image) => [image.name, image]));
    const pointKey = JSON.stringify(point && [point.label, isEndpoint(point)]);
    const isNewPoint = pointKey !== this.#pointKey || isNewScene;
    [this.#pointKey, this.#scene] = [pointKey, scene];
    if (isNewPoint) {
      // A user who has zoomed in on a target to read its number then selects that point.
      const isStillBrowsing = this.#mode === "all" && views.length === 0 && !point?.marks.length && !point?.proposals.length;
      if (isNewScene || !isStillBrowsing) this.#cards.clear();
      this.#rankedNames = [];
      this.#activeNames.predicted = null;
    }
    const names = new Set([...point?.marks ?? [], ...point?.proposals ?? [], ...views].map(({ image }) => image));
    // An image that no longer shows the point stays only if a marked one would otherwise move.
    const lastMarkedIndex = this.#rankedNames.findLastIndex((name) => findMark(point.marks, name));
    const keptNames = this.#rankedNames.filter((name, index) => index < lastMarkedIndex || names.has(name));
    this.#rankedNames = [...new Set([...keptNames, ...names])].filter((name) => this.#imageByName.has(name));
    const hasPosition = this.#rankedNames.length > 0;
    if (isNewPoint || hasPosition !== this.#hadPosition) this.#mode = hasPosition ? "predicted" : "all";
    this.#hadPosition = hasPosition;
  }
}
