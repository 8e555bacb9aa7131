/** One VS Code window, used as a person would use it. */
import { join } from "node:path";
import { expect, type Locator, type Page } from "@playwright/test";

export class Window {
  constructor(readonly page: Page) {}

  get status(): Locator {
    return this.page.locator(".statusbar-item", { hasText: "neuron-store:" });
  }

  get editor(): Locator {
    return this.page.locator(".editor-group-container.active .editor-instance > .monaco-editor");
  }

  get unsavedTabs(): Locator {
    return this.page.locator(".tab.dirty");
  }

  notification = (text: string): Locator => this.page.locator(".notification-toast", { hasText: text });

  /** A row of the view of turns. */
  row = (text: string): Locator => this.page.locator(".sidebar").getByRole("treeitem").filter({ hasText: text });

  lens = (text: string): Locator => this.page.locator(".codelens-decoration a", { hasText: text });

  async answer(question: string, button: string): Promise<void> {
    await this.notification(question).getByRole("button", { name: button, exact: true }).click();
  }

  /** Chooses from the list that is open. */
  async pick(text: string): Promise<void> {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first().click();
  }

  private async quickOpen(typed: string, choice: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(typed);
    await this.pick(choice);
  }

  command = (title: string): Promise<void> => this.quickOpen(`>${title}`, title);

  async openFile(name: string): Promise<void> {
    await this.quickOpen(name, name);
    await expect(this.editor).toHaveAttribute("data-uri", new RegExp(`/${name}$`));
    await expect(this.editor).toHaveClass(/focused/);
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async typeAtEndOf(line: number, text: string): Promise<void> {
    await this.editor.click();
    await this.press("Control+Home", ...Array<string>(line - 1).fill("ArrowDown"), "End");
    await this.page.keyboard.type(text);
  }

  /** Returns once the editor shows exactly this text, which must fit on the screen. */
  async shows(text: string, editor = this.editor): Promise<void> {
    // The editor's elements are not in the order of their lines.
    const read = () =>
      editor.locator(".view-line").evaluateAll((rows: HTMLElement[]) => {
        const sorted = rows.sort((a, b) => a.offsetTop - b.offsetTop);
        return sorted.map((row) => row.textContent?.replaceAll("\u00a0", " ")).join("\n");
      });
    await expect.poll(read).toBe(text);
  }

  /** A browser without a screen counts every page as focused, so the page is told otherwise. */
  async setFocus(isFocused: boolean): Promise<void> {
    await this.page.evaluate((isFocused) => {
      document.hasFocus = () => isFocused;
      window.dispatchEvent(new FocusEvent(isFocused ? "focus" : "blur"));
    }, isFocused);
  }

  /** Keeps a picture of the window, if SCREENSHOTS names a directory. */
  async screenshot(name: string): Promise<void> {
    const directory = process.env.SCREENSHOTS;
    if (directory) await this.page.screenshot({ path: join(directory, `${name}.png`), animations: "disabled" });
  }
}
