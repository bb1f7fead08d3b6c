// What the 3D view and the map have in common: a canvas that is drawn on demand, an SVG overlay, and clicks.
// Pixels are [x, y] from the top left of the canvas. A subclass defines:
//   drawCanvas()
//   project(point)       Returns the pixel of a point in the local frame, or null if it has none.
//   pick(pixel)          Returns, or resolves to, the point of the surface there, or null.
import { createElement, createSvgElement } from "../shell/dom.js";

const MAX_CLICK_TRAVEL_PX = 4;

export const computePixelDistance = (a, b) => (a && b ? Math.hypot(a[0] - b[0], a[1] - b[1]) : Infinity);

export class Viewport {
  // Each function returns SVG elements.
  painters = [];
  // Each function takes a pixel, and returns true if it has used the click. The last one is called first.
  clickHandlers = [];
  wasLastClickHandled = false;
  pointerPixel = null;
  width = 0;
  height = 0;
  #isFrameRequested = false;
  #isCanvasStale = false;

  constructor(stage) {
    this.stage = stage;
    this.canvas = createElement("canvas", { className: "viewport", tabIndex: -1 });
    this.overlay = createSvgElement("svg", { class: "overlay" });
    this.toolbar = createElement("div", { className: "toolbar row segmented" });
    this.readout = createElement("div", { className: "floating readout" });
    stage.append(this.canvas, this.overlay, this.toolbar, this.readout);
    this.updateSize();
    new ResizeObserver(() => this.updateSize()).observe(stage);

    let pressedPixel = null;
    this.canvas.addEventListener("pointerdown", (event) => (pressedPixel = this.getPixel(event)));
    this.canvas.addEventListener("pointermove", (event) => (this.pointerPixel = this.getPixel(event)));
    this.canvas.addEventListener("pointerleave", () => {
      this.pointerPixel = null;
      this.readout.textContent = "";
    });
    this.canvas.addEventListener("click", (event) => {
      const pixel = this.getPixel(event);
      if (computePixelDistance(pixel, pressedPixel) > MAX_CLICK_TRAVEL_PX) return;
      this.wasLastClickHandled = this.clickHandlers.toReversed().some((handler) => handler(pixel));
    });
  }

  updateSize() {
    const { clientWidth, clientHeight } = this.stage;
    if (clientWidth === 0 || (clientWidth === this.width && clientHeight === this.height)) return;
    this.width = clientWidth;
    this.height = clientHeight;
    this.requestRedraw();
  }

  getPixel({ clientX, clientY }) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  // Returns the pixels of the visible part of a segment, or null.
  projectSegment(start, end) {
    const pixels = [this.project(start), this.project(end)];
    return pixels.includes(null) ? null : pixels;
  }

  // Calls `onMove` with each pixel until the pointer of `downEvent` is released. The listeners are on the window, since
  // the overlay's elements are replaced on every frame.
  trackDrag(downEvent, onMove, onEnd = () => {}) {
    downEvent.preventDefault();
    const listeners = new AbortController();
    addEventListener("pointermove", (event) => onMove(this.getPixel(event)), { signal: listeners.signal });
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(
        type,
        () => {
          listeners.abort();
          onEnd();
        },
        { signal: listeners.signal },
      );
    }
  }

  // Calls `onZoom` with the pixel, and the factor by which distances on the screen grow.
  addWheelZoom(onZoom) {
    this.stage.addEventListener(
      "wheel",
      (event) => {
        if (event.target !== this.canvas && !this.overlay.contains(event.target)) return;
        event.preventDefault();
        event.stopPropagation();
        const deltaPx = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
        onZoom(this.getPixel(event), 2 ** (-Math.max(-300, Math.min(300, deltaPx)) / 300));
      },
      { capture: true, passive: false },
    );
  }

  requestRedraw() {
    this.#isCanvasStale = true;
    this.requestOverlayRedraw();
  }

  requestOverlayRedraw() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    requestAnimationFrame(() => {
      this.#isFrameRequested = false;
      if (this.stage.clientWidth === 0) return;
      if (this.#isCanvasStale) {
        this.#isCanvasStale = false;
        this.drawCanvas();
      }
      this.overlay.replaceChildren(...this.painters.flatMap((paint) => paint()).filter(Boolean));
    });
  }
}
