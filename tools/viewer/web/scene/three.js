// The one module that knows where three.js is.
export * from "../three/build/three.module.js";
export { OrbitControls } from "../three/examples/jsm/controls/OrbitControls.js";
export { GLTFLoader } from "../three/examples/jsm/loaders/GLTFLoader.js";
