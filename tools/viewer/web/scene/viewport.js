// The WebGL canvas, its camera, and navigation. The world frame of three.js is the local frame.
import { computePixelDistance, Viewport } from "../overlay/viewport.js";
import { sharedUniforms } from "./materials.js";
import { pickSurface } from "./picking.js";
import * as THREE from "./three.js";
import { toVector } from "./vectors.js";

const FIELD_OF_VIEW_DEG = 40;

export class SceneViewport extends Viewport {
  scene = new THREE.Scene();
  surfaces = new THREE.Group(); // What can be picked.
  camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW_DEG);
  bounds = new THREE.Sphere(new THREE.Vector3(), 1);
  // Each function takes the view, as `selectTiles` does, before a frame is drawn.
  frameListeners = [];
  #zoomAnchor = null;

  // Throws if the browser has no WebGL 2.
  constructor(stage) {
    super(stage);
    const context = this.canvas.getContext("webgl2", { alpha: false, antialias: false });
    if (!context) {
      stage.replaceChildren();
      throw new Error("The 3D view needs WebGL 2, which this browser does not provide.");
    }
    this.renderer = new THREE.WebGLRenderer({ canvas: this.canvas, context });
    this.renderer.setClearColor(0x14181e);
    this.scene.add(this.surfaces);
    this.setUp(new THREE.Vector3(0, 0, 1));
    this.addWheelZoom((pixel, factor) => this.#zoom(pixel, factor));
    this.canvas.addEventListener("pointerdown", () => (this.#zoomAnchor = null));
    this.canvas.addEventListener("webglcontextrestored", () => this.requestRedraw());
    this.canvas.addEventListener("dblclick", (event) => {
      const point = !this.wasLastClickHandled && this.pick(this.getPixel(event));
      if (point) this.lookAt(toVector(point), this.camera.position.clone().lerp(toVector(point), 0.5));
    });
  }

  get focalLengthPx() {
    return this.height / 2 / Math.tan(THREE.Math.degToRad(FIELD_OF_VIEW_DEG / 2));
  }

  // OrbitControls reads the camera's up vector only when it is constructed.
  setUp(up) {
    this.controls?.dispose();
    this.camera.up.copy(up);
    this.controls = Object.assign(new THREE.OrbitControls(this.camera, this.canvas), { screenSpacePanning: true });
    this.controls.addEventListener("change", () => this.requestRedraw());
  }

  lookAt(target, position) {
    this.controls.target.copy(target);
    this.camera.position.copy(position);
    this.controls.update();
    this.#zoomAnchor = null;
    this.requestRedraw();
  }

  // Shows all of `sphere`, from the direction `backward`.
  fitSphere({ center, radius }, backward) {
    const distance = (2 * radius * this.focalLengthPx) / Math.min(this.width, this.height);
    this.lookAt(center, backward.clone().setLength(distance).add(center));
  }

  // Moves toward the surface under the pointer, which also becomes the depth of the orbit's center.
  #zoom(pixel, factor) {
    const { position } = this.camera;
    const forward = this.camera.getWorldDirection(new THREE.Vector3());
    if (computePixelDistance(pixel, this.#zoomAnchor?.pixel) > 3) {
      const point = this.pick(pixel);
      const targetPlane = new THREE.Plane().setFromNormalAndCoplanarPoint(forward, this.controls.target);
      this.#zoomAnchor = {
        pixel,
        point: point ? toVector(point) : this.getRay(pixel).intersectPlane(targetPlane, new THREE.Vector3()),
      };
    }
    const { point } = this.#zoomAnchor;
    const distance = position.distanceTo(point) / factor;
    if (factor > 1 ? distance < 1e-4 * this.bounds.radius : distance > 100 * this.bounds.radius) return;
    position.lerp(point, 1 - 1 / factor);
    this.controls.target.copy(position).addScaledVector(forward, point.clone().sub(position).dot(forward));
    this.controls.update();
    this.requestRedraw();
  }

  #updateCamera() {
    const { camera, bounds } = this;
    const targetDistance = camera.position.distanceTo(this.controls.target);
    camera.aspect = this.width / this.height;
    camera.near = targetDistance / 100;
    camera.far = camera.position.distanceTo(bounds.center) + 100 * bounds.radius;
    camera.updateProjectionMatrix();
    camera.updateMatrixWorld();
  }

  #createRaycaster([x, y]) {
    this.#updateCamera();
    const raycaster = new THREE.Raycaster();
    raycaster.setFromCamera({ x: (2 * x) / this.width - 1, y: 1 - (2 * y) / this.height }, this.camera);
    return raycaster;
  }

  getRay(pixel) {
    return this.#createRaycaster(pixel).ray;
  }

  pick(pixel) {
    return pickSurface(this.surfaces, this.#createRaycaster(pixel), this.focalLengthPx)?.toArray() ?? null;
  }

  #toView(point) {
    return toVector(point).applyMatrix4(this.camera.matrixWorldInverse);
  }

  #projectFromView({ x, y, z }) {
    return [this.width / 2 - (this.focalLengthPx * x) / z, this.height / 2 + (this.focalLengthPx * y) / z];
  }

  project(point) {
    const pointInView = this.#toView(point);
    return -pointInView.z >= this.camera.near ? this.#projectFromView(pointInView) : null;
  }

  // Clips the segment to the near plane.
  projectSegment(start, end) {
    const [farEnd, nearEnd] = [this.#toView(start), this.#toView(end)].sort((a, b) => a.z - b.z);
    const nearZ = -this.camera.near;
    if (!(farEnd.z < nearZ) || Number.isNaN(nearEnd.z)) return null;
    if (nearEnd.z > nearZ) nearEnd.lerp(farEnd, (nearEnd.z - nearZ) / (nearEnd.z - farEnd.z));
    return [this.#projectFromView(farEnd), this.#projectFromView(nearEnd)];
  }

  drawCanvas() {
    const { camera, renderer } = this;
    const [widthPx, heightPx] = [this.width, this.height].map((size) => Math.floor(size * devicePixelRatio));
    if (this.canvas.width !== widthPx || this.canvas.height !== heightPx) renderer.setSize(widthPx, heightPx, false);
    this.#updateCamera();
    sharedUniforms.focalLengthPx.value = this.focalLengthPx * devicePixelRatio;
    const frustum = new THREE.Frustum().setFromMatrix(
      camera.projectionMatrix.clone().multiply(camera.matrixWorldInverse),
    );
    for (const listener of this.frameListeners)
      listener({ frustum, position: camera.position.clone(), focalLengthPx: this.focalLengthPx });
    renderer.render(this.scene, camera);
  }
}
