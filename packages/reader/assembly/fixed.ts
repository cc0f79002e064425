import { copyLoosely } from "./copy";

function lookUpAs<T>(dictionary: usize, codes: usize, count: usize, out: usize): void {
  // A code that follows the last has been cleared.
  for (const end = codes + count * 4; codes < end; codes += 8) {
    store<T>(out, load<T>(dictionary + <usize>load<u32>(codes) * sizeof<T>()));
    store<T>(out + sizeof<T>(), load<T>(dictionary + <usize>load<u32>(codes, 4) * sizeof<T>()));
    out += 2 * sizeof<T>();
  }
}

/** Looks up checked codes in a dictionary of values `width` bytes wide. */
export function lookUpFixed(dictionary: usize, width: usize, codes: usize, count: usize, out: usize): void {
  store<u64>(codes + count * 4, 0);
  if (width === 1) lookUpAs<u8>(dictionary, codes, count, out);
  else if (width === 4) lookUpAs<u32>(dictionary, codes, count, out);
  else if (width === 8) lookUpAs<u64>(dictionary, codes, count, out);
  else {
    for (let i: usize = 0; i < count; i++) {
      inline.always(copyLoosely(out + i * width, dictionary + <usize>load<u32>(codes + i * 4) * width, width));
    }
  }
}

/** Undoes BYTE_STREAM_SPLIT. */
export function joinStreams(streams: usize, width: usize, count: usize, out: usize): void {
  for (let byte: usize = 0; byte < width; byte++) {
    for (let i: usize = 0; i < count; i++) store<u8>(out + i * width + byte, load<u8>(streams++));
  }
}
