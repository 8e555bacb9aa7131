// The neuron-store binary that the tests and the type generator run.
import { join, resolve } from "node:path";
import process from "node:process";

export const BINARY = resolve(
  process.env.NEURON_STORE_BIN ?? join(import.meta.dirname, "../../../target/debug/neuron-store"),
);
