/** A sheet acts on what it was opened for, or not at all. */
import { edit, expect, lines, test, type World } from "./world.js";

/** A message whose agent runs until the returned function is called. */
function sendWaiting(world: World, name: string, ...flags: string[]): () => void {
  const gate = `../gates/${name}`;
  world.write(gate, "");
  world.json("send", ...flags, `touch ${name}; until test -s ${gate}; do sleep 0.05; done`);
  return () => world.write(gate, "open");
}

test("the sheet that undoes one turn never takes back a later one", async ({ world }) => {
  world.turn("echo one > one");
  await world.open();
  await world.button("Undo…", world.card("t1")).click();
  await expect(world.sheet).toContainText("Takes back t1.");
  world.turn("echo two > two");
  await world.button("Show the new plan").click();
  await expect(world.sheet).toContainText("t1 is no longer the next thing to undo");
  await expect(world.button("Approve & Apply")).toBeDisabled();
  await world.button("Revert t1 instead…").click();
  await world.approve();
  expect(world.sh("echo *")).toBe("a.txt two\n");
});

test("the sheet that redoes one turn never puts back another", async ({ world }) => {
  for (const name of ["one", "two"]) world.turn(`echo ${name} > ${name}`);
  world.json("undo");
  await world.open();
  await world.button("Redo").click();
  await expect(world.sheet).toContainText("Puts back t2.");
  world.json("undo");
  await world.button("Show the new plan").click();
  await expect(world.sheet).toContainText("t2 is no longer the next thing to redo");
  await world.button("Reapply t2 instead…").click();
  await world.approve();
  expect(world.sh("echo *")).toBe("a.txt two\n");
});

test("keeping the files for one branch does not keep them for another", async ({ world }) => {
  for (const name of ["one", "two"]) world.turn(`echo ${name} > ${name}`);
  world.json("rewind", "t2", "--mode", "conversation", "--yes");
  await world.open();
  await world.button("Keep the files…").click();
  world.json("rewind", "t1", "--mode", "conversation", "--yes");
  await world.button("Keep them").click();
  await expect(world.sheet).toContainText("The thread is no longer on branch b2");
  expect(world.json("branch", "list").needs_choice).toBe(true);
});

test("cancelling a queued message does not stop it once it has started", async ({ world, page }) => {
  const [endFirst, endSecond] = [sendWaiting(world, "first"), sendWaiting(world, "second")];
  await world.open();
  await world.button("Cancel…", page.getByRole("article", { name: "Message m2" })).click();
  endFirst();
  await expect.poll(() => world.json("show", "m2").state).toBe("started");
  await world.button("Cancel it").click();
  await expect(world.sheet).toContainText("The message has already started, as t2");
  endSecond();
  await expect.poll(() => world.json("show", "t2").state).toBe("applied");
});

test("stopping a turn does nothing to it once it has ended", async ({ world }) => {
  const end = sendWaiting(world, "first", "--review");
  await world.open();
  await world.button("Stop…").click();
  end();
  await expect.poll(() => world.json("show", "t1").state).toBe("held");
  await world.button("Stop it").click();
  await expect(world.sheet).toContainText("is no longer running");
  expect(world.json("show", "t1").state).toBe("held");
});

test("unticking a hunk leaves out that hunk, and not a file that is named like it", async ({ world, page }) => {
  world.turn(`${edit("a.txt", 2, "first")}${edit("a.txt", 28, "second")}echo new > a.txt:1`, "--review");
  await world.open("view=review&path=a.txt");
  await page.getByLabel("Include hunk 1").uncheck();
  await world.button("Accept the rest…").click();
  await world.approve();
  expect([world.read("a.txt"), world.sh("ls")]).toEqual([lines({ 28: "second" }), "a.txt\na.txt:1\n"]);
});

test("revising a turn leaves out what was unticked", async ({ world, page }) => {
  world.write(
    "../.config/neuron-store/config.toml",
    '[providers.default]\ncommand = ["sh", "-c", "cat > /dev/null; touch revised"]\n',
  );
  world.turn(`${edit("a.txt", 2, "first")}${edit("a.txt", 28, "second")}echo new > b.txt`, "--review");
  await world.open("view=review&turn=t1&path=a.txt");
  await page.getByLabel("Include hunk 2").uncheck();
  await page.getByRole("button", { name: "b.txt" }).click();
  await expect(page.getByRole("heading", { name: "b.txt" })).toBeVisible();
  await page.getByLabel("Include file").uncheck();
  await world.open();
  await page.getByLabel("Message").fill("Add a file.");
  await world.button("Revise t1").click();
  await expect(world.card("t2")).toContainText("Needs review");
  world.json("accept", "t2");
  expect([world.read("a.txt"), world.sh("ls")]).toEqual([lines({ 2: "first" }), "a.txt\nrevised\n"]);
});

test("undoing a revert is named so, and a conflict names the turn that is in the way", async ({ world, page }) => {
  world.turn("sed -i 3s/.*/one/ a.txt");
  world.json("revert", "t1");
  world.turn("sed -i 3s/.*/held/ a.txt", "--review", "--thread", "other");
  await world.open();
  await world.button("Undo").click();
  await expect(world.sheet).toContainText("Undo the revert of t1");
  await expect(world.sheet).toContainText("Puts back t1.");
  await world.approve();
  world.json("retry", "t2");
  await world.open("thread=other");
  await expect(page.getByText("Conflicts with t1")).toBeVisible();
});
