// Draws the tiles of a raster, and pans and zooms.
import { Viewport } from "../overlay/viewport.js";
import { createElement } from "../shell/dom.js";

const MAX_CONCURRENT_REQUEST_COUNT = 4;
const MAX_MAGNIFICATION = 32;
const HORIZONTAL_PLANE = { origin: [0, 0, 0], x_axis: [1, 0, 0], y_axis: [0, 1, 0] };

export class MapViewport extends Viewport {
  center = [0, 0];
  metersPerPixel = 1;
  raster = null;
  // Called after each frame.
  onDraw = () => {};
  #pendingRequestCount = 0;

  constructor(stage) {
    super(stage);
    this.context = this.canvas.getContext("2d");
    this.addWheelZoom((pixel, factor) => this.zoom(factor, pixel));
    this.canvas.addEventListener("pointerdown", (event) => {
      const position = this.toPosition(this.getPixel(event));
      this.canvas.focus();
      this.trackDrag(event, (pixel) => this.#movePositionToPixel(position, pixel));
    });
    this.canvas.addEventListener("dblclick", (event) => {
      if (!this.wasLastClickHandled) this.zoom(2, this.getPixel(event));
    });
  }

  // `orthophotoPlane` is null if it is unknown. `readHeight` resolves to the local z at a position.
  setLayer(raster, style, orthophotoPlane, readHeight) {
    const isSamePlane = this.raster?.isOrthophoto === raster.isOrthophoto;
    Object.assign(this, { raster, style, readHeight, plane: raster.isOrthophoto ? orthophotoPlane : HORIZONTAL_PLANE });
    if (!isSamePlane) this.fitRaster();
    this.requestRedraw();
  }

  get #fittingMetersPerPixel() {
    return 1.06 * Math.max(this.raster.extent[0] / this.width, -this.raster.extent[1] / this.height);
  }

  fitRaster() {
    this.center = this.raster.topLeft.map((value, axis) => value + this.raster.extent[axis] / 2);
    this.metersPerPixel = this.#fittingMetersPerPixel;
    this.requestRedraw();
  }

  zoom(factor, pixel = [this.width / 2, this.height / 2]) {
    if (!this.raster) return;
    const position = this.toPosition(pixel);
    this.metersPerPixel = Math.max(
      this.raster.getPixelSize(0)[0] / MAX_MAGNIFICATION,
      Math.min(8 * this.#fittingMetersPerPixel, this.metersPerPixel / factor),
    );
    this.#movePositionToPixel(position, pixel);
  }

  #movePositionToPixel(position, pixel) {
    const current = this.toPosition(pixel);
    this.center = this.center.map((value, axis) => value + position[axis] - current[axis]);
    this.requestRedraw();
  }

  toPosition([x, y]) {
    return [
      this.center[0] + (x - this.width / 2) * this.metersPerPixel,
      this.center[1] - (y - this.height / 2) * this.metersPerPixel,
    ];
  }

  #toPixel([u, v]) {
    return [
      this.width / 2 + (u - this.center[0]) / this.metersPerPixel,
      this.height / 2 - (v - this.center[1]) / this.metersPerPixel,
    ];
  }

  project(point) {
    if (!this.plane) return null;
    // An unknown height is NaN, which a map does not need.
    const offset = point.map((value, axis) => value - this.plane.origin[axis] || 0);
    const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    return this.#toPixel([this.plane.x_axis, this.plane.y_axis].map((axis) => dot(offset, axis) / dot(axis, axis)));
  }

  async pick(pixel) {
    const { plane } = this;
    const [u, v] = this.toPosition(pixel);
    if (plane === HORIZONTAL_PLANE) return [u, v, await this.readHeight([u, v])];
    return plane?.origin.map((value, axis) => value + u * plane.x_axis[axis] + v * plane.y_axis[axis]) ?? null;
  }

  // Rounded, so that adjacent tiles leave no gap.
  #getCanvasRectangle({ topLeft, bottomRight }) {
    const [[left, top], [right, bottom]] = [topLeft, bottomRight].map((position) =>
      this.#toPixel(position).map((value) => Math.round(value * devicePixelRatio)),
    );
    return [left, top, right - left, bottom - top];
  }

  #drawTile(tile) {
    if (tile.imageStyle !== this.style) {
      const { width, height } = tile;
      tile.imageStyle = this.style;
      tile.image = createElement("canvas", { width, height });
      tile.image.getContext("2d").putImageData(new ImageData(this.style.colorize(tile), width, height), 0, 0);
    }
    this.context.drawImage(tile.image, ...this.#getCanvasRectangle(tile));
  }

  // Fills the area of `tile` from the finest coarser level that is loaded there.
  #drawSubstitute(tile) {
    const center = tile.topLeft.map((value, axis) => (value + tile.bottomRight[axis]) / 2);
    for (let level = tile.level + 1; level <= this.raster.coarsestLevel; ++level) {
      const [substitute] = this.raster.listTiles(level, center, center);
      if (!substitute?.data) continue;
      const clip = new Path2D();
      clip.rect(...this.#getCanvasRectangle(tile));
      this.context.save();
      this.context.clip(clip);
      this.#drawTile(substitute);
      this.context.restore();
      return;
    }
  }

  #requestTile(tile) {
    if (tile.isRequestedForDrawing || this.#pendingRequestCount === MAX_CONCURRENT_REQUEST_COUNT) return;
    tile.isRequestedForDrawing = true;
    ++this.#pendingRequestCount;
    this.raster.loadTile(tile).finally(() => {
      --this.#pendingRequestCount;
      this.requestRedraw();
    });
  }

  drawCanvas() {
    const { canvas, raster } = this;
    // Setting the size also clears the canvas.
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    if (!raster) return;
    const level = raster.selectLevel((Math.SQRT2 * this.metersPerPixel) / devicePixelRatio);
    const tiles = raster.listTiles(level, this.toPosition([0, 0]), this.toPosition([this.width, this.height]));
    // A high magnification shows the individual pixels.
    this.context.imageSmoothingEnabled = raster.getPixelSize(0)[0] < 6 * this.metersPerPixel;
    for (const tile of tiles) {
      if (tile.data) {
        this.#drawTile(tile);
      } else {
        this.#drawSubstitute(tile);
        this.#requestTile(tile);
      }
    }
    raster.evictTiles(2 * tiles.length);
    this.stage.ariaBusy = this.#pendingRequestCount > 0;
    this.onDraw();
  }
}
