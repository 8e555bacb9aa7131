/** Which editor owns the project, through reloads, restarts and several windows. */
import { edit, expect, lines, STARTING, test } from "./world";

test("unsaved text is still merged with after a reload", async ({ world }) => {
  const window = await world.open("a.txt");
  await window.typeAtEndOf(1, "!");
  const reloaded = window.page.waitForEvent("load");
  window.page.on("dialog", (dialog) => dialog.accept());
  await world.hasBackup("line 1!");
  await window.command("Developer: Reload Window");
  await reloaded;
  await expect(window.status).toContainText("ready", { timeout: STARTING });
  await world.turn(edit(10, "ten"));
  await window.shows(lines({ 1: "line 1!", 10: "ten" }));
  expect(world.read()).toBe(lines());
});

test("the window reconnects after the daemon is killed", async ({ world }) => {
  const window = await world.open("a.txt");
  await window.typeAtEndOf(1, "!");
  process.kill(world.json("daemon", "status").pid, "SIGKILL");
  await expect(window.status).toContainText("disconnected");
  await world.turn(edit(10, "ten"));
  await window.shows(lines({ 1: "line 1!", 10: "ten" }));
  await window.status.filter({ hasText: "ready" }).click();
  await expect(window.row("t1 Applied")).toBeVisible();
});

test("two windows share a project, which follows the focus", async ({ world }) => {
  const first = await world.open("a.txt");
  await first.setFocus(false);
  const second = await world.open("a.txt");
  await expect(first.status).toContainText("another editor");
  await world.turn(edit(5, "five"));
  await second.shows(lines({ 5: "five" }));
  await first.shows(lines({ 5: "five" }));

  await first.setFocus(true);
  await expect(second.status).toContainText("another editor");
  await second.setFocus(false);
  await second.typeAtEndOf(1, "!");
  await world.turn(edit(10, "ten"));
  await expect(first.status).toContainText("t2 waiting for editor");
  await second.setFocus(true);
  await second.shows(lines({ 1: "line 1!", 5: "five", 10: "ten" }));
});

test("a window leaves the project to Neovim, takes it when Neovim lets go, and gives it up on closing", async ({
  world,
}) => {
  const neovim = world.connect();
  await neovim("editor.attach", { editor: "nvim-1" });
  await neovim("editor.claim", { editor: "nvim-1" });
  const window = await world.open("a.txt");
  await expect(window.status).toContainText("another editor");
  expect(world.rpc("editor.release", { editor: "nvim-1" })).toBe(true);
  await expect(window.status).toContainText("ready");

  await window.page.goto("about:blank");
  await expect.poll(() => world.rpc("editor.context").presence).toBe("unbound");
});
