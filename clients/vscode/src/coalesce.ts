import { showUnlessDisconnected } from "./messages";

/** Makes a function that starts `work` in the background. Calls that come while it runs cause one more run. */
export function coalesce(work: () => Promise<void>): () => void {
  let isRunning = false;
  let isWanted = false;
  async function run(): Promise<void> {
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await work().catch(showUnlessDisconnected);
    }
    isRunning = false;
  }
  return () => {
    isWanted = true;
    if (!isRunning) void run();
  };
}
