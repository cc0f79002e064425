type Decompress = (at: number, end: number, target: number, capacity: number, enough: number) => number;

/** What `assembly/index.ts` exports; each function is described there. */
export interface Kernels {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  decompressLz4: Decompress;
  decompressSnappy: Decompress;
  rankIntegers(values: number, width: number, count: number, ranks: number): number;
  rankBytes(data: number, offsets: number, count: number, ranks: number): number;
  appendRanks(major: number, minor: number, count: number): number;
  numberRecords(records: number, count: number): void;
  mergeRanks(ranks: number, records: number, middle: number, count: number, spare: number): void;
  findRankStarts(ranks: number, count: number, starts: number): number;
  flagLastOfRanks(ranks: number, records: number, count: number, flags: number): number;
  convertDecimals(data: number, offsets: number, width: number, count: number, out: number): number;
  convertInt96(at: number, count: number, nanosPerUnit: number, out: number): number;
  rescaleTimes(at: number, count: number, factor: number, divisor: number, out: number): number;
  resizeIntegers(
    at: number,
    count: number,
    width: number,
    isSigned: boolean,
    outWidth: number,
    isOutSigned: boolean,
    out: number,
  ): number;
  gatherRuns(source: number, width: number, runs: number, runsEnd: number, out: number): void;
  keepCompared(
    at: number,
    count: number,
    kind: number,
    literal: number,
    accepted: number,
    first: number,
    out: number,
  ): number;
  flaggedCodes(codes: number, count: number, flags: number, out: number): number;
  decodeDeltas(at: number, end: number, count: number, width: number, out: number): number;
  joinAffixes(
    prefixLengths: number,
    suffixLengths: number,
    count: number,
    suffixes: number,
    fixedWidth: number,
    out: number,
  ): number;
  sumLengths(lengths: number, count: number): number;
  joinStreams(streams: number, width: number, count: number, out: number): void;
  lookUpFixed(dictionary: number, width: number, codes: number, count: number, out: number): void;
  spreadFixed(values: number, width: number, validity: number, count: number, filler: number, out: number): void;
  decodeCodes(at: number, end: number, runs: number, runsEnd: number, out: number, limit: number): number;
  decodeLevels(at: number, end: number, bitWidth: number, count: number, out: number): number;
  unpackBytes(at: number, bitWidth: number, count: number, out: number): void;
  countChecked(at: number, end: number, maxLevel: number): number;
  countLevel(at: number, end: number, level: number): number;
  entryLevels(
    definitions: number,
    repetitions: number,
    slotCount: number,
    depth: number,
    entryLevel: number,
    out: number,
  ): number;
  listOffsets(
    definitions: number,
    repetitions: number,
    slotCount: number,
    depth: number,
    entryLevel: number,
    elementLevel: number,
    out: number,
  ): number;
  packValidity(levels: number, count: number, validLevel: number, out: number): number;
  readDefinitions(at: number, end: number, validLevel: number, count: number, out: number): number;
  selectSlots(
    bounds: number,
    boundsEnd: number,
    firstRow: number,
    endRow: number,
    slotCount: number,
    validLevel: number,
    definitions: number,
    repetitions: number,
    outDefinitions: number,
    outRepetitions: number,
    result: number,
  ): number;
  decodeIntegerRuns(
    at: number,
    end: number,
    version: number,
    isSigned: boolean,
    isWide: boolean,
    wanted: number,
    out: number,
  ): number;
  endOfIntegerRuns(): number;
  decodeDecimals(at: number, scales: number, count: number, scale: number, out: number): number;
  endOfDecimals(): number;
  accumulateLengths(at: number, count: number): number;
  areCodesBelow(at: number, count: number, limit: number): number;
  restoreInstants(seconds: number, fractions: number, count: number, epoch: number): number;
  joinInstants(seconds: number, nanos: number, count: number, offset: number, perSecond: number): number;
  packCodeValidity(codes: number, count: number, out: number): number;
  gatherStrings(
    at: number,
    end: number,
    index: number,
    runs: number,
    runsEnd: number,
    offsets: number,
    data: number,
  ): number;
  locateStrings(dictionaryOffsets: number, codes: number, count: number, offsets: number): number;
  copyStrings(source: number, starts: number, count: number, longest: number, offsets: number, data: number): void;
  spreadOffsets(offsets: number, validity: number, count: number, out: number): void;
  longestString(offsets: number, count: number): number;
  absorbColumn(
    prints: number,
    count: number,
    validity: number,
    nullPrint: number,
    offsets: number,
    items: number,
    width: number,
    ofChildren: number,
  ): void;
  packKey(packed: number, count: number, size: number, codes: number, ids: number): void;
  findGroups(
    ids: number,
    row: number,
    count: number,
    groups: number,
    firstCodes: number,
    firstIds: number,
    size: number,
    lastCodes: number,
    lastIds: number,
  ): number;
  countByGroup(ids: number, count: number, validity: number, codes: number, counts: number): void;
  sumWordsByGroup(
    ids: number,
    count: number,
    validity: number,
    codes: number,
    words: number,
    stride: number,
    sums: number,
    counts: number,
  ): void;
  sumFloatsByGroup(
    ids: number,
    count: number,
    validity: number,
    codes: number,
    values: number,
    sums: number,
    lost: number,
  ): void;
  bestByGroup(
    ids: number,
    count: number,
    validity: number,
    codes: number,
    values: number,
    areFloats: boolean,
    isGreatest: boolean,
    ranks: number,
    seen: number,
  ): void;
  valuesOfRanks(ranks: number, count: number, areFloats: boolean, isGreatest: boolean): void;
  scoreVectors(
    vectors: number,
    count: number,
    bytes: number,
    areDoubles: boolean,
    query: number,
    metric: number,
    out: number,
  ): void;
  locateStructs(base: number, at: number, end: number, count: number, out: number): number;
  xxHash64(start: number, size: number): bigint;
}
