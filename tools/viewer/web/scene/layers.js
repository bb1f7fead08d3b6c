// Shows one of the model, the cloud and the tie points. A sample of the cloud stands in until a tileset is ready.
import { getBuffer } from "../shell/api.js";
import { createButton, createCheckbox, createElement, createField, createNote, createSection } from "../shell/dom.js";
import { formatNumber } from "../shell/frame.js";
import { decodeGlb, decodeTiePoints, disposeContent, sampleVertices } from "./content.js";
import { sharedUniforms } from "./materials.js";
import { Tileset } from "./tileset.js";

const LAYERS = [
  { id: "model", label: "Model", unit: "faces", isAvailable: (results) => results.has_model },
  { id: "cloud", label: "Cloud", unit: "points", isAvailable: (results) => results.point_count > 0 },
  { id: "tie-points", label: "Tie points", isAvailable: () => true },
];

const waitForPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

export class LayerPanel {
  #selectedLayer = null;
  #preview = null;
  #tiePoints = null;
  #tileset = null;
  #loading = new AbortController();

  constructor(viewport) {
    this.viewport = viewport;
    this.buttons = LAYERS.map((layer) =>
      createButton(layer.label, () => this.selectLayer(layer), { id: `layer-${layer.id}` }),
    );
    const setUniform = (name, value) => {
      sharedUniforms[name].value = value;
      viewport.requestRedraw();
    };
    setUniform("minPointSizePx", 2 * devicePixelRatio);
    this.shadingField = createCheckbox("Shade without colors", {
      id: "shading",
      onchange: ({ target }) => setUniform("isShaded", target.checked),
    });
    this.pointSizeField = createField(
      "Point size",
      createElement("input", {
        type: "range",
        min: 1,
        max: 6,
        step: 0.5,
        value: 2,
        oninput: ({ target }) => setUniform("minPointSizePx", target.valueAsNumber * devicePixelRatio),
      }),
    );
    this.statistics = createNote("");
    this.element = createSection(
      "Layer",
      createElement("div", { className: "row segmented" }, this.buttons),
      this.shadingField,
      this.pointSizeField,
      this.statistics,
    );
    this.status = createElement("div", { className: "floating status" }, "Loading…");
    viewport.stage.append(this.status);
    viewport.frameListeners.push((view) => this.#updateTileset(view));
  }

  // Loads the preview, and returns a sample of its points.
  async loadPreview(results) {
    this.results = results;
    this.#closeTileset();
    const hasCloud = results.point_count > 0;
    const preview = await (hasCloud ? decodeGlb : decodeTiePoints)(await getBuffer("api/preview"));
    for (const group of new Set([this.#preview, this.#tiePoints])) {
      if (group) disposeContent(group);
    }
    this.#preview = preview;
    this.#tiePoints = hasCloud ? null : preview;
    this.viewport.surfaces.add(preview);
    LAYERS.forEach((layer, index) => (this.buttons[index].disabled = !layer.isAvailable(results)));
    return sampleVertices(preview);
  }

  // Preparing a tileset competes for the cores, so it starts once the preview is on the screen.
  async showDefaultLayer() {
    await waitForPaint();
    performance.mark("first-view");
    await this.selectLayer(LAYERS.find((layer) => layer.isAvailable(this.results)));
  }

  async selectLayer(layer) {
    this.#closeTileset();
    const { signal } = this.#loading;
    this.#selectedLayer = layer;
    LAYERS.forEach((other, index) => (this.buttons[index].ariaPressed = other === layer));
    this.shadingField.hidden = layer.id !== "model";
    this.pointSizeField.hidden = layer.id === "model";
    this.statistics.textContent = "";
    if (!this.#preview.visible) this.viewport.requestRedraw();
    if (this.#tiePoints) this.#tiePoints.visible = false;
    this.#preview.visible = true;
    try {
      await (layer.id === "tie-points" ? this.#showTiePoints(signal) : this.#openTileset(layer, signal));
    } catch (error) {
      if (signal.aborted) return;
      this.status.textContent = "Showing a sample of the points";
      throw error;
    }
    this.viewport.requestRedraw();
  }

  async #showTiePoints(signal) {
    this.#tiePoints ??= decodeTiePoints(await getBuffer("api/tie-points", {}, signal));
    this.viewport.surfaces.add(this.#tiePoints);
    this.#preview.visible = false;
    this.#tiePoints.visible = true;
    this.statistics.textContent = `${formatNumber(this.results.tie_point_count, 0)} tie points`;
    this.status.textContent = "";
  }

  async #openTileset(layer, signal) {
    this.status.textContent = "Loading…";
    this.#tileset = await Tileset.open(layer.id, {
      signal,
      onChange: () => this.viewport.requestRedraw(),
      onProgress: ({ stage, task_count: taskCount, completed_task_count: completedCount }) => {
        const progress = taskCount > 1 ? ` (${stage}, ${Math.floor((100 * completedCount) / taskCount)}%)` : "";
        this.status.textContent = `Showing a sample while the levels of detail are prepared${progress}`;
      },
    });
    this.viewport.surfaces.add(this.#tileset.group);
  }

  #closeTileset() {
    this.#loading.abort();
    this.#loading = new AbortController();
    this.#tileset?.dispose();
    this.#tileset = null;
  }

  #updateTileset(view) {
    if (!this.#tileset) return;
    const primitiveCount = this.#tileset.update(view);
    this.#preview.visible = !this.#tileset.hasRootContent;
    this.status.textContent = this.#tileset.isLoading ? "Loading…" : "";
    this.statistics.textContent = `${formatNumber(primitiveCount, 0)} ${this.#selectedLayer.unit} drawn`;
  }
}
