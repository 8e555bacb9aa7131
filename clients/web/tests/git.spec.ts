import { edit, expect, lines, test } from "./world.js";

test("a turn becomes a commit without the person's own changes, after a hook has refused it once", async ({
  world,
}) => {
  world.sh("git add -A; git commit -qm start");
  world.turn(edit("a.txt", 3, "turn"));
  world.sh(edit("a.txt", 20, "mine"));
  world.write(".git/hooks/commit-msg", "#!/bin/sh\ngrep -q Third $1 || { echo '<b>name the line</b>'; false; }\n");
  world.sh("chmod +x .git/hooks/commit-msg");
  await world.open();
  await world.button("Commit…", world.card("t1")).click();
  await expect(world.sheet.getByLabel("Commit message")).toHaveValue(/sed -i/);
  await world.button("Commit", world.sheet).click();
  await expect(world.sheet).toContainText("<b>name the line</b>");

  await world.sheet.getByLabel("Commit message").fill("Third line");
  await world.button("Commit", world.sheet).click();
  await expect(world.sheet.getByRole("status")).toHaveText(/^Committed \w{10}: a.txt/);
  expect(world.sh("git log -1 --format=%s; git show HEAD:a.txt")).toBe(`Third line\n${lines({ 3: "turn" })}`);
  expect(world.read("a.txt")).toBe(lines({ 3: "turn", 20: "mine" }));
});

test("a strict turn's commits are listed, and brought over after a look at the plan", async ({ world }) => {
  world.sh("git add -A; git commit -qm start; git branch -M main");
  world.turn(`${edit("a.txt", 3, "turn")}git commit -qam 'Third line'`);
  await world.open();
  await expect(world.card("t1")).toContainText(/Git, not in your repository: 1 commit, on main\w{10} Third line/);
  await world.button("Bring commits over…").click();
  await expect(world.sheet).toContainText(/Git: moves main to \w{10}, changes 1 file in the index\./);
  await world.approve();
  await expect(world.card("t1")).toContainText("Git: 1 commit, on main");
  expect(world.sh("git log -1 --format=%s; git status -s")).toBe("Third line\n");
});

test("blame names the turn of each line, and leads to its review", async ({ world, page }) => {
  world.turn(edit("a.txt", 3, "<i>turn"));
  await world.open("view=files&path=a.txt");
  await world.button("Blame").click();
  const rows = page.getByRole("table", { name: "Who wrote each line" }).getByRole("row");
  await expect(rows.getByRole("rowheader")).toHaveText(["You", /^t1 sh -ec/, "You"]);
  await expect(rows.nth(1).getByRole("cell")).toHaveText(["3", "<i>turn"]);
  await rows.getByRole("link").click();
  await expect(page.locator(".code.added")).toHaveText("+<i>turn");
});
