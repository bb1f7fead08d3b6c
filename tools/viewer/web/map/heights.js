import { Raster } from "./raster.js";

// Returns a function that resolves to the DSM's height at a position, as z of the local frame, or to NaN.
export function createHeightReader({ rasters }, frame) {
  const description = rasters.find(({ name }) => name === "dsm.tif");
  if (!description) return async () => NaN;
  const dsm = new Raster(description, frame);
  return async (position) => frame.toLocal([0, 0, await dsm.readValue(position)])[2];
}
