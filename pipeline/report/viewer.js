// The report's 3D view.
"use strict";

function decodeTypedArray(base64, ArrayType) {
  const binaryString = atob(base64);
  const bytes = new Uint8Array(binaryString.length);
  for (let i = 0; i < binaryString.length; ++i) bytes[i] = binaryString.charCodeAt(i);
  return new ArrayType(bytes.buffer);
}

// Returns a point cloud or a textured mesh.
function createSceneObject(encodedGeometry, onTextureLoad) {
  const { positions, colors, uvs, faces, texture_url: textureUrl } = encodedGeometry;
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.BufferAttribute(decodeTypedArray(positions, Float32Array), 3));
  if (colors !== undefined) {
    geometry.setAttribute("color", new THREE.BufferAttribute(decodeTypedArray(colors, Uint8Array), 3, true));
    const material = new THREE.PointsMaterial({ size: 2, sizeAttenuation: false, vertexColors: THREE.VertexColors });
    return new THREE.Points(geometry, material);
  }
  geometry.setAttribute("uv", new THREE.BufferAttribute(decodeTypedArray(uvs, Float32Array), 2));
  geometry.setIndex(new THREE.BufferAttribute(decodeTypedArray(faces, Uint32Array), 1));
  const texture = new THREE.TextureLoader().load(textureUrl, onTextureLoad);
  texture.flipY = false;
  // The downsampled atlas has too little padding between charts for mipmaps.
  texture.minFilter = THREE.LinearFilter;
  texture.generateMipmaps = false;
  return new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ map: texture, side: THREE.DoubleSide }));
}

function rotateToWorld(camera, x, y, z) {
  return new THREE.Vector3(x, y, z).applyQuaternion(new THREE.Quaternion().fromArray(camera.world_from_cam));
}

function createFrustumLines(cameras, edgeLength) {
  const endpoints = [];
  for (const camera of cameras) {
    const center = new THREE.Vector3().fromArray(camera.center);
    const [width, height] = camera.normalized_size;
    const corners = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([x, y]) =>
      rotateToWorld(camera, x * width / 2, y * height / 2, 1).setLength(edgeLength).add(center));
    corners.forEach((corner, i) => endpoints.push(center, corner, corner, corners[(i + 1) % 4]));
  }
  return new THREE.LineSegments(new THREE.BufferGeometry().setFromPoints(endpoints),
                                new THREE.LineBasicMaterial({ color: 0xff8a3d }));
}

// Bounds the 5th to 95th percentiles of the vertices on each axis, which excludes distant outliers.
// Without vertices, bounds the camera centers.
function computeRobustBoundingSphere(objects, cameras) {
  const coordinatesByAxis = [[], [], []];
  for (const { geometry } of objects) {
    const { array, count } = geometry.attributes.position;
    for (let i = 0; i < count; i += 7) {
      coordinatesByAxis.forEach((coordinates, axis) => coordinates.push(array[3 * i + axis]));
    }
  }
  const hasVertices = coordinatesByAxis[0].length > 0;
  const box = new THREE.Box3().setFromArray(hasVertices ? [] : cameras.flatMap((camera) => camera.center));
  for (const coordinates of coordinatesByAxis) coordinates.sort((a, b) => a - b);
  for (const quantile of hasVertices ? [0.05, 0.95] : []) {
    box.expandByPoint(new THREE.Vector3(
      ...coordinatesByAxis.map((coordinates) => coordinates[Math.floor(quantile * coordinates.length)])));
  }
  return box.getBoundingSphere(new THREE.Sphere());
}

// Positions `viewCamera` behind and above the scene's cameras or, for nadir images, to their south.
function initializeViewCamera(viewCamera, scenePreview, { center, radius }) {
  const { cameras } = scenePreview;
  const computeMeanDirection = (x, y, z) => cameras
    .reduce((sum, camera) => sum.add(rotateToWorld(camera, x, y, z)), new THREE.Vector3())
    .divideScalar(cameras.length);
  viewCamera.up.fromArray(scenePreview.up_vector);
  if (viewCamera.up.length() === 0) viewCamera.up.copy(computeMeanDirection(0, -1, -0.5).normalize());
  let backward = computeMeanDirection(0, 0, -1).projectOnPlane(viewCamera.up);
  const hasDominantHeading = backward.length() >= 0.2;
  const elevationTangent = hasDominantHeading ? 0.4 : 1.1;
  if (!hasDominantHeading) backward = new THREE.Vector3(0.01, -1, 0.02).projectOnPlane(viewCamera.up);
  const firstCameraDistance = center.distanceTo(new THREE.Vector3().fromArray(cameras[0].center));
  const distance = Math.min(5 * radius, Math.max(2.8 * radius, 1.5 * firstCameraDistance));
  viewCamera.position.copy(
    backward.normalize().addScaledVector(viewCamera.up, elevationTangent).setLength(distance).add(center));
  viewCamera.near = radius / 200;
  viewCamera.far = radius * 200;
  viewCamera.updateProjectionMatrix();
}

// Throws if the browser does not support WebGL.
function appendViewer(scenePreview, container) {
  const { cameras, geometries } = scenePreview;
  // The style sheet sets the background, which differs in print. Printing needs the preserved buffer.
  const renderer = new THREE.WebGLRenderer({ alpha: true, antialias: true, preserveDrawingBuffer: true });
  const scene = new THREE.Scene();
  const viewCamera = new THREE.PerspectiveCamera(35, 16 / 9);
  const renderFrame = () => renderer.render(scene, viewCamera);
  const objects = geometries.map((geometry) => createSceneObject(geometry, renderFrame));
  const bounds = computeRobustBoundingSphere(objects, cameras);
  scene.add(...objects, createFrustumLines(cameras, bounds.radius / (8 + Math.sqrt(cameras.length))));
  initializeViewCamera(viewCamera, scenePreview, bounds);

  container.append(renderer.domElement);
  const MIN_PRINT_WIDTH_PX = 1200;
  const widthPx = Math.max(MIN_PRINT_WIDTH_PX, renderer.domElement.clientWidth * devicePixelRatio);
  renderer.setSize(widthPx, widthPx / viewCamera.aspect, false);
  const controls = new THREE.OrbitControls(viewCamera, renderer.domElement);
  controls.target.copy(bounds.center);
  controls.screenSpacePanning = true;
  controls.addEventListener("change", renderFrame);
  controls.update();
  renderFrame();
}
