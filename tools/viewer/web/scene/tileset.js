// Loads the tiles that the view needs, and evicts the least recently needed ones.
import { getBuffer, getJson, postJson } from "../shell/api.js";
import { showError } from "../shell/notifications.js";
import { decodeGlb, disposeContent } from "./content.js";
import { Group } from "./three.js";
import { parseTiles, selectTiles } from "./tile_selection.js";

const MAX_CONCURRENT_REQUEST_COUNT = 4;
const MAX_CACHED_BYTES = 768e6;
const MIN_REDRAW_INTERVAL_MS = 500;
const LIMITS = {
  cloud: { maxErrorPx: 1.5, maxPrimitiveCount: 6e6 },
  model: { maxErrorPx: 1.5, maxPrimitiveCount: 4e6 },
};

export class Tileset {
  group = new Group();
  #loadedTiles = new Set(); // The least recently needed one is first.
  #pendingTiles = new Set();
  #failedTiles = new Set();
  #requests = new AbortController();
  #lastUpdateTimeMs = 0;

  // Waits until the server has written the tileset of `content`, "cloud" or "model", and reports its progress.
  static async open(content, { signal, onProgress, onChange }) {
    for (;;) {
      const status = await postJson("api/tileset", {}, { content });
      signal.throwIfAborted();
      if (status.id) {
        const parameters = { content, id: status.id };
        const { root } = await getJson("api/tile", { ...parameters, name: "tileset.json" }, signal);
        return new Tileset(parameters, root, onChange);
      }
      onProgress(status);
    }
  }

  constructor(parameters, root, onChange) {
    this.parameters = parameters;
    this.roots = parseTiles(root);
    this.limits = { ...LIMITS[parameters.content], isAdditive: root.refine === "ADD" };
    this.onChange = onChange;
  }

  get isLoading() {
    return this.#pendingTiles.size > 0;
  }

  get hasRootContent() {
    return this.roots.some((tile) => tile.content);
  }

  // Shows the tiles for `view`, and returns their number of points or faces.
  update(view) {
    this.view = view;
    this.#lastUpdateTimeMs = performance.now();
    const { visibleTiles, neededTiles } = selectTiles(this.roots, view, this.limits);
    for (const tile of this.#loadedTiles) tile.content.visible = visibleTiles.has(tile);
    if (this.limits.isAdditive) this.roots.forEach((tile) => this.#setPointSpacing(tile, visibleTiles));
    this.#requestTiles(neededTiles);
    this.#evictTiles(neededTiles);
    return [...visibleTiles].reduce((sum, tile) => sum + tile.content.userData.primitiveCount, 0);
  }

  // The points of a tile lie between those of its visible descendants, so they are as small as those.
  #setPointSpacing(tile, visibleTiles) {
    if (!visibleTiles.has(tile)) return Infinity;
    const spacing = Math.min(
      tile.pointSpacing,
      ...tile.children.map((child) => this.#setPointSpacing(child, visibleTiles)),
    );
    for (const { material } of tile.content.children) material.uniforms.pointSpacing.value = spacing;
    return spacing;
  }

  #requestTiles(neededTiles) {
    for (const tile of neededTiles) {
      if (this.#pendingTiles.size === MAX_CONCURRENT_REQUEST_COUNT) return;
      if (!tile.content && !this.#pendingTiles.has(tile) && !this.#failedTiles.has(tile)) this.#loadTile(tile);
    }
  }

  async #loadTile(tile) {
    const { signal } = this.#requests;
    this.#pendingTiles.add(tile);
    try {
      tile.content = await decodeGlb(await getBuffer("api/tile", { ...this.parameters, name: tile.name }, signal));
      tile.content.visible = false;
      this.group.add(tile.content);
      this.#loadedTiles.add(tile);
    } catch (error) {
      this.#failedTiles.add(tile);
      showError(error);
    }
    this.#pendingTiles.delete(tile);
    if (signal.aborted) return;
    // Drawing a frame for each tile would slow the loading down.
    this.#requestTiles(selectTiles(this.roots, this.view, this.limits).neededTiles);
    if (!this.isLoading || performance.now() - this.#lastUpdateTimeMs > MIN_REDRAW_INTERVAL_MS) this.onChange();
  }

  #evictTiles(neededTiles) {
    for (const tile of neededTiles) {
      if (this.#loadedTiles.delete(tile)) this.#loadedTiles.add(tile);
    }
    const neededTileSet = new Set(neededTiles);
    let byteCount = [...this.#loadedTiles].reduce((sum, tile) => sum + tile.content.userData.byteCount, 0);
    for (const tile of this.#loadedTiles) {
      if (byteCount <= MAX_CACHED_BYTES) return;
      if (neededTileSet.has(tile)) continue;
      byteCount -= tile.content.userData.byteCount;
      disposeContent(tile.content);
      tile.content = null;
      this.#loadedTiles.delete(tile);
    }
  }

  dispose() {
    this.#requests.abort();
    this.group.parent?.remove(this.group);
    for (const tile of this.#loadedTiles) disposeContent(tile.content);
  }
}
