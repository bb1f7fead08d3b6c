// What the sidebar's sections share.
import { createElement } from "../shell/dom.js";

export const createCell = (content, properties = {}) => createElement("td", properties, content);

export const createLengthInput = (properties) => createElement("input", { type: "number", step: "any", min: 1e-9, ...properties });

// A heading is a string or [text, tooltip].
export function createTable(headings, body) {
  const cells = headings.map((heading) => [heading].flat()).map(([text, title = ""]) => createElement("th", { title }, text));
  return createElement("table", { className: "control-table" }, createElement("thead", {}, createElement("tr", {}, cells)), body);
}

// Avoids "-0.000".
export const formatNumber = (value, digitCount) => value === null ? "" : (Number(value.toFixed(digitCount)) + 0).toFixed(digitCount);

// Returns a selectable row with the point's label, its marks and their RMS reprojection error, and then `cells`.
export function createPointRow(store, index, ...cells) {
  const { label, marks, proposals, position } = store.points[index];
  const { view_count: viewCount, reprojection_errors_px: errorsPx, is_mark_outlier: isMarkOutlier } = store.state.evaluation.points[index];
  const knownErrorsPx = errorsPx.filter((errorPx) => errorPx !== null);
  const rmsPx = knownErrorsPx.length > 0 ? Math.hypot(...knownErrorsPx) / Math.sqrt(knownErrorsPx.length) : null;
  const hasOutlier = isMarkOutlier.some((flag, markIndex) => flag && errorsPx[markIndex] !== null);
  const row = createElement("tr", { ariaSelected: index === store.selectedIndex, onclick: () => store.selectPoint(() => index) },
    createCell(label, { className: "label", title: `${label} ${position.filter((value) => value !== null).join(", ")}` }),
    createCell([createElement("span", { className: ["", "warning"][marks.length] ?? "good" }, `${marks.length}`),
                proposals.length > 0 && createElement("span", { className: "warning" }, `+${proposals.length}`),
                createElement("span", { className: "muted" }, viewCount > 0 ? `/${viewCount}` : "")],
               { className: "marks", title: `${marks.length} marked, ${proposals.length} proposed, predicted in ${viewCount} images` }),
    createCell(formatNumber(rmsPx, rmsPx < 10 ? 2 : 0), { className: hasOutlier ? "error" : "" }), ...cells);
  row.dataset.label = label;
  return row;
}

export const POINT_HEADINGS = [["Marks", "Marked images, of those that show the point"], ["px", "RMS reprojection error of the marks"]];
