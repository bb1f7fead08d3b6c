// The sidebar section that edits the crop box and starts a rerun with it.
import { createDot } from "../overlay/shapes.js";
import { sharedUniforms } from "../scene/materials.js";
import { Plane } from "../scene/three.js";
import { toVector } from "../scene/vectors.js";
import {
  createButton,
  createCheckbox,
  createCommandNodes,
  createElement,
  createField,
  createNote,
  createRow,
  createSection,
} from "../shell/dom.js";
import { rerun } from "../shell/rerun.js";
import { CropBox } from "./box.js";
import { paintCropBox } from "./handles.js";

const AXES = [0, 1, 2];

export class CropPanel {
  #box = null;
  #isEditing = false;
  #levelPoints = null; // The points of a horizontal plane, while they are being picked.

  constructor(viewport) {
    this.viewport = viewport;
    const createInput = (id, ariaLabel, onchange, limits = {}) =>
      createElement("input", { type: "number", step: "any", required: true, id, ariaLabel, onchange, ...limits });
    const createAngleInput = (id, label) => createInput(id, label, () => this.#readAngles(), { min: -360, max: 360 });
    this.cornerInputs = ["min", "max"].map((side) =>
      AXES.map((axis) => createInput(`roi-${side}-${axis}`, `${side} ${"XYZ"[axis]}`, () => this.#readCorners())),
    );
    this.axisLabels = AXES.map(() => createElement("span"));
    this.boxAngleInput = createAngleInput("roi-rotation", "Rotation of the box about the vertical, in degrees");
    this.modelAngleInputs = AXES.map((axis) =>
      createAngleInput(`rotate-${axis}`, `Rotation about ${"XYZ"[axis]}, in degrees`),
    );
    this.cropCheckbox = createCheckbox("Crop the results to the box", {
      id: "should-crop",
      checked: true,
      onchange: () => this.#update(),
    });
    this.levelButton = createButton(
      "Level by three points",
      () => this.#setLevelPoints(this.#levelPoints ? null : []),
      { id: "level" },
    );
    this.modelFields = createElement(
      "div",
      { className: "stack" },
      createField("Rotate (°)", ...this.modelAngleInputs),
      this.levelButton,
    );
    this.hint = createNote("");
    this.flags = createElement("code", { id: "crop-flags" });
    this.rerunButton = createButton("Apply and rerun…", () => rerun(this.#getOptions()), {
      id: "crop-rerun",
      className: "primary",
    });
    this.editor = createElement(
      "div",
      { className: "stack", hidden: true },
      this.hint,
      createElement(
        "div",
        { className: "box-fields" },
        ["", "Minimum", "Maximum"].map((text) => createElement("span", {}, text)),
        AXES.flatMap((axis) => [this.axisLabels[axis], ...this.cornerInputs.map((inputs) => inputs[axis])]),
      ),
      createField("Turn box (°)", this.boxAngleInput),
      this.modelFields,
      this.cropCheckbox,
      createElement("div", { className: "command" }, this.flags),
      createRow(
        createButton("Fit to the scene", () => this.#fitBox(), { id: "crop-fit" }),
        this.rerunButton,
      ),
    );
    this.editButton = createButton("Edit the box", () => this.#toggleEditing(), { id: "edit-box", disabled: true });
    this.element = createSection("Crop and orient", this.editButton, this.editor);

    viewport.painters.push(() => {
      if (this.#levelPoints) return this.#levelPoints.map((point) => createDot(viewport, point));
      return this.#isEditing ? paintCropBox(viewport, this.#box, () => this.#update()) : [];
    });
    viewport.clickHandlers.push((pixel) => this.#addLevelPoint(pixel));
  }

  setResults({ options }, frame, points) {
    this.#box = new CropBox(frame, options, points);
    this.#isEditing = false;
    this.editButton.disabled = false;
    this.modelFields.hidden = !this.#box.canRotateModel;
    frame.axisNames.forEach((name, axis) => (this.axisLabels[axis].textContent = name));
    this.#setLevelPoints(null);
  }

  // Returns null unless the box is shown.
  getBoundingSphere() {
    return this.#isEditing ? this.#box.boundingSphere : null;
  }

  #toggleEditing() {
    const { camera, controls } = this.viewport;
    this.#isEditing = !this.#isEditing;
    this.#setLevelPoints(null);
    if (!this.#isEditing) return;
    const sphere = this.#box.boundingSphere;
    sphere.radius *= 1.1;
    this.viewport.fitSphere(sphere, camera.position.clone().sub(controls.target));
    this.editor.scrollIntoView({ block: "nearest" });
  }

  #fitBox() {
    this.#box.fitToPoints();
    this.#update();
  }

  #readCorners() {
    const [min, max] = this.cornerInputs.map((inputs) => inputs.map((input) => input.valueAsNumber));
    for (const axis of AXES) {
      const message = min[axis] < max[axis] ? "" : "The minimum must be less than the maximum.";
      for (const inputs of this.cornerInputs) inputs[axis].setCustomValidity(message);
    }
    if (!this.#checkInputs()) return;
    this.#box.setCorners([min, max]);
    this.#update({ shouldKeepCorners: true });
  }

  #readAngles() {
    if (!this.#checkInputs()) return;
    this.#box.boxRotationDeg = this.boxAngleInput.valueAsNumber;
    this.#box.modelRotationDeg = this.modelAngleInputs.map((input) => input.valueAsNumber);
    this.#update();
  }

  #checkInputs() {
    const invalidInput = this.editor.querySelector("input:invalid");
    this.rerunButton.disabled = Boolean(invalidInput);
    if (invalidInput) this.hint.textContent = invalidInput.validationMessage;
    return !invalidInput;
  }

  #setLevelPoints(points) {
    this.#levelPoints = points;
    this.levelButton.ariaPressed = Boolean(points);
    this.viewport.stage.classList.toggle("is-picking", Boolean(points));
    this.#update();
  }

  #addLevelPoint(pixel) {
    if (!this.#levelPoints) return false;
    const point = this.viewport.pick(pixel);
    const points = point ? [...this.#levelPoints, point] : this.#levelPoints;
    if (points.length === 3) {
      const plane = new Plane().setFromCoplanarPoints(...points.map(toVector));
      if (plane.normal.lengthSq() === 0) return true;
      if (plane.distanceToPoint(this.viewport.camera.position) < 0) plane.negate();
      this.#box.alignUpWith(plane.normal);
    }
    this.#setLevelPoints(points.length < 3 ? points : null);
    return true;
  }

  #getOptions() {
    return this.#box.toOptions(this.cropCheckbox.control.checked);
  }

  // With `shouldKeepCorners`, the typed values are not replaced by rounded ones.
  #update({ shouldKeepCorners = false } = {}) {
    const box = this.#box;
    this.editButton.ariaPressed = this.#isEditing;
    this.editor.hidden = !this.#isEditing;
    if (!shouldKeepCorners) {
      box.getCorners().forEach((corner, side) =>
        corner.forEach((value, axis) => {
          Object.assign(this.cornerInputs[side][axis], { value }).setCustomValidity("");
        }),
      );
    }
    this.boxAngleInput.value = box.boxRotationDeg;
    box.modelRotationDeg.forEach((angleDeg, axis) => (this.modelAngleInputs[axis].value = angleDeg));
    this.rerunButton.disabled = false;
    this.hint.textContent = this.#levelPoints
      ? "Click three points of a horizontal surface, as seen from above it."
      : `Drag a dot to move a face, and a ring to turn the box.${box.canRotateModel ? " The model gets the axes of the box." : ""}`;
    const changedOptions = Object.entries(this.#getOptions()).filter(([, value]) => value !== null);
    this.flags.replaceChildren(
      ...createCommandNodes(changedOptions.map(([name, value]) => `--${name}=${value}`).join(" ")),
    );
    const cubeFromLocal = sharedUniforms.cubeFromLocal.value.getInverse(box.localFromCube);
    if (!this.#isEditing || !this.cropCheckbox.control.checked) cubeFromLocal.multiplyScalar(0);
    this.viewport.requestRedraw();
  }
}
