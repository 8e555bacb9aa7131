import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config({ ignores: ["dist", "test-results"] }, js.configs.recommended, ts.configs.recommended, {
  files: ["src/**"],
  extends: [ts.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "no-restricted-syntax": [
      "error",
      { selector: "[name=/^(dangerouslySetInnerHTML|innerHTML)$/]", message: "What users write stays text." },
    ],
  },
});
