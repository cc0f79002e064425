export interface MapSettings {
  /**
   * The path or `file:` URL of a module whose default export is called with each record batch and `args`. A relative
   * path starts at the working directory.
   */
  module: string | URL;
  /** Plain data, copied to the workers. */
  args?: unknown;
}
