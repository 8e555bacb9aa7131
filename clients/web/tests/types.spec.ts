import { readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { generate, TYPES } from "../generate-types.js";

test("the page's types are those of the API's schema", async () => {
  expect(readFileSync(TYPES, "utf8"), "run `npm run types` in clients/web").toBe(await generate());
});
