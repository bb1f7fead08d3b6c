// The scale bar, north arrow and legends of a map, for the report and the viewer. They need no style sheet, and are
// drawn in the inherited font and text color.
"use strict";

function createStyledBox(style, ...children) {
  const box = document.createElement("div");
  box.style.cssText = style;
  box.append(...children);
  return box;
}

// Returns the symbol of one of PROJ's linear units, or its name if it has none.
const getUnitSymbol = (unitName) => ({ "metre": "m", "foot": "ft", "US survey foot": "US ft" })[unitName] ?? unitName;

// Returns the largest of 1, 2 and 5 times a power of 10 that does not exceed `maxValue`.
function roundDownToNiceNumber(maxValue) {
  const [mantissa, exponent] = maxValue.toExponential().split("e").map(Number);
  return Number(`${[5, 2, 1].find((digit) => digit <= mantissa)}e${exponent}`);
}

const formatTickValue = (value) => value.toLocaleString("en", { maximumSignificantDigits: 12, signDisplay: "negative" });

// Returns a scale bar for a parent element whose width is `parentLength` units on the map. It takes at most
// `maxFraction` of that width.
function createScaleBar(parentLength, unitSymbol, maxFraction = 0.3) {
  const length = roundDownToNiceNumber(maxFraction * parentLength);
  const bar = createStyledBox(
    `position: relative; box-sizing: border-box; width: ${100 * length / parentLength}%; height: 7px; ` +
    "border: 1px solid; background: linear-gradient(to right, currentColor 50%, transparent 50%)");
  bar.className = "scale-bar";
  return createStyledBox("display: flex; align-items: center; gap: 6px; white-space: nowrap",
                         bar, `${formatTickValue(length)} ${unitSymbol}`);
}

// Returns an arrow that points `clockwiseDeg` from the top of the page.
function createNorthArrow(clockwiseDeg = 0, label = "N") {
  const arrow = createStyledBox(
    `display: inline-flex; flex-direction: column; align-items: center; transform: rotate(${clockwiseDeg}deg); ` +
    "font-weight: bold; line-height: 1.1",
    createStyledBox(`transform: rotate(${-clockwiseDeg}deg)`, label),
    createStyledBox("width: 13px; height: 22px; background: currentColor; " +
                    "clip-path: polygon(50% 0, 100% 100%, 50% 75%, 0 100%)"));
  arrow.className = "north-arrow";
  return arrow;
}

// Returns a color ramp with ticks. `colors` are CSS colors at equal intervals from `min` to `max`.
function createColorRampLegend({ title, colors, min, max }) {
  const ticks = [];
  const step = max > min ? roundDownToNiceNumber((max - min) / 3) : NaN;
  for (let index = Math.ceil(min / step - 1e-9); index <= max / step + 1e-9; ++index) {
    ticks.push(createStyledBox(
      `position: absolute; left: ${100 * (index * step - min) / (max - min)}%; transform: translateX(-50%); ` +
      "padding-top: 3px; background: linear-gradient(currentColor 0 0) top / 1px 4px no-repeat",
      formatTickValue(index * step)));
  }
  const legend = createStyledBox(
    "padding: 0 1.5em; white-space: nowrap", title,
    createStyledBox(`height: 9px; background: linear-gradient(to right, ${colors.join(", ")})`),
    createStyledBox("position: relative; height: 1.7em", ...ticks));
  legend.className = "legend";
  return legend;
}

// `entries` is an array of [symbol, label], where a symbol is a CSS color or an element.
function createClassLegend(entries, title = "") {
  const createSymbol = (symbol) =>
    typeof symbol === "string" ? createStyledBox(`width: 12px; height: 12px; background: ${symbol}`) : symbol;
  const legend = createStyledBox(
    "display: flex; flex-wrap: wrap; gap: 2px 12px", title,
    ...entries.map(([symbol, label]) =>
      createStyledBox("display: flex; align-items: center; gap: 4px", createSymbol(symbol), label)));
  legend.className = "legend";
  return legend;
}
