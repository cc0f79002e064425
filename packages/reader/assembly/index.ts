// Kernels work on addresses that the caller has allocated (src/kernels/heap.ts). Every block is followed by 64 bytes of
// padding, into which a kernel may read and write. A negative result means damaged input.

export { flaggedCodes, packCodeValidity } from "./codes";
export { keepCompared } from "./compare";
export { convertDecimals, convertInt96, rescaleTimes, resizeIntegers } from "./convert";
export { gatherRuns } from "./copy";
export { decodeDeltas, joinAffixes, sumLengths } from "./delta";
export { absorbColumn } from "./fingerprints";
export { joinStreams, lookUpFixed } from "./fixed";
export {
  bestByGroup,
  countByGroup,
  findGroups,
  packKey,
  sumFloatsByGroup,
  sumWordsByGroup,
  valuesOfRanks,
} from "./groups";
export { decodeCodes, decodeLevels, unpackBytes } from "./hybrid";
export {
  appendRanks,
  findRankStarts,
  flagLastOfRanks,
  mergeRanks,
  numberRecords,
  rankBytes,
  rankIntegers,
} from "./key-ranks";
export { countChecked, countLevel, entryLevels, listOffsets, packValidity } from "./levels";
export { decompressLz4, decompressSnappy } from "./lz77";
export { decodeIntegerRuns, endOfIntegerRuns } from "./orc-integers";
export {
  accumulateLengths,
  areCodesBelow,
  decodeDecimals,
  endOfDecimals,
  joinInstants,
  restoreInstants,
} from "./orc-values";
export { readDefinitions, selectSlots } from "./pages";
export { scoreVectors } from "./scores";
export { spreadFixed, spreadOffsets } from "./spread";
export { copyStrings, gatherStrings, locateStrings, longestString } from "./strings";
export { locateStructs } from "./thrift";
export { xxHash64 } from "./xxhash64";
