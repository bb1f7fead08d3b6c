// The 3D tab.
import { CameraPanel } from "../cameras/panel.js";
import { CropPanel } from "../crop/panel.js";
import { measurementPanel } from "../measure/panel.js";
import { createSegments } from "../overlay/shapes.js";
import { createButton, createElement } from "../shell/dom.js";
import { Frame } from "../shell/frame.js";
import { paintAxes } from "./axes.js";
import { disposeContent } from "./content.js";
import { computeFrustumCorners, createFrustumLines, listFrustumEdges } from "./frusta.js";
import { LayerPanel } from "./layers.js";
import { Sphere } from "./three.js";
import { toVector } from "./vectors.js";
import { computeRobustBounds, listViewDirections, selectViewUp } from "./viewpoints.js";
import { SceneViewport } from "./viewport.js";

const READOUT_DELAY_MS = 150;
const OUTLIER_FRACTION = 0.02;

class SceneView {
  #frusta = null;

  constructor(viewport, sidebar) {
    this.viewport = viewport;
    this.layers = new LayerPanel(viewport);
    this.cameras = new CameraPanel(viewport, {
      isVisible: true,
      getClickTargets: (camera) => [camera.center, ...computeFrustumCorners(camera, this.frustumLength)],
      onViewFrom: (camera) => this.#viewFromCamera(camera),
    });
    this.crop = new CropPanel(viewport);
    measurementPanel.addViewport(viewport);
    sidebar.append(this.layers.element, this.cameras.element, this.crop.element);

    viewport.frameListeners.push(() => {
      if (this.#frusta) this.#frusta.visible = this.cameras.isVisible;
    });
    viewport.painters.unshift(
      () => (this.frame ? paintAxes(viewport, this.frame.axisNames) : []),
      () => {
        const camera = this.cameras.selectedCamera;
        return camera ? [createSegments(viewport, listFrustumEdges(camera, this.frustumLength), "")] : [];
      },
    );
    let readoutTimer;
    viewport.canvas.addEventListener("pointermove", ({ buttons }) => {
      clearTimeout(readoutTimer);
      if (buttons === 0) readoutTimer = setTimeout(() => this.#updateReadout(), READOUT_DELAY_MS);
    });
  }

  show() {
    this.viewport.updateSize();
    measurementPanel.moveTo(this.viewport, this.crop.element);
  }

  async setResults(results) {
    const { viewport } = this;
    const { cameras } = results;
    const frame = new Frame(results.frame);
    const surfacePoints = await this.layers.loadPreview(results);
    const points = surfacePoints.length > 0 ? surfacePoints : cameras.map(({ center }) => toVector(center));
    this.frame = frame;
    viewport.bounds = computeRobustBounds(points, OUTLIER_FRACTION).getBoundingSphere(new Sphere());
    viewport.bounds.radius ||= 1;
    viewport.setUp(selectViewUp(results, frame));
    const directions = listViewDirections(cameras, viewport.camera.up);
    viewport.toolbar.replaceChildren(
      ...Object.entries(directions).map(([name, direction]) =>
        createButton(name, () => viewport.fitSphere(this.crop.getBoundingSphere() ?? viewport.bounds, direction), {
          id: `view-${name.toLowerCase()}`,
        }),
      ),
    );
    viewport.fitSphere(viewport.bounds, directions.Overview);

    if (this.#frusta) disposeContent(this.#frusta);
    this.frustumLength = viewport.bounds.radius / (10 + Math.sqrt(cameras.length));
    this.#frusta = createFrustumLines(cameras, this.frustumLength);
    viewport.scene.add(this.#frusta);
    this.cameras.setCameras(cameras, frame);
    this.crop.setResults(results, frame, points);
    // Neither delays the caller, which may be the dialog of a rerun.
    this.layers.showDefaultLayer();
    measurementPanel.setResults(results);
  }

  #viewFromCamera({ center, axes }) {
    const position = toVector(center);
    const distance = position.distanceTo(this.viewport.bounds.center);
    this.viewport.lookAt(position.clone().addScaledVector(toVector(axes[2]), distance), position);
  }

  #updateReadout() {
    const { pointerPixel, readout } = this.viewport;
    const point = this.frame && pointerPixel && this.viewport.pick(pointerPixel);
    readout.textContent = point ? this.frame.formatCoordinates(point) : "";
  }
}

export function createView({ sidebar, stage }) {
  let viewport;
  try {
    viewport = new SceneViewport(stage);
  } catch (error) {
    stage.append(createElement("p", { className: "callout error" }, error.message));
    return { setResults() {} };
  }
  return new SceneView(viewport, sidebar);
}
