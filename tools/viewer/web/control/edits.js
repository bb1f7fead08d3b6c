// Changes to a copy of the project, for `ControlStore.editProject`.
import { isEndpoint } from "./store.js";

const excludeImage = (marks, imageName) => marks.filter(({ image }) => image !== imageName);

export const findMark = (marks, imageName) => marks.find(({ image }) => image === imageName);

// Also rejects a proposal in that image.
export function removeMark(point, imageName) {
  point.marks = excludeImage(point.marks, imageName);
  point.proposals = excludeImage(point.proposals, imageName);
}

export function setMark(point, imageName, pixel) {
  const mark = { image: imageName, pixel: pixel.map((value) => Math.round(100 * value) / 100) };
  const index = point.marks.findIndex(({ image }) => image === imageName);
  removeMark(point, imageName);
  point.marks.splice(index < 0 ? point.marks.length : index, 0, mark);
}

// Accepts the proposal in one image, or else all of them.
export function acceptProposals(point, imageName) {
  for (const { image, pixel } of point.proposals) {
    if (imageName === undefined || image === imageName) setMark(point, image, pixel);
  }
}

export function toggleCheckpoint(point) {
  if (!isEndpoint(point)) point.role = point.role === "gcp" ? "checkpoint" : "gcp";
}

export function swapAxes(project) {
  for (const point of project.points) {
    const [x, y, z] = point.position;
    point.position = [y, x, z];
  }
}

export function addScaleBar(project, lengthM) {
  let number = 1;
  while (project.points.some(({ label }) => label === `A${number}` || label === `B${number}`)) ++number;
  const labels = [`A${number}`, `B${number}`];
  for (const label of labels) {
    project.points.push({ label, role: "scale_bar_end", position: [null, null, null], marks: [], proposals: [] });
  }
  project.scale_bars.push({ from_label: labels[0], to_label: labels[1], length_m: lengthM, stddev_m: 0.001 });
}

export function removeScaleBar(project, index) {
  project.scale_bars.splice(index, 1);
  const usedLabels = new Set(project.scale_bars.flatMap((bar) => [bar.from_label, bar.to_label]));
  project.points = project.points.filter((point) => !isEndpoint(point) || usedLabels.has(point.label));
}
