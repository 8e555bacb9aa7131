import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { BINARY } from "./binary.js";
import { expect, test } from "./world.js";

const EVERYDAY = ["--policy", "everyday"];
/** Runs a command beside a few hosts, in a network namespace of its own. */
const LAN = [
  "--map-root-user",
  "--net",
  "python3",
  fileURLToPath(import.meta.resolve("../../../tests/secrecy/lan.py")),
];

test("the page answers a turn's question about a host, and its card says what was reached", async ({ world, page }) => {
  const isWatching = page.waitForResponse("**/api/hosts.questions");
  await world.open();
  await isWatching;
  const run = [BINARY, "run", ...EVERYDAY, "--", "sh", "-c", "curl -s 192.0.2.1 > yes; curl -s 192.0.2.2 > no"];
  const turn = spawn("unshare", [...LAN, ...run], { cwd: world.project, env: world.env });
  const ended = once(turn, "exit");
  await expect(page.getByText("t1 (main) wants to reach 192.0.2.1:80")).toBeVisible();
  await world.button("For this project").click();
  await expect(page.getByText("wants to reach 192.0.2.2:80")).toBeVisible();
  await world.button("No").click();
  await ended;
  expect([world.read("yes"), world.json("allow").hosts]).toEqual(["hello\n", ["192.0.2.1:80"]]);
  await expect(world.card("t1")).toContainText("Reached 192.0.2.1:80");
  await expect(world.card("t1")).toContainText("Not allowed to reach 192.0.2.2:80");
  await expect(page.getByText("wants to reach")).toBeHidden();
});

test("a running turn's card links to its server", async ({ world }) => {
  const turn = world.start("run", ...EVERYDAY, "--", "sh", "-c", "python3 -m http.server -b 127.0.0.1 3000 & read _");
  await world.open();
  const link = world.card("t1").getByRole("link", { name: /^localhost:/ });
  const reply = await fetch(`${await link.getAttribute("href")}a.txt`);
  expect(await reply.text()).toBe(world.read("a.txt"));
  turn.stdin.write("\n");
  await expect(link).toBeHidden();
});

test("the diff of a file of secrets reaches the page only once it is revealed", async ({ world, page }) => {
  world.turn("echo KEY=hunter2 > site.pem", "--review");
  const first = page.waitForResponse("**/api/review.diff");
  await world.open("view=review&of=turn&turn=t1");
  expect(await (await first).text()).not.toContain("hunter2");
  await expect(page.locator(".code.added")).toHaveText("+••••••••");
  await world.button("Reveal").click();
  await expect(page.locator(".code.added")).toHaveText("+KEY=hunter2");
  await world.button("Mask").click();
  await expect(page.locator(".code.added")).toHaveText("+••••••••");
});
