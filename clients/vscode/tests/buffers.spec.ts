/** How a turn's changes reach documents that are open. */
import { edit, expect, lines, test } from "./world";

test("a turn merges into unsaved text as one undo step, and cannot read that text", async ({ world }) => {
  const window = await world.open("a.txt");
  await window.typeAtEndOf(1, " unsent");
  await world.hasBackup("line 1 unsent");

  const search = `test -f ${world.editorData}/User/settings.json; if grep -rq 'line 1 unsent' ~; then exit 1; fi\n`;
  await world.turn(search + edit(10, "ten") + edit(20, "twenty"));
  await window.shows(lines({ 1: "line 1 unsent", 10: "ten", 20: "twenty" }));
  expect(world.read()).toBe(lines());

  await window.press("Control+z");
  await window.shows(lines({ 1: "line 1 unsent" }));
});

test("no keystroke is lost while turns are applied", async ({ world }) => {
  const window = await world.open("a.txt");
  await window.typeAtEndOf(10, " ");
  let typed = "";
  // Each turn adds a line above the cursor, so an edit that is made twice or at an old position shows.
  for (const number of [1, 2, 3, 4]) {
    let hasEnded = false;
    void world.turn(`sed -i '${number * 2}s/$/\\nadded/' a.txt`).then(() => (hasEnded = true));
    while (!hasEnded) {
      const key = String(typed.length % 10);
      await window.page.keyboard.press(key, { delay: 40 });
      typed += key;
    }
    // If every edit so far has lost its race with a keystroke, the turn is applied in this pause.
    await world.reaches(`t${number}`, "applied");
  }
  await window.press("Control+s");
  const added = Object.fromEntries([2, 4, 6, 8].map((line) => [line, `line ${line}\nadded`]));
  await expect.poll(() => world.read()).toBe(lines({ ...added, 10: `line 10 ${typed}` }));
});

test("a clean document is edited and saved with exactly the turn's bytes", async ({ world }) => {
  const window = await world.open("a.txt");
  const versions = ["a\nb", "a\nb\nc", "a", "a\n", "a\r\n\u2028é\r\n", "", "x", "\ufeffx\ny\n", "z\n"];
  for (const [at, text] of versions.entries()) {
    await world.turn(`echo '${Buffer.from(text).toString("base64")}' | base64 -d >a.txt`, "--yes");
    await world.reaches(`t${at + 1}`, "applied");
    expect(world.read()).toBe(text);
    await expect(window.unsavedTabs).toHaveCount(0);
    // An extension cannot add or remove a BOM, so those two versions go to the disk, and VS Code reads them again.
    const { buffers } = world.json("show", world.json("show", `t${at + 1}`).operation);
    if (at < versions.length - 2) expect(buffers).toEqual([{ path: "a.txt", outcome: "saved" }]);
    else await window.shows(text.replace("\ufeff", ""));
  }
});

test("unsaved text keeps its BOM, its CRLF and its missing final newline", async ({ world }) => {
  world.write("a.txt", "\ufeffone\r\ntwo\r\nthree\r\nfour");
  const window = await world.open("a.txt");
  await window.typeAtEndOf(1, "!");
  await world.turn("sed -i s/four/4/ a.txt");
  await window.shows("one!\ntwo\nthree\n4");
  await window.press("Control+s");
  await expect.poll(() => world.read()).toBe("\ufeffone!\r\ntwo\r\nthree\r\n4");
});

const UNEDITABLE = {
  "is not UTF-8": ["\ufeffone\ntwo\n", "utf16le"],
  "is over 2 MiB": [`one\n${"a long line of text\n".repeat(110_000)}`, "utf8"],
} as const;
for (const [what, [text, encoding]] of Object.entries(UNEDITABLE)) {
  test(`a turn waits for an unsaved document that ${what}`, async ({ world }) => {
    world.write("a.txt", Buffer.from(text, encoding));
    const window = await world.open("a.txt");
    await window.typeAtEndOf(1, "!");
    // A large document takes a while to reach the extension, and the daemon knows nothing of it until then.
    await world.hasUnsaved();
    await world.turn("echo new >a.txt", "--yes");
    await expect(window.status).toContainText("t1 waiting for editor");
    expect(world.read("a.txt", encoding) === text).toBe(true);

    await window.command("File: Revert File");
    await world.reaches("t1", "applied");
    expect(world.read()).toBe("new\n");
  });
}

test("a turn waits for an unsaved document whose file another program has changed", async ({ world }) => {
  const window = await world.open("a.txt");
  await window.typeAtEndOf(1, "!");
  await world.hasUnsaved();
  world.write("a.txt", lines({ 5: "five" }));
  await world.turn(edit(10, "ten"));
  await expect(window.status).toContainText("t1 waiting for editor");
  await window.shows(lines({ 1: "line 1!" }));
});
