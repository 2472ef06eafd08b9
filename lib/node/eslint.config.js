import { fileURLToPath } from "node:url";
import js from "@eslint/js";
import ts from "typescript-eslint";

const here = fileURLToPath(new URL(".", import.meta.url));
const globals = ["AbortController", "AbortSignal", "Buffer", "URL", "console", "fetch", "process",
                 "setImmediate"];
const typed = ["**/src/**/*.{ts,tsx}"];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, "readonly"])) },
    rules: { curly: ["error", "multi-line"], eqeqeq: "error", "max-len": ["error", 100] },
  },
  ...ts.configs.strictTypeChecked.map((config) => ({ ...config, files: typed })),
  {
    files: typed,
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: here },
    },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
];
