// Jest runs the library in a context with classes of its own, while Node makes copies and errors with the outer ones.

export const IS_IN_SANDBOX: boolean = !(structuredClone({}) instanceof Object);
/** Bun and Deno imitate Node's modules, each in its own way. */
export const IS_NODE: boolean = !process.versions.bun && !process.versions.deno;
const ERROR_TAGS = ["[object Error]", "[object DOMException]"];

// Node 20 defines these for the outer context alone, and Jest 29 does not pass them on.
if (IS_IN_SANDBOX) {
  for (const name of ["dispose", "asyncDispose"]) {
    if (!(name in Symbol)) Reflect.set(Symbol, name, Symbol.for(`nodejs.${name}`));
  }
}

export function isError(value: unknown): value is Error {
  return value instanceof Error || ERROR_TAGS.includes(Object.prototype.toString.call(value));
}

/**
 * Gives a value that Node has just copied or deserialized the classes of this context, in place, so that `instanceof`
 * and deep comparisons work on it. It costs nothing outside a sandbox.
 */
export function adopted<T>(copy: T): T {
  if (!IS_IN_SANDBOX) return copy;
  const objects = new Set<object>();
  const note = (value: unknown): void => {
    if (typeof value === "object" && value !== null) objects.add(value);
  };
  note(copy);
  for (const object of objects) {
    const ownClass = Reflect.get(globalThis, Object.getPrototypeOf(object)?.constructor.name);
    if (!ownClass) continue;
    Object.setPrototypeOf(object, ownClass.prototype);
    if (object instanceof Map) for (const key of object.keys()) note(key);
    if (object instanceof Map || object instanceof Set) object.forEach(note);
    else if (!ArrayBuffer.isView(object)) Object.values(object).forEach(note);
  }
  return copy;
}
