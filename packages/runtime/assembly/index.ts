// The kernels that encode, in a module of their own so that only exports load them. As with the reader's, the caller
// allocates, and every block is followed by 64 bytes of padding into which a kernel may read and write.
// Their tables must fit in the first 64 KiB of memory, which the allocator leaves alone.

export { findBounds } from "./bounds";
export { addToDictionary, stringsOfCodes } from "./dictionary";
export { encodeHybrid, packBooleans } from "./hybrid";
export { writeLines } from "./lines";
export { plainFixed, plainStrings } from "./plain";
