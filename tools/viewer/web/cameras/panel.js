// Selects a camera, in a viewport or from a list, and shows its image.
import { createLabel, createDot } from "../overlay/shapes.js";
import { computePixelDistance } from "../overlay/viewport.js";
import { createUrl, getBlob } from "../shell/api.js";
import { createButton, createCheckbox, createElement, createNote, createRow, createSection } from "../shell/dom.js";

const MAX_CLICK_DISTANCE_PX = 14;
const PREVIEW_SIZE_PX = 1000;
const FULL_SIZE_PX = 6000;

export class CameraPanel {
  cameras = [];
  selectedCamera = null;
  #imageRequest = null;

  // `getClickTargets` returns the points by which a camera is selected. `onViewFrom` is optional.
  constructor(viewport, { isVisible, getClickTargets = ({ center }) => [center], onViewFrom }) {
    this.viewport = viewport;
    this.checkbox = createCheckbox("Show the cameras", {
      checked: isVisible,
      onchange: () => viewport.requestRedraw(),
    });
    this.list = createElement("select", {
      className: "camera-list",
      ariaLabel: "Image",
      onchange: () => this.selectCamera(this.list.selectedIndex - 1),
    });
    this.element = createSection("Cameras", this.checkbox, this.list);
    this.onViewFrom = onViewFrom;
    this.card = createElement("div", { className: "floating camera-card", hidden: true });
    viewport.stage.append(this.card);

    viewport.clickHandlers.push((pixel) => {
      if (!this.isVisible) return false;
      const distances = this.cameras.map((camera) =>
        Math.min(...getClickTargets(camera).map((point) => computePixelDistance(viewport.project(point), pixel))),
      );
      const minDistance = distances.reduce((a, b) => Math.min(a, b), Infinity);
      if (minDistance <= MAX_CLICK_DISTANCE_PX) this.selectCamera(distances.indexOf(minDistance));
      return minDistance <= MAX_CLICK_DISTANCE_PX;
    });
    viewport.painters.push(() =>
      this.selectedCamera
        ? [
            createDot(viewport, this.selectedCamera.center, { radiusPx: 5 }),
            createLabel(viewport, this.selectedCamera.center, this.selectedCamera.name),
          ]
        : [],
    );
  }

  get isVisible() {
    return this.checkbox.control.checked;
  }

  setCameras(cameras, frame) {
    this.cameras = cameras;
    this.frame = frame;
    this.list.replaceChildren(new Option(`Select one of ${cameras.length} images`));
    cameras.forEach(({ name }, index) => this.list.append(new Option(name, index)));
    this.selectCamera(-1);
  }

  // An `index` of -1 selects none.
  async selectCamera(index) {
    const camera = (this.selectedCamera = this.cameras[index] ?? null);
    this.list.selectedIndex = index + 1;
    this.card.hidden = !camera;
    this.viewport.requestOverlayRedraw();
    this.#imageRequest?.abort();
    if (!camera) return;

    const count = this.cameras.length;
    const createIconButton = (symbol, title, targetIndex) =>
      createButton(symbol, () => this.selectCamera(targetIndex), { className: "icon", title, ariaLabel: title });
    const getParameters = (size) => ({ name: camera.name, size, upright: true });
    const link = createElement(
      "a",
      {
        href: createUrl("api/image", getParameters(FULL_SIZE_PX)),
        target: "_blank",
        title: "Open the full image",
      },
      createNote("Loading the image…"),
    );
    this.card.replaceChildren(
      createRow(
        createElement("strong", { className: "ellipsis", title: camera.name }, camera.name),
        createIconButton("‹", "Previous image", (index + count - 1) % count),
        createIconButton("›", "Next image", (index + 1) % count),
        createIconButton("×", "Close", -1),
      ),
      link,
      createNote(this.frame.formatCoordinates(camera.center)),
      this.onViewFrom ? createButton("View from this camera", () => this.onViewFrom(camera)) : "",
    );
    this.#imageRequest = new AbortController();
    try {
      const src = URL.createObjectURL(
        await getBlob("api/image", getParameters(PREVIEW_SIZE_PX), this.#imageRequest.signal),
      );
      link.replaceChildren(createElement("img", { src, alt: camera.name, onload: () => URL.revokeObjectURL(src) }));
    } catch (error) {
      link.replaceWith(createElement("p", { className: "callout warning" }, error.message));
    }
  }
}
