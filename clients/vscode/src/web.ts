/** What the extension shares with the review page: the API's generated types, and the words for them. */
export type * from "../../web/src/types";
export { keyOf, nameOf, rawOf, textOf, visible } from "../../web/src/bytes";
export { count, explain, isPending, phaseOf, several } from "../../web/src/words";
