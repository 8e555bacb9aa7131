import { expect, test } from "./world.js";

test("tries stand side by side with their checks and diffs, and accepting one rejects the others", async ({
  world,
  page,
}) => {
  const check = "grep -q try2 b || { echo '<b>wrong</b>'; false; }";
  const { turns } = world.json("attempt", "-n", "2", "--check", check, "echo try$NEURON_STORE_ATTEMPT > b");
  await world.open(`view=review&of=turn&turn=${turns[0].id}`);
  await page.getByRole("link", { name: "Compare 2 tries" }).click();
  const first = page.getByRole("article", { name: "Try 1" });
  const second = page.getByRole("article", { name: "Try 2" });
  await expect(first).toContainText("Check failed");
  await expect(second.getByText("Tested", { exact: true })).toBeVisible();
  await expect(first.locator(".code.added")).toHaveText("+try1");
  await expect(second.locator(".code.added")).toHaveText("+try2");
  expect((await first.boundingBox())?.y).toBe((await second.boundingBox())?.y);
  await first.getByText("What the check printed").click();
  await expect(first.locator(".output")).toHaveText("<b>wrong</b>");

  await world.button("Accept…", second).click();
  await world.approve();
  await expect(first).toContainText("Rejected");
  expect(world.read("b")).toBe("try2\n");
});

test("a dependency directory is one line, and a turn that wrote only ignored files says so", async ({ world }) => {
  world.write(".gitignore", "node_modules\ndev.db\n");
  world.turn("mkdir node_modules; touch node_modules/one node_modules/two", "--policy", "everyday");
  world.turn("touch dev.db");
  await world.open();
  await expect(world.card("t2")).toContainText("Only ignored files");
  await expect(world.card("t2")).toContainText("dev.db");
  await expect(world.card("t1")).toContainText("With the dependencies in node_modules");
  await world.button("Undo…", world.card("t1")).click();
  await expect(world.sheet).toContainText("Writes the dependencies in node_modules.");
  await world.approve();
  expect(world.sh("ls")).toBe("a.txt\n");
});
