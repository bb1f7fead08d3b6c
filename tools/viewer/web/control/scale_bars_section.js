// The scale bars, each with its length and its two endpoints.
import { createButton, createElement, createSection } from "../shell/dom.js";
import { addScaleBar, removeScaleBar } from "./edits.js";
import { isEndpoint } from "./store.js";
import { createCell, createLengthInput, createPointRow, createTable, formatNumber, POINT_HEADINGS } from "./tables.js";

function createScaleBarRows(store, index) {
  const bar = store.state.project.scale_bars[index];
  const createInput = (key, ariaLabel) => createLengthInput({
    value: bar[key], required: true, ariaLabel,
    onchange: ({ target }) => target.reportValidity() && store.editProject((project) => { project.scale_bars[index][key] = target.valueAsNumber; }),
  });
  const barCells = [
    createInput("length_m", "Length"), createInput("stddev_m", "Accuracy"), formatNumber(store.state.evaluation.scale_bar_residuals_m[index], 4),
    createButton("×", () => store.editProject((project) => removeScaleBar(project, index)), { className: "icon", title: "Remove the scale bar" }),
  ].map((content) => createCell(content, { rowSpan: 2, className: "bar", onclick: (event) => event.stopPropagation() }));
  const findEndpoint = (label) => store.points.findIndex((point) => isEndpoint(point) && point.label === label);
  return [createPointRow(store, findEndpoint(bar.from_label), ...barCells), createPointRow(store, findEndpoint(bar.to_label))];
}

export function createScaleBarsSection(store) {
  const table = createElement("div", { id: "control-scale-bars" });
  const lengthInput = createLengthInput({ id: "control-bar-length", placeholder: "Length in meters", ariaLabel: "Length in meters" });
  const submit = async (event) => {
    event.preventDefault();
    const lengthM = lengthInput.valueAsNumber;
    if (Number.isNaN(lengthM)) return lengthInput.focus();
    lengthInput.blur();
    await store.editProject((project) => addScaleBar(project, lengthM));
    await store.selectPoint(() => store.points.length - 2);
  };
  const element = createSection("Scale bars", table,
    createElement("form", { className: "row", onsubmit: submit }, lengthInput,
                  createButton("Add a scale bar", null, { id: "control-add-bar", type: "submit" })));
  const update = () => {
    const bars = store.state.project.scale_bars;
    table.hidden = bars.length === 0;
    table.replaceChildren(createTable(
      ["End", ...POINT_HEADINGS, "Length m", ["± m", "Accuracy"], ["Δ m", "Triangulated minus given length; needs GCPs or a second bar"], ""],
      createElement("tbody", {}, bars.flatMap((_, index) => createScaleBarRows(store, index)))));
  };
  return { element, update };
}
