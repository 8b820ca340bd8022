import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config({
  files: ["web/**/*.ts"],
  ignores: ["web/editor/protocol.generated.ts"],
  extends: [js.configs.recommended, typescript.configs.strictTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    // Users' text stays text.
    "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
  },
});
