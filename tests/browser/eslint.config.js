import js from "@eslint/js";
import globals from "globals";

// Paths are from the repository's root, where `lint` runs ESLint.
export default [
  js.configs.recommended,
  { files: ["src/**/*.js", "tests/browser/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/browser/*.js"], languageOptions: { globals: globals.node } },
  { files: ["benches/peers/k6.js"], languageOptions: { globals: { __ENV: "readonly", __VU: "readonly", __ITER: "readonly", open: "readonly", console: "readonly" } } },
];
