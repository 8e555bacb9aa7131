/** Deciding about turns, and taking them back. */
import type { Locator } from "@playwright/test";
import type { Window } from "./window";
import { edit, expect, lines, test } from "./world";

const mergeResult = (window: Window): Locator => window.page.locator(".merge-editor .code-view.result .monaco-editor");

test("a hunk and a file are left out of a held turn", async ({ world }) => {
  const window = await world.open();
  await window.status.click();
  await expect(window.page.getByText("This project has no turns yet.")).toBeVisible();
  await window.screenshot("empty");
  await world.turn(edit(2, "two") + edit(18, "eighteen") + "echo b >b.txt", "--review", "-m", "Spell out numbers");
  await window.answer("t1 is held", "Show Diff");
  await window.pick("a.txt");
  await window.lens("Leave out hunk 1").click();
  await expect(window.lens("Put back hunk 1")).toBeVisible();
  await expect(window.row("a.txt")).toContainText("1 hunk left out");
  await window.row("b.txt").getByRole("checkbox").click();
  await expect(window.row("b.txt").getByRole("checkbox")).not.toBeChecked();
  await window.screenshot("review");

  await window.lens("Accept t1").click();
  await world.reaches("t1", "applied");
  expect(world.read()).toBe(lines({ 18: "eighteen" }));
  expect(() => world.read("b.txt")).toThrow("ENOENT");
});

test("a conflict with unsaved text is resolved in the merge editor", async ({ world }) => {
  const window = await world.open("a.txt");
  await window.typeAtEndOf(3, " mine");
  await world.turn(edit(3, "theirs") + edit(9, "nine"));
  await window.answer("t1 has conflicts in a.txt", "Resolve");
  await expect(window.page.getByText("1 Conflict Remaining")).toBeVisible();
  await window.screenshot("merge");
  await window.page.getByText("Accept t1's Version", { exact: true }).click();
  await mergeResult(window).getByText("theirs").click();
  await window.press("End");
  await window.page.keyboard.type(" and mine");
  await window.page.getByRole("button", { name: "Use This Resolution" }).click();

  await world.reaches("t1", "applied");
  await window.shows(lines({ 3: "theirs and mine", 9: "nine" }));
  expect(world.read()).toBe(lines());
});

test("a resolution is not used if the file changed during the merge", async ({ world }) => {
  await world.turn(edit(3, "theirs"), "--review");
  world.write("a.txt", lines({ 3: "mine" }));
  world.json("retry", "t1");
  const window = await world.open();
  await window.answer("t1 has conflicts in a.txt", "Resolve");
  await window.page.getByText("Accept t1's Version", { exact: true }).click();
  world.write("a.txt", lines({ 3: "mine", 7: "later" }));
  await mergeResult(window).getByText("theirs").click();
  await window.press("Control+Enter");

  await expect(mergeResult(window)).toContainText("later");
  await window.answer("You changed a.txt during the merge", "Show Earlier Result");
  await window.shows(lines({ 3: "theirs" }));
  expect(world.read()).toBe(lines({ 3: "mine", 7: "later" }));
});

test("one side of a binary file's conflict is taken whole", async ({ world }) => {
  await world.turn("printf 'theirs\\0' >a.txt");
  world.write("a.txt", "mine\0");
  world.json("retry", "t1");
  const window = await world.open();
  await window.answer("t1 has conflicts in a.txt", "Resolve");
  await window.pick("Take t1's");
  await window.answer("The conflicts of t1 are resolved", "Accept");
  await expect.poll(() => world.read()).toBe("theirs\0");
});

test("undo, redo and rewind keep unsaved text, and blame names each line's turn", async ({ world }) => {
  const window = await world.open("a.txt");
  await world.turn(edit(5, "five"), "-m", "Spell five");
  await world.turn(edit(10, "ten"), "-m", "Spell ten");
  await window.typeAtEndOf(1, "\ntyped");
  const typed = { 1: "line 1\ntyped" };

  await window.status.click();
  await window.command("neuron-store: Toggle Blame");
  const labelOf = (text: string) => () =>
    window.editor
      .locator(".view-line", { hasText: text })
      .evaluate((row) =>
        [...row.querySelectorAll("span")].map((span) => getComputedStyle(span, "::before").content).join(),
      );
  await expect.poll(labelOf("ten")).toContain("t2: Spell ten");
  await expect.poll(labelOf("typed")).toContain("not saved");
  await window.screenshot("blame");
  await window.command("neuron-store: Toggle Blame");

  await window.command("neuron-store: Undo Last Turn");
  await window.shows(lines({ ...typed, 5: "five" }));
  await window.command("neuron-store: Redo Turn");
  await window.shows(lines({ ...typed, 5: "five", 10: "ten" }));
  await window.row("t1 Applied").hover();
  await window.row("t1 Applied").getByRole("button", { name: "Rewind" }).click();
  await window.page.getByRole("dialog").getByRole("button", { name: "Rewind" }).click();
  await window.shows(lines(typed));
});

test("a file's name makes no link in a question, and the turn is rejected there", async ({ world }) => {
  const name = "[open](command:workbench.action.openSettings)";
  world.write(name, "");
  const window = await world.open();
  await world.turn(`rm '${name}'`);
  await expect(window.notification("t1 is held")).toContainText("command:workbench.action.openSettings");
  await expect(window.notification("t1 is held").locator(".notification-list-item-message a")).toHaveCount(0);
  await window.screenshot("question");
  await window.answer("t1 is held", "Reject");
  await world.reaches("t1", "rejected");
});
