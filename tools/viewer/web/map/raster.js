// Loads and caches the tiles of one raster. Positions are [u, v] in meters: x and y of the local frame, or the
// coordinates of an orthophoto's plane.
import { getBuffer } from "../shell/api.js";

const MAX_CACHED_TILE_COUNT = 200;

export class Raster {
  #tileByKey = new Map(); // The least recently used one is first.

  // `description` is one of the `rasters` of api/results. `bandIndices` selects the bands of a float raster.
  constructor(description, frame, bandIndices = [0]) {
    const { name, origin, cell_size: cellSize, level_sizes: levelSizes } = description;
    Object.assign(this, {
      name,
      levelSizes,
      bandIndices,
      isColor: description.is_color,
      tileSizePx: description.tile_size_px,
    });
    this.isOrthophoto = name === "orthophoto.tif";
    const toPosition = (coordinates) => (this.isOrthophoto ? coordinates : frame.toLocal(coordinates));
    this.topLeft = toPosition(origin);
    // The second element is negative.
    this.extent = toPosition(origin.map((value, axis) => value + cellSize[axis] * levelSizes[0][axis])).map(
      (value, axis) => value - this.topLeft[axis],
    );
    this.coarsestLevel = levelSizes.length - 1;
  }

  getPixelSize(level) {
    return this.extent.map((length, axis) => length / this.levelSizes[level][axis]);
  }

  // Returns the coarsest level whose pixels are at most `maxPixelSize` wide.
  selectLevel(maxPixelSize) {
    return Math.max(
      0,
      this.levelSizes.findLastIndex((size, level) => this.getPixelSize(level)[0] <= maxPixelSize),
    );
  }

  #toPixel(level, position) {
    return this.getPixelSize(level).map((size, axis) => (position[axis] - this.topLeft[axis]) / size);
  }

  // Returns the tiles of `level` that overlap a rectangle. `data` is set once `loadTile` has finished.
  listTiles(level, topLeft, bottomRight) {
    const [minPx, maxPx] = [topLeft, bottomRight].map((position) => this.#toPixel(level, position));
    const [columns, rows] = this.levelSizes[level].map((sizePx, axis) => {
      const first = Math.max(0, Math.floor(minPx[axis] / this.tileSizePx));
      const last = Math.floor(Math.min(sizePx - 1, maxPx[axis]) / this.tileSizePx);
      return Array.from({ length: minPx[axis] < sizePx ? last - first + 1 : 0 }, (_, index) => first + index);
    });
    return rows.flatMap((row) => columns.map((column) => this.#getTile(level, column, row)));
  }

  #getTile(level, column, row) {
    const key = `${level}/${column}/${row}`;
    const tile = this.#tileByKey.get(key) ?? this.#createTile(level, column, row);
    this.#tileByKey.delete(key);
    this.#tileByKey.set(key, tile);
    return tile;
  }

  #createTile(level, column, row) {
    const minPx = [column * this.tileSizePx, row * this.tileSizePx];
    const maxPx = minPx.map((value, axis) => Math.min(value + this.tileSizePx, this.levelSizes[level][axis]));
    const pixelSize = this.getPixelSize(level);
    const [topLeft, bottomRight] = [minPx, maxPx].map((pixel) =>
      pixel.map((value, axis) => this.topLeft[axis] + value * pixelSize[axis]),
    );
    return {
      level,
      column,
      row,
      minPx,
      topLeft,
      bottomRight,
      pixelSize,
      width: maxPx[0] - minPx[0],
      height: maxPx[1] - minPx[1],
    };
  }

  // Removes the least recently listed tiles, except for the last `usedCount`.
  evictTiles(usedCount) {
    for (const key of this.#tileByKey.keys()) {
      if (this.#tileByKey.size <= Math.max(MAX_CACHED_TILE_COUNT, usedCount)) return;
      this.#tileByKey.delete(key);
    }
  }

  // `data` becomes RGBA bytes, or a plane of floats for each band.
  loadTile(tile) {
    const { level, column, row } = tile;
    return (tile.request ??= getBuffer("api/raster-tile", {
      name: this.name,
      level,
      column,
      row,
      bands: this.bandIndices,
    }).then((buffer) => Object.assign(tile, { data: new (this.isColor ? Uint8ClampedArray : Float32Array)(buffer) })));
  }

  // Resolves to the first band's value at `position`, or to NaN.
  async readValue(position, level = 0) {
    const [tile] = this.listTiles(level, position, position);
    if (!tile) return NaN;
    const [x, y] = this.#toPixel(level, position).map((value, axis) => Math.floor(value) - tile.minPx[axis]);
    const { data } = await this.loadTile(tile);
    this.evictTiles(0);
    return data[y * tile.width + x] ?? NaN;
  }

  // Resolves to a sample of each band's values, from the coarsest level.
  async sampleBands() {
    const bottomRight = this.topLeft.map((value, axis) => value + this.extent[axis]);
    const tiles = await Promise.all(
      this.listTiles(this.coarsestLevel, this.topLeft, bottomRight).map((tile) => this.loadTile(tile)),
    );
    return this.bandIndices.map((_, band) =>
      tiles.flatMap(({ data, width, height }) => [
        ...data.subarray(band * width * height, (band + 1) * width * height).filter((value, index) => index % 7 === 0),
      ]),
    );
  }
}
