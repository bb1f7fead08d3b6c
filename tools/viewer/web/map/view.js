// The Map tab.
/* global createColorRampLegend, createNorthArrow, createScaleBar */
import { CameraPanel } from "../cameras/panel.js";
import { measurementPanel } from "../measure/panel.js";
import { createSegments } from "../overlay/shapes.js";
import { createButton, createElement, createField, createNote, createSection, createSelect } from "../shell/dom.js";
import { formatQuantity, Frame } from "../shell/frame.js";
import { createHeightReader } from "./heights.js";
import { listMapLayers } from "./styles.js";
import { MapViewport } from "./viewport.js";

const READOUT_DELAY_MS = 40;

class MapView {
  #selectedLayer = null;

  constructor(sidebar, stage) {
    const viewport = (this.viewport = new MapViewport(stage));
    this.layerFields = createElement("div", { className: "stack" });
    this.rangeInputs = ["min", "max"].map((side) =>
      createElement("input", {
        type: "number",
        step: "any",
        id: `range-${side}`,
        ariaLabel: side,
        onchange: () => this.#readRange(),
      }),
    );
    this.rangeField = createField("Color range", ...this.rangeInputs);
    this.description = createNote("");
    this.cameras = new CameraPanel(viewport, { isVisible: false });
    measurementPanel.addViewport(viewport);
    this.end = createElement("div");
    sidebar.append(
      createSection("Layer", this.layerFields, this.rangeField, this.description),
      this.cameras.element,
      this.end,
    );

    this.scaleBar = createElement("div", { className: "map-scale" });
    this.northArrow = createElement("div", { className: "floating north", title: "Grid north" }, createNorthArrow());
    this.legend = createElement("div", { className: "floating map-legend" });
    stage.append(this.scaleBar, this.northArrow, this.legend);
    viewport.toolbar.append(
      createButton("+", () => viewport.zoom(2), { id: "zoom-in", ariaLabel: "Zoom in" }),
      createButton("−", () => viewport.zoom(0.5), { ariaLabel: "Zoom out" }),
      createButton("Fit", () => viewport.fitRaster()),
    );
    viewport.onDraw = () => this.#showScaleBar();
    // A segment without length is drawn as a dot.
    viewport.painters.unshift(() =>
      this.cameras.isVisible
        ? [
            createSegments(
              viewport,
              this.cameras.cameras.map(({ center }) => [center, center]),
              "camera camera-centers",
            ),
          ]
        : [],
    );
    let readoutTimer;
    viewport.canvas.addEventListener("pointermove", () => {
      clearTimeout(readoutTimer);
      readoutTimer = setTimeout(() => this.#updateReadout(), READOUT_DELAY_MS);
    });
  }

  show() {
    this.viewport.updateSize();
    measurementPanel.moveTo(this.viewport, this.end);
  }

  async setResults(results) {
    this.results = results;
    this.frame = new Frame(results.frame);
    this.readHeight = createHeightReader(results, this.frame);
    this.viewport.raster = null;
    const layers = listMapLayers(results.rasters, this.frame);
    const layer = layers.find(({ id }) => id === this.#selectedLayer?.id) ?? layers[0];
    this.layerFields.replaceChildren(
      createSelect(
        layers.map(({ id, label }) => [id, label]),
        {
          id: "map-layer",
          ariaLabel: "Layer",
          value: layer.id,
          onchange: ({ target }) => this.#selectLayer(layers[target.selectedIndex]),
        },
      ),
    );
    this.cameras.setCameras(results.cameras, this.frame);
    measurementPanel.setResults(results);
    await this.#selectLayer(layer);
  }

  async #selectLayer(layer) {
    const { frame, viewport } = this;
    this.#selectedLayer = layer;
    viewport.stage.ariaBusy = true;
    const raster = layer.createRaster();
    layer.style ??= await layer.createStyle(raster);
    if (this.#selectedLayer !== layer) return;
    viewport.setLayer(raster, layer.style, this.results.orthophoto_plane, this.readHeight);
    this.northArrow.hidden = raster.isOrthophoto || !frame.hasNorth;
    const [width, height] = raster.levelSizes[0];
    const pixelSize = `${formatQuantity(raster.getPixelSize(0)[0] / frame.metersPerLengthUnit)} ${frame.lengthUnit}`;
    const reference = !raster.isOrthophoto
      ? frame.crs?.name
      : !viewport.plane && "Measuring needs --plane, which was not recorded";
    this.description.textContent = `${width} × ${height} pixels of ${pixelSize}.${reference ? ` ${reference}.` : ""}`;
    this.#showLegend();
  }

  #showScaleBar() {
    const { frame, viewport } = this;
    const width = viewport.width * viewport.metersPerPixel;
    const groundWidth = viewport.raster.isOrthophoto ? width : frame.toGround([width, 0, 0])[0];
    this.scaleBar.replaceChildren(createScaleBar(groundWidth / frame.metersPerLengthUnit, frame.lengthUnit, 0.25));
  }

  #showLegend() {
    const { legend } = this.viewport.style;
    this.rangeField.hidden = !legend;
    this.legend.replaceChildren(...(legend ? [createColorRampLegend(legend)] : []));
    if (legend) [this.rangeInputs[0].value, this.rangeInputs[1].value] = [legend.min, legend.max];
  }

  #readRange() {
    const [min, max] = this.rangeInputs.map((input) => input.valueAsNumber);
    if (!(min < max)) return;
    Object.assign(this.viewport.style.legend, { min, max });
    this.viewport.style = { ...this.viewport.style }; // Tiles are colored again for a new style.
    this.viewport.requestRedraw();
    this.#showLegend();
  }

  async #updateReadout() {
    const { viewport, frame } = this;
    const { pointerPixel, raster, style } = viewport;
    if (!pointerPixel || !raster) return;
    const point = await viewport.pick(pointerPixel);
    const value =
      style.legend && raster.name !== "dsm.tif" ? await raster.readValue(viewport.toPosition(pointerPixel)) : NaN;
    const valueText = Number.isNaN(value) ? "" : `   ${this.#selectedLayer.label} ${formatQuantity(value, 3)}`;
    viewport.readout.textContent = (point ? frame.formatCoordinates(point) : "") + valueText;
  }
}

export const createView = ({ sidebar, stage }) => new MapView(sidebar, stage);
