// Selects the tiles of a 3D Tiles tileset for one view, by their screen-space error.
import { Box3, Vector3 } from "./three.js";

// Returns the tiles that have content, as a forest. `content` is set while a tile is loaded.
export function parseTiles({ boundingVolume: { box }, geometricError, content, children = [] }, parentError = 0) {
  const childTiles = children.flatMap((child) => parseTiles(child, geometricError));
  if (!content) return childTiles;
  const size = new Vector3(box[3], box[7], box[11]).multiplyScalar(2);
  return [
    {
      bounds: new Box3().setFromCenterAndSize(new Vector3().fromArray(box), size),
      error: geometricError,
      pointSpacing: geometricError || parentError / 2,
      name: content.uri,
      children: childTiles,
      content: null,
    },
  ];
}

// Refines the tile with the largest error first, until none exceeds `maxErrorPx` or `maxPrimitiveCount` is reached.
// Returns the tiles to draw, and those that the view needs in descending order of priority, loaded or not.
export function selectTiles(
  roots,
  { frustum, position, focalLengthPx },
  { isAdditive, maxErrorPx, maxPrimitiveCount },
) {
  const visibleTiles = new Set();
  const neededTiles = [];
  const queue = [];
  let primitiveCount = 0;

  const isInFrustum = (tile) => frustum.intersectsBox(tile.bounds);
  // A tile is replaced only by all its children, so that turning the view never reveals a hole.
  const addTiles = (tiles, parent) => {
    const requiredTiles = isAdditive ? tiles.filter(isInFrustum) : tiles;
    neededTiles.push(...requiredTiles);
    if (!isAdditive && parent) {
      if (!tiles.every((tile) => tile.content)) return;
      visibleTiles.delete(parent);
      primitiveCount -= parent.content.userData.primitiveCount;
    }
    for (const tile of requiredTiles.filter((tile) => tile.content && isInFrustum(tile))) {
      visibleTiles.add(tile);
      primitiveCount += tile.content.userData.primitiveCount;
      const errorPx = (tile.error * focalLengthPx) / tile.bounds.distanceToPoint(position);
      if (errorPx > maxErrorPx && tile.children.length > 0)
        queue.push({ tile, errorPx: Math.min(errorPx, Number.MAX_VALUE) });
    }
  };

  addTiles(roots, null);
  while (queue.length > 0 && primitiveCount < maxPrimitiveCount) {
    const { tile } = queue.sort((a, b) => a.errorPx - b.errorPx).pop();
    addTiles(tile.children, tile);
  }
  return { visibleTiles, neededTiles };
}
