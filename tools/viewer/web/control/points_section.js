// The control points with their residuals and roles, and the RMSE.
import { createButton, createElement, createNote, createRow, createSection } from "../shell/dom.js";
import { acceptProposals, swapAxes, toggleCheckpoint } from "./edits.js";
import { proposeMarks } from "./proposals.js";
import { isEndpoint } from "./store.js";
import { createCell, createPointRow, createTable, formatNumber, POINT_HEADINGS } from "./tables.js";

const FIT_NOTES = {
  none: "Residuals appear when two GCPs each have two marks.",
  georeference: "Residuals under the current georeference, without GCPs.",
  offset: "Preliminary: the model is only shifted to the GCPs. A rerun adjusts it.",
  similarity: "Preliminary: the model is only shifted, turned and scaled to the GCPs. A rerun also adjusts its shape.",
  adjusted: "The cameras are adjusted to these GCPs. Only checkpoints measure the accuracy.",
};
const FEW_GCPS_NOTE = " With fewer than four GCPs, the fit absorbs most of their errors.";

// Residuals are in feet if the CRS is, and otherwise in meters.
function getLengthUnit(crs) {
  const isInFeet = Math.abs(crs?.meters_per_unit - 0.3048) < 1e-4;
  const format = (valueM) => {
    const value = valueM === null ? null : valueM / (isInFeet ? crs.meters_per_unit : 1);
    return formatNumber(value, Math.abs(value) < 10 ? 3 : 1);
  };
  return { name: isInFeet ? "ft" : "m", format };
}

function createControlRow(store, index, unit) {
  const { residual_m: residualM, is_outlier: isOutlier } = store.state.evaluation.points[index];
  const { label, role } = store.points[index];
  const checkbox = createElement("input", {
    type: "checkbox", checked: role === "checkpoint", ariaLabel: `${label} is a checkpoint`,
    onclick: (event) => event.stopPropagation(),
    onchange: () => store.editProject((project) => toggleCheckpoint(project.points[index])),
  });
  const properties = isOutlier ? { className: "error", title: "Contradicts the other GCPs, so it is not in the fit or the RMSE" } : {};
  return createPointRow(store, index, ...residualM.map((value) => createCell(unit.format(value), properties)), createCell(checkbox));
}

function createRmseRow(id, title, rmse, unit) {
  const formatRmse = (valueM, valueGsd) => valueM === null ? createElement("span", { className: "muted" }, "no heights") :
    [`${unit.format(valueM)} ${unit.name}`,
     valueGsd !== null && createElement("span", { className: "muted" }, ` ${formatNumber(valueGsd, 1)} GSD`)];
  return createElement("tr", { id }, createCell(`${rmse.count} ${title}${rmse.count > 1 ? "s" : ""}`),
                       createCell(formatRmse(rmse.horizontal_m, rmse.horizontal_gsd)),
                       createCell(formatRmse(rmse.vertical_m, rmse.vertical_gsd)));
}

function createSummary(store, unit) {
  const { fit, gcp_rmse: gcpRmse, checkpoint_rmse: checkpointRmse, warnings, points } = store.state.evaluation;
  const outlierLabels = store.points.filter((_, index) => points[index].is_outlier).map(({ label }) => label);
  const outlierWarning = `Not consistent with the other GCPs, and left out: ${outlierLabels.join(", ")}. Check the marks and coordinates.`;
  return [
    (gcpRmse || checkpointRmse) && createTable(["RMSE", "Horizontal", "Vertical"], createElement("tbody", {},
      gcpRmse && createRmseRow("control-gcp-rmse", "GCP", gcpRmse, unit),
      checkpointRmse && createRmseRow("control-checkpoint-rmse", "checkpoint", checkpointRmse, unit))),
    Object.assign(createNote(FIT_NOTES[fit] + (gcpRmse?.count < 4 ? FEW_GCPS_NOTE : "")), { id: "control-fit" }),
    ...[...warnings, ...outlierLabels.length > 0 ? [outlierWarning] : []]
      .map((warning) => createElement("p", { className: "callout warning" }, warning)),
  ].filter(Boolean);
}

export function createPointsSection(store) {
  const edit = (modify) => () => store.editProject(modify);
  const table = createElement("div", { id: "control-points" });
  const summary = createElement("div", { className: "stack" });
  const acceptButton = createButton("", edit(({ points }) => points.forEach((point) => acceptProposals(point))), { id: "control-accept-all" });
  const proposalRow = createRow(acceptButton, createButton("Reject all", edit(({ points }) => points.forEach((point) => { point.proposals = []; }))));
  const removeButton = createButton("Remove point", edit((project, point) => {
    project.points = project.points.filter((other) => other !== point || isEndpoint(other));
  }), { id: "control-remove-point" });
  const element = createSection("Control points",
    createButton("Detect targets", () => proposeMarks(store), { id: "control-detect", title: "Proposes marks on checkerboards, crosses and coded markers" }),
    proposalRow, table, summary,
    createRow(createButton("Swap X and Y", edit(swapAxes), { id: "control-swap" }), removeButton,
              createButton("Remove all", edit((project) => Object.assign(project, { crs: "", points: project.points.filter(isEndpoint) })))));
  const update = () => {
    const unit = getLengthUnit(store.state.crs);
    const indices = [...store.points.keys()].filter((index) => !isEndpoint(store.points[index]));
    const proposalCount = store.points.reduce((sum, { proposals }) => sum + proposals.length, 0);
    element.hidden = indices.length === 0;
    proposalRow.hidden = proposalCount === 0;
    acceptButton.textContent = `Accept all ${proposalCount} proposals`;
    removeButton.disabled = !indices.includes(store.selectedIndex);
    const residualHeadings = ["X", "Y", "Z"].map((axis) => [`Δ${axis} ${unit.name}`, "Triangulated minus surveyed"]);
    table.replaceChildren(createTable(["Point", ...POINT_HEADINGS, ...residualHeadings, ["Check", "A checkpoint is measured, but not used"]],
                                      createElement("tbody", {}, indices.map((index) => createControlRow(store, index, unit)))));
    summary.replaceChildren(...createSummary(store, unit));
  };
  return { element, update };
}
