import { existsSync } from "node:fs";
import { edit, expect, lines, test, type World } from "./world.js";

async function openSheet(world: World): Promise<void> {
  world.turn(edit("a.txt", 3, "turn"), "--review");
  await world.open("view=review");
  await world.button("Accept…").click();
  await expect(world.sheet).toContainText("Writes 1 path.");
}

test("an approval that a save has made stale writes nothing, and the new plan is offered", async ({ world, page }) => {
  await openSheet(world);
  const saveFirst: Parameters<typeof page.route>[1] = (route) => {
    world.write("a.txt", lines({ 20: "person" }));
    return route.continue();
  };
  await page.route("**/api/approveAndApply", saveFirst, { times: 1 });
  await world.button("Approve & Apply").click();
  await expect(world.sheet).toContainText("This plan is out of date");
  await expect(world.button("Approve & Apply")).toBeDisabled();
  expect(world.read("a.txt")).toBe(lines({ 20: "person" }));
  await world.button("Show the new plan").click();
  await world.approve();
  expect(world.read("a.txt")).toBe(lines({ 3: "turn", 20: "person" }));
});

test("an open sheet notices by itself that it is stale", async ({ world }) => {
  await openSheet(world);
  world.write("a.txt", lines({ 20: "person" }));
  await expect(world.sheet).toContainText("This plan is out of date");
});

test("a double click applies once", async ({ world, page }) => {
  await openSheet(world);
  let sent = 0;
  page.on("request", (request) => request.url().endsWith("approveAndApply") && sent++);
  await world.button("Approve & Apply").evaluate((button: HTMLElement) => [button.click(), button.click()]);
  await expect(world.sheet).toContainText("Verified");
  expect([sent, world.operations()]).toEqual([1, ["accept"]]);
});

test("a lost response applies once, and its outcome is found", async ({ world, page }) => {
  await openSheet(world);
  await page.route("**/api/approveAndApply", (route) => route.fetch().then(() => route.abort()));
  await world.approve();
  expect(world.operations()).toEqual(["accept"]);
});

test("a lost request is not sent again unasked", async ({ world, page }) => {
  await openSheet(world);
  await page.route("**/api/approveAndApply", (route) => route.abort(), { times: 1 });
  await world.button("Approve & Apply").click();
  await expect(world.sheet).toContainText("It has not been applied.");
  expect(world.read("a.txt")).toBe(lines());
  await world.approve();
});

test("a reload during apply comes back to the outcome", async ({ world, page }) => {
  world.turn("for n in $(seq 1500); do echo $n > f$n; done", "--review");
  await world.open("view=review");
  await world.button("Accept…").click();
  await page.route("**/api/approveAndApply", (route) => void route.fetch().catch(() => undefined));
  await world.button("Approve & Apply").click();
  await expect.poll(() => existsSync(`${world.project}/f1`), { intervals: [0] }).toBe(true);
  await page.reload();
  await expect(world.sheet).toContainText("1,500 paths written");
  expect(world.operations()).toEqual(["accept"]);
});

test("an interrupted operation leads through its recovery", async ({ world, page }) => {
  world.sh("for n in $(seq 1000 2999); do echo old > f$n; done");
  world.turn("sed -i s/old/new/ f*");
  for (;;) {
    const [plan, { pid }] = [world.json("plan", "revert", "t1"), world.json("daemon", "status")];
    const client = world.start("apply", plan.id);
    for (const deadline = Date.now() + 60_000; world.read("f1000") !== "old\n";)
      if (Date.now() > deadline) throw new Error("nothing was written");
    client.kill("SIGKILL");
    process.kill(pid, "SIGKILL");
    await expect.poll(() => existsSync(`/proc/${pid}/fd/0`)).toBe(false);
    if (world.read("f2999") === "new\n") break;
    // It got to the end before the kill.
    world.json("reapply", "t1");
  }
  world.write("f1001", "person\n");
  await world.open();
  await expect(page.getByRole("alert")).toContainText("The project is partly written");
  await world.button("Finish it…").click();
  await expect(world.sheet).toContainText("Leaves alone f1001");
  await world.approve();
  await expect(page.getByRole("alert")).toBeHidden();
  expect(world.sh("cat f* | sort -u")).toBe("old\nperson\n");
});
