// The report's number formats and page elements. Strings are inserted only as text nodes, never as HTML.
"use strict";

const formatInteger = (value) => value.toLocaleString("en");
// Returns "" for a missing value. A value that rounds to zero has no sign.
const formatFixed = (value, decimalCount, unit = "") =>
  typeof value === "number" ? value.toFixed(decimalCount).replace(/^-(?=[0.]+$)/, "") + unit : "";
const formatSignificant = (value, digitCount) => value.toLocaleString("en", { maximumSignificantDigits: digitCount });
const formatPercent = (fraction, decimalCount = 0) =>
  typeof fraction === "number" ? formatFixed(100 * fraction, decimalCount, "%") : "";
const formatDuration = (seconds) =>
  seconds < 100 ? formatFixed(seconds, 1, " s") : formatFixed(seconds / 60, 0, " min");

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function appendSection(title, ...children) {
  const section = createElement("section", {}, createElement("h2", {}, title), ...children);
  document.querySelector("main").append(section);
  return section;
}

// Appends a section that is short enough to print on one page.
function appendUnbrokenSection(title, ...children) {
  return Object.assign(appendSection(title, ...children), { className: "unbroken" });
}

const createHeading = (text) => createElement("h3", {}, text);
const createNote = (text) => createElement("p", { className: "note" }, text);
// A note that prints on the same page as the start of what follows.
const createIntroduction = (text) => createElement("p", { className: "note introduction" }, text);
const createImage = (src) => createElement("img", { src, alt: "" });
const createGallery = (columnCount, figures) =>
  createElement("div", { className: "gallery", style: `--column-count: ${columnCount}` }, ...figures);

// The columns at `textColumnIndices` hold text and the others numbers. Columns without any value are omitted.
function createTable(headers, rows, textColumnIndices = [0]) {
  const MAX_UNBROKEN_ROW_COUNT = 14, MAX_UNWRAPPED_LENGTH = 16;
  const columnIndices = [...headers.keys()].filter((index) => rows.some((cells) => (cells[index] ?? "") !== ""));
  const createRow = (tag, cells) => createElement("tr", {}, ...columnIndices.map((index) => {
    const text = String(cells[index] ?? "");
    const textClassName = text.length <= MAX_UNWRAPPED_LENGTH ? "short" : "";
    return createElement(tag, { className: textColumnIndices.includes(index) ? textClassName : "number" }, text);
  }));
  const body = createElement("tbody", {});
  for (const cells of rows) body.append(createRow("td", cells));
  return createElement("div", { className: rows.length <= MAX_UNBROKEN_ROW_COUNT ? "scroll unbroken" : "scroll" },
                       createElement("table", {}, createElement("thead", {}, createRow("th", headers)), body));
}

// `metrics` is an array of [label, value]. Those without a value are omitted.
function createMetricList(metrics) {
  const createMetric = ([label, value]) =>
    createElement("div", {}, createElement("b", {}, value), createElement("span", {}, label));
  return createElement("div", { className: "metrics" }, ...metrics.filter(([, value]) => value).map(createMetric));
}

// `entries` is an array of [term, description]. Those without a description are omitted.
function createDescriptionList(entries) {
  return createElement("dl", {}, ...entries.filter(([, description]) => description).flatMap(
    ([term, description]) => [createElement("dt", {}, term), createElement("dd", {}, description)]));
}
