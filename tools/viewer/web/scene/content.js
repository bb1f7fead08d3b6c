// Decodes geometry from the server into groups of points or meshes in the local frame.
import { createMaterial } from "./materials.js";
import * as THREE from "./three.js";

const LOCAL_FROM_GLTF = new THREE.Matrix4().set(1, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1);

export async function decodeGlb(buffer) {
  const { scene } = await new Promise((resolve, reject) => new THREE.GLTFLoader().parse(buffer, "", resolve, reject));
  scene.updateMatrixWorld();
  const group = new THREE.Group();
  group.userData = { byteCount: 0, primitiveCount: 0 };
  scene.traverse(({ geometry, material, matrixWorld, isMesh = false }) => {
    if (!geometry) return;
    const texture = material.map;
    // Mipmaps would blend the charts of an atlas, and the level of detail already limits the minification.
    if (texture) Object.assign(texture, { generateMipmaps: false, minFilter: THREE.LinearFilter });
    const object = new (isMesh ? THREE.Mesh : THREE.Points)(
      geometry,
      createMaterial({ isMesh, texture, hasLinearColors: true }),
    );
    object.matrixAutoUpdate = false;
    object.matrix.multiplyMatrices(LOCAL_FROM_GLTF, matrixWorld);
    group.add(object);
    group.userData.byteCount += texture ? 4 * texture.image.width * texture.image.height : 0;
    group.userData.primitiveCount += (geometry.index ?? geometry.attributes.position).count / (isMesh ? 3 : 1);
  });
  group.userData.byteCount += buffer.byteLength;
  group.updateMatrixWorld(true);
  return group;
}

// Each point has three floats and four bytes of color.
export function decodeTiePoints(buffer) {
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute(
    "position",
    new THREE.InterleavedBufferAttribute(new THREE.InterleavedBuffer(new Float32Array(buffer), 4), 3, 0),
  );
  geometry.setAttribute(
    "color",
    new THREE.InterleavedBufferAttribute(new THREE.InterleavedBuffer(new Uint8Array(buffer), 16), 3, 12, true),
  );
  return new THREE.Group().add(new THREE.Points(geometry, createMaterial({})));
}

export function disposeContent(group) {
  group.parent?.remove(group);
  for (const { geometry, material } of group.children) {
    geometry.dispose();
    material.uniforms?.colorTexture.value?.dispose();
    material.dispose();
  }
}

// Returns a regular sample of the vertices of `group`.
export function sampleVertices(group, maxCount = 20000) {
  return group.children.flatMap(
    ({
      geometry: {
        attributes: { position },
      },
      matrix,
    }) => {
      const count = Math.min(position.count, maxCount);
      return Array.from({ length: count }, (_, index) =>
        new THREE.Vector3()
          .fromBufferAttribute(position, Math.floor((index * position.count) / count))
          .applyMatrix4(matrix),
      );
    },
  );
}
