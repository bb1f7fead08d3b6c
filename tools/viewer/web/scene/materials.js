// The shaders of points and meshes. Both dim what lies outside the crop box.
import { DoubleSide, Matrix4, ShaderMaterial } from "./three.js";

export const sharedUniforms = {
  // Maps the crop box to the cube from -1 to 1. Without a box it maps every point to 0.
  cubeFromLocal: { value: new Matrix4().multiplyScalar(0) },
  isShaded: { value: false },
  focalLengthPx: { value: 1 },
  minPointSizePx: { value: 2 },
};

const vertexShader = `
  uniform mat4 cubeFromLocal;
  uniform float focalLengthPx, minPointSizePx, pointSpacing;
  varying vec3 pointInCube, pointInView;
  #ifdef HAS_TEXTURE
    varying vec2 texturePosition;
  #else
    attribute vec3 color;
    varying vec3 vertexColor;
  #endif
  void main() {
    pointInCube = (cubeFromLocal * modelMatrix * vec4(position, 1.0)).xyz;
    pointInView = (modelViewMatrix * vec4(position, 1.0)).xyz;
    gl_Position = projectionMatrix * vec4(pointInView, 1.0);
    gl_PointSize = clamp(pointSpacing * focalLengthPx / -pointInView.z, minPointSizePx, 3.0 * minPointSizePx);
    #if defined(HAS_TEXTURE)
      texturePosition = uv;
    #elif defined(HAS_LINEAR_COLORS)
      vertexColor = mix(12.92 * color, 1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, color));
    #else
      vertexColor = color;
    #endif
  }`;

const fragmentShader = `
  uniform bool isShaded;
  varying vec3 pointInCube, pointInView;
  #ifdef HAS_TEXTURE
    uniform sampler2D colorTexture;
    varying vec2 texturePosition;
  #else
    varying vec3 vertexColor;
  #endif
  void main() {
    #ifdef HAS_TEXTURE
      vec3 color = texture2D(colorTexture, texturePosition).rgb;
    #else
      vec3 color = vertexColor;
    #endif
    #ifdef IS_MESH
      if (isShaded) {
        vec3 normal = normalize(cross(normalize(dFdx(pointInView)), normalize(dFdy(pointInView))));
        color = vec3(0.8, 0.8, 0.78) * (0.3 + 0.75 * max(0.0, dot(normal, vec3(-0.42, 0.57, 0.7))));
      }
    #endif
    if (any(greaterThan(abs(pointInCube), vec3(1.0)))) color = mix(color, vec3(0.08, 0.09, 0.12), 0.72);
    gl_FragColor = vec4(color, 1.0);
  }`;

export function createMaterial({ isMesh = false, texture = null, hasLinearColors = false }) {
  return new ShaderMaterial({
    vertexShader,
    fragmentShader,
    side: DoubleSide,
    defines: { IS_MESH: isMesh, HAS_TEXTURE: Boolean(texture), HAS_LINEAR_COLORS: hasLinearColors },
    uniforms: { ...sharedUniforms, colorTexture: { value: texture }, pointSpacing: { value: 0 } },
  });
}
