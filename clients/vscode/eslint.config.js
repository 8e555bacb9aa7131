import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config({ ignores: ["dist", "test-results"] }, js.configs.recommended, ts.configs.recommended, {
  files: ["src/**"],
  ignores: ["src/messages.ts"],
  extends: [ts.configs.recommendedTypeChecked],
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "no-restricted-syntax": [
      "error",
      {
        selector: "[name=/^(show(Information|Warning|Error)Message|appendMarkdown|sendText)$/]",
        message: "What users write stays text. Use messages.ts for notifications.",
      },
    ],
  },
});
