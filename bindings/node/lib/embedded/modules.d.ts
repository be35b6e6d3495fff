// The module beside each set of native files. packaging/npm.go writes it.
declare module "*/pinfold-embedded.mjs" {
  /** `process.platform` and `process.arch`, with a dash between them. */
  export const system: string;
  /** Where the bundle has each file, by its name. */
  export function paths(): Record<string, string>;
}
