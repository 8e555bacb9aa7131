// For the benchmark. Given the binary and a script, prints pairs of seconds from opening the page to a drawn file tree
// and diff: for a new turn of that script, and for a new turn of one line.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import process from "node:process";
import { createInterface } from "node:readline";
import { chromium } from "@playwright/test";
import { launchOptions } from "./browser.js";

const [binary, script] = process.argv.slice(2);
const server = spawn(binary, ["--json", "ui"]);
const { url } = JSON.parse((await once(createInterface(server.stdout), "line"))[0]);
const browser = await chromium.launch(launchOptions);

async function measure(script) {
  const printed = execFileSync(binary, ["--json", "run", "--yes", "--", "sh", "-ec", script], { maxBuffer: 1 << 28 });
  const page = await browser.newPage();
  const [origin, token] = url.split("#token=");
  await page.addInitScript(`
    sessionStorage.setItem("token", "${token}");
    drawn = new Promise((resolve) => {
      const look = () => document.querySelector(".tree .row") && document.querySelector(".code")
        ? setTimeout(() => resolve(performance.now() / 1000))
        : requestAnimationFrame(look);
      requestAnimationFrame(look);
    })`);
  await page.goto(`${origin}#view=review&turn=${JSON.parse(printed).id}`, { waitUntil: "commit" });
  const seconds = await page.evaluate("drawn");
  await page.close();
  return seconds;
}

const samples = [];
try {
  for (let run = 0; run < 7; run++) {
    samples.push([await measure(`RUN=${run}; ${script}`), await measure(`echo ${run} > small.c`)]);
  }
} finally {
  await browser.close();
  server.kill();
}
process.stdout.write(JSON.stringify(samples));
