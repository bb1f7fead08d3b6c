// The SVG shapes of the overlay. Each returns null if the viewport does not show its point.
import { createSvgElement } from "../shell/dom.js";

export const listSegments = (points, isClosed) =>
  points.map((point, index) => [point, points[(index + 1) % points.length]]).slice(0, isClosed ? undefined : -1);

export function createSegments(viewport, segments, className) {
  const path = segments
    .map(([start, end]) => viewport.projectSegment(start, end))
    .filter(Boolean)
    .map(([start, end]) => `M${start}L${end}`)
    .join("");
  return createSvgElement("path", { class: `line ${className}`, d: path });
}

export function createPolygonFill(viewport, points, className) {
  const pixels = points.map((point) => viewport.project(point));
  return pixels.includes(null)
    ? null
    : createSvgElement("polygon", { class: `fill ${className}`, points: pixels.join(" ") });
}

// With `onpointerdown`, the dot is a handle.
export function createDot(viewport, point, { className = "", radiusPx = 4, onpointerdown, title } = {}) {
  const pixel = viewport.project(point);
  if (!pixel) return null;
  const attributes = {
    class: `dot ${className}${onpointerdown ? " handle" : ""}`,
    cx: pixel[0],
    cy: pixel[1],
    r: radiusPx,
  };
  return Object.assign(createSvgElement("circle", attributes, title && createSvgElement("title", {}, title)), {
    onpointerdown,
  });
}

export function createLabel(viewport, point, text, className = "") {
  const pixel = viewport.project(point);
  return pixel && createSvgElement("text", { class: `label ${className}`, x: pixel[0], y: pixel[1] - 11 }, text);
}
