import { defineConfig } from "@playwright/test";
import { launchOptions } from "../web/tests/browser.js";

export default defineConfig({
  testDir: "tests",
  globalSetup: "./tests/install.ts",
  reporter: "list",
  forbidOnly: true,
  // One window keeps two cores busy while it starts.
  workers: 1,
  // Only so that a test which would hang fails instead.
  timeout: 120_000,
  expect: { timeout: 20_000 },
  use: { launchOptions, viewport: { width: 1280, height: 720 }, actionTimeout: 20_000, screenshot: "only-on-failure" },
});
