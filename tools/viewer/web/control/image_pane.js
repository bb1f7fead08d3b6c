// A canvas that pans and zooms over the stored raster of one image, and loads the regions that it shows.
// Pixel coordinates are those of the canvas API: the center of the top-left pixel is (0.5, 0.5).
import { getBlob } from "../shell/api.js";
import { createElement } from "../shell/dom.js";

// As in jpeg_region.h and image_regions.h.
const MAX_LEVEL = 3;
const MAX_REGION_SIDE_PX = 4096;
const REGION_MARGIN_PX = 128;
const MAX_REGION_COUNT = 3;
const LOAD_DELAY_MS = 80;
const MAX_SCALE = 32;
const MIN_DRAG_DISTANCE_PX = 4;

export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

export class ImagePane {
  canvas = createElement("canvas");
  #image;
  #handlers;
  #center = [0, 0];
  #scale = 0;
  #size = null;
  // Each has a level, a box [x0, y0, x1, y1] in that level's pixels, and a bitmap.
  #regions = [];
  #loadTimer = null;
  #isLoading = false;
  #isActive = false;
  #error = null;

  // `handlers` has onClick(pixel), onViewChange(errorMessage) and drawOverlay(context).
  constructor(image, handlers) {
    this.#image = image;
    this.#handlers = handlers;
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const stepCount = event.deltaY / (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 100 : 3);
      this.zoomAt(this.#getEventPixel(event), this.scale * 1.4 ** -stepCount);
    }, { passive: false });
    this.canvas.onpointerdown = (event) => this.#followPointer(event);
  }

  // In CSS pixels per image pixel.
  get scale() { return clamp(this.#scale, this.#getFitScale(), MAX_SCALE); }
  get isFitted() { return this.#scale <= this.#getFitScale(); }

  // Shows the pane at `size`, in CSS pixels.
  activate(size) {
    this.#size = size;
    this.#isActive = true;
    [this.canvas.width, this.canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    this.draw();
  }

  // Frees the pixels, but keeps the view.
  deactivate() {
    this.#isActive = false;
    this.canvas.width = 0;
    for (const { bitmap } of this.#regions.splice(0)) bitmap.close();
  }

  // A `scale` of 0 shows the whole image.
  setView(center, scale) {
    this.#center = center;
    this.#scale = scale;
    this.draw();
  }

  // Keeps `pixel` at its position on the screen.
  zoomAt(pixel, scale) {
    const newScale = clamp(scale, this.#getFitScale(), MAX_SCALE);
    const center = this.#getCenter().map((value, axis) => pixel[axis] + (value - pixel[axis]) * this.scale / newScale);
    this.setView(center, newScale);
  }

  zoomBy(factor) { this.zoomAt(this.#getCenter(), this.scale * factor); }

  // Returns the position of `pixel` in the canvas, in CSS pixels.
  toCanvasPosition([x, y]) {
    const point = this.#getTransform().transformPoint({ x, y });
    return [point.x, point.y];
  }

  // Returns the image vector that appears as `vector` on the screen at a scale of 1.
  toImageDirection([x, y]) {
    const point = new DOMMatrix().rotate(-90 * this.#image.quarter_turn_count).transformPoint({ x, y });
    return [point.x, point.y];
  }

  draw() {
    if (!this.#isActive) return;
    const context = this.canvas.getContext("2d");
    const deviceFromCanvas = new DOMMatrix().scale(this.canvas.width / this.#size[0], this.canvas.height / this.#size[1]);
    context.reset();
    context.setTransform(deviceFromCanvas.multiply(this.#getTransform()));
    for (const { level, box, bitmap } of this.#regions.toSorted((a, b) => b.level - a.level)) {
      context.drawImage(bitmap, box[0] << level, box[1] << level, bitmap.width << level, bitmap.height << level);
    }
    context.setTransform(deviceFromCanvas);
    this.#handlers.drawOverlay(context);
    const isComplete = this.#findMissingRegion() === null;
    this.canvas.ariaBusy = !isComplete && !this.#error;
    this.canvas.dataset.transform = this.#getTransform().toString();
    this.#handlers.onViewChange(this.#error);
    clearTimeout(this.#loadTimer);
    if (isComplete || this.#error) return;
    this.#loadTimer = setTimeout(() => this.#loadRegion(), this.#regions.length > 0 ? LOAD_DELAY_MS : 0);
  }

  #getFitScale() {
    const { width, height, quarter_turn_count: turnCount } = this.#image;
    const [paneWidth, paneHeight] = turnCount % 2 ? this.#size.toReversed() : this.#size;
    return Math.min(paneWidth / width, paneHeight / height);
  }

  #getCenter() {
    const size = [this.#image.width, this.#image.height];
    return size.map((side, axis) => this.isFitted ? side / 2 : clamp(this.#center[axis], 0, side));
  }

  #getTransform() {
    const [x, y] = this.#getCenter();
    return new DOMMatrix().translate(this.#size[0] / 2, this.#size[1] / 2).scale(this.scale)
      .rotate(90 * this.#image.quarter_turn_count).translate(-x, -y);
  }

  #toPixel(x, y) {
    const point = this.#getTransform().inverse().transformPoint({ x, y });
    return [point.x, point.y];
  }

  #getEventPixel({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return this.#toPixel(clientX - left, clientY - top);
  }

  #followPointer(start) {
    if (start.button > 1) return;
    const grabbedPixel = this.#getEventPixel(start);
    let isDrag = start.button === 1;
    this.canvas.setPointerCapture(start.pointerId);
    this.canvas.onpointermove = (event) => {
      isDrag ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > MIN_DRAG_DISTANCE_PX;
      if (!isDrag) return;
      const pixel = this.#getEventPixel(event);
      this.setView(this.#getCenter().map((value, axis) => value + grabbedPixel[axis] - pixel[axis]), this.scale);
    };
    this.canvas.onpointerup = this.canvas.onpointercancel = ({ type }) => {
      this.canvas.onpointermove = this.canvas.onpointerup = this.canvas.onpointercancel = null;
      const [x, y] = grabbedPixel;
      const isInside = x >= 0 && y >= 0 && x <= this.#image.width && y <= this.#image.height;
      if (type === "pointerup" && !isDrag && isInside) this.#handlers.onClick(grabbedPixel);
    };
  }

  // Returns the visible pixels of `level`, with a margin.
  #getVisibleBox(level, marginPx) {
    const corners = [this.#toPixel(0, 0), this.#toPixel(...this.#size)];
    const ranges = [this.#image.width, this.#image.height].map((side, axis) => {
      const [min, max] = corners.map((corner) => corner[axis] / 2 ** level).sort((a, b) => a - b);
      const start = Math.max(Math.floor(min) - marginPx, 0);
      return [start, Math.min(Math.ceil(max) + marginPx, Math.ceil(side / 2 ** level))];
    });
    return [ranges[0][0], ranges[1][0], ranges[0][1], ranges[1][1]];
  }

  #findMissingRegion() {
    const getLongSide = ([x0, y0, x1, y1]) => Math.max(x1 - x0, y1 - y0);
    let level = clamp(Math.floor(-Math.log2(this.scale * devicePixelRatio)), 0, MAX_LEVEL);
    while (level < MAX_LEVEL && getLongSide(this.#getVisibleBox(level, REGION_MARGIN_PX)) > MAX_REGION_SIDE_PX) ++level;
    const [x0, y0, x1, y1] = this.#getVisibleBox(level, 0);
    const isLoaded = this.#regions.some(({ level: otherLevel, box }) =>
      otherLevel === level && box[0] <= x0 && box[1] <= y0 && box[2] >= x1 && box[3] >= y1);
    return isLoaded ? null : { level, box: this.#getVisibleBox(level, REGION_MARGIN_PX) };
  }

  // One request at a time, so that panning does not queue decodings on the server.
  async #loadRegion() {
    const region = this.#isActive && !this.#isLoading && this.#findMissingRegion();
    if (!region) return;
    const { level, box: [x, y, x1, y1] } = region;
    this.#isLoading = true;
    try {
      const parameters = { image: this.#image.name, level, x, y, width: x1 - x, height: y1 - y };
      this.#regions.push({ ...region, bitmap: await createImageBitmap(await getBlob("api/control/region", parameters)) });
      if (this.#regions.length > MAX_REGION_COUNT) this.#regions.shift().bitmap.close();
      if (!this.#isActive) this.deactivate();
    } catch (error) {
      this.#error = error.message;
    }
    this.#isLoading = false;
    this.draw();
  }
}
