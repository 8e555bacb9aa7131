/** Every screen, in both themes and narrow. With SCREENSHOTS=DIR, their pictures are left there. */
import { AxeBuilder } from "@axe-core/playwright";
import { expect, test, type World } from "./world.js";

const CLIENT = `use std::time::Duration;

/// Fetches a forecast.
pub struct Client {
    base: String,
    timeout: Duration,
}

impl Client {
    pub fn new(base: &str) -> Self {
        Self { base: base.into(), timeout: Duration::from_secs(30) }
    }

    pub fn forecast(&self, city: &str) -> Result<Forecast, Error> {
        let url = format!("{}/forecast/{city}", self.base);
        get(&url, self.timeout)?.json()
    }
}
`;

const RETRYING = CLIENT.replace("    timeout: Duration,\n", "$&    retries: u32,\n")
  .replace("from_secs(30) }", "from_secs(10), retries: 3 }")
  .replace("get(&url, self.timeout)?", "with_backoff(self.retries, || get(&url, self.timeout))?");

const BACKOFF = `/// Tries again, waiting twice as long each time.
pub fn with_backoff<T, E>(retries: u32, work: impl Fn() -> Result<T, E>) -> Result<T, E> {
    for attempt in 0..retries {
        match work() {
            Err(_) => sleep(Duration::from_millis(100 << attempt)),
            done => return done,
        }
    }
    work()
}
`;

const put = (path: string, text: string) => `cat > ${path} <<'END'\n${text}END\n`;

async function furnish(world: World): Promise<void> {
  world.sh("rm a.txt");
  world.write("src/client.rs", CLIENT);
  world.write("src/legacy.rs", "pub fn fetch() {}\n");
  world.write("lantern.toml", 'units = "metric"\ndays = 3\ncity = "Oslo"\n');
  world.write("README.md", "# Lantern\n\nThe wether, in your terminal.\n\n```sh\nlantern Oslo\n```\n");
  world.turn("sed -i s/wether/weather/ README.md", "-m", "Fix the typo in the README");
  const script = `${put("src/client.rs", RETRYING)}${put("src/backoff.rs", BACKOFF)}rm src/legacy.rs`;
  world.turn(script, "-m", "Retry failed requests with backoff, and drop the old fetcher");
  const save = () => world.sh("sed -i s/3/5/ lantern.toml");
  await world.turnDuring("sed -i s/3/7/ lantern.toml", save, "--thread", "settings", "-m", "Show a whole week");
}

const LOOKS = {
  light: { colorScheme: "light" },
  dark: { colorScheme: "dark" },
  narrow: { colorScheme: "light", viewport: { width: 390, height: 760 } },
} as const;

for (const [look, options] of Object.entries(LOOKS)) {
  test.describe(look, () => {
    test.use(options);
    test("no screen has a serious fault of accessibility, or is wider than the window", async ({ world, page }) => {
      const faults: string[] = [];
      const inspect = async (screen: string, text: string) => {
        await expect(page.getByText(text).first()).toBeAttached();
        await expect(page.getByText("Loading…")).toHaveCount(0);
        const { violations } = await new AxeBuilder({ page }).analyze();
        for (const { id, impact, nodes } of violations)
          if (impact === "serious" || impact === "critical") faults.push(`${screen}: ${id} at ${nodes[0]?.target}`);
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
          faults.push(`${screen}: wide`);
        if (process.env.SCREENSHOTS)
          await page.screenshot({ path: `${process.env.SCREENSHOTS}/${look}-${screen}.png` });
      };
      await world.open();
      await inspect("empty", "No turns yet");
      await furnish(world);
      await inspect("timeline", "Needs review");
      await world.open("view=review&turn=t2&path=src/client.rs");
      await page.getByLabel("Comment on new line 12").click();
      await page.keyboard.type("Ten seconds is short for a slow link. Keep thirty.");
      await inspect("review", "retries");
      await world.button("Side by side").click();
      await inspect("split", "retries");
      await world.button("Unified").click();
      await world.button("Accept…").click();
      await inspect("sheet", "Tries again");
      await world.button("Approve & Apply").click();
      await inspect("outcome", "Verified");
      await world.button("Done").click();
      await world.open("view=review&turn=t3");
      await inspect("conflict", "Use both");
      await world.open("view=files&path=README.md");
      await world.button("Versions").click();
      await inspect("preview", "in your terminal");
      await world.open("view=files&path=src/client.rs");
      await page.getByRole("textbox", { name: "Text of src/client.rs" }).press("Enter");
      await inspect("editor", "draft");
      world.write("src/client.rs", `// Forecasts.\n${RETRYING}`);
      await page.evaluate(() => dispatchEvent(new Event("focus")));
      await world.button("Show the saved file").click();
      await inspect("changed", "// Forecasts.");
      await world.button("Merge it into the draft").click();
      await inspect("merging", "Use the saved file's");
      const rival = { key: "message:main", value: { text: "Cache each forecast for an hour." } };
      world.rpc("notes.put", { key: "rival:1", text: JSON.stringify(rival) });
      await page.reload();
      await inspect("rival", "There is another version");
      await world.button("Versions").press("?");
      await inspect("keys", "Licences");
      await page.keyboard.press("Escape");
      world.json("rewind", "t2", "--mode", "conversation", "--yes");
      await world.open();
      await expect(page.getByText("The files do not match this branch")).toBeVisible();
      world.json("daemon", "stop");
      await inspect("disconnected", "Disconnected");
      expect(faults).toEqual([]);
    });
  });
}
