// Reads sizes out of mc.xs.c, the C that the linker writes. They are bytes on a 32-bit chip.

export interface Image {
  /** The modules whose bodies ran in the linker. */
  preloaded: string[];
  /** How many built-in functions were stripped. */
  stripped: number;
  /** The SDK's own modules and the built-in objects are in these. The engine's C is not. */
  flash: { code: number; slots: number; texts: number; keys: number; total: number };
  /** What the machine reserves at boot. `aliases` has a pointer for each preloaded thing that can be written. */
  ram: { heap: number; stack: number; nativeStack: number; aliases: number };
}

const SLOT_BYTES = 16;
const POINTER_BYTES = 4;
/** A pointer to the name's slot, and the name's colour. */
const KEY_BYTES = 6;

export function readImage(source: string): Image {
  const all = (pattern: RegExp): string[] => [...source.matchAll(pattern)].map((match) => match[1]);
  const defined = (name: string): number => Number(new RegExp(`^#define ${name} (\\d+)`, "m").exec(source)![1]);
  const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
  // The C compiler keeps equal literals once.
  const literalBytes = (pattern: RegExp): number =>
    sum([...new Set(all(pattern))].map((literal) => literal.replace(/\\(x..|[0-7]{3}|.)/g, "?").length + 1));

  const flash = {
    code: sum(all(/^static const txU1 gxCode\d+\[(\d+)\];/gm).map(Number)) + literalBytes(/\(txByte\*\)"(.*?)"/g),
    slots: all(/\.kind = /g).length * SLOT_BYTES,
    texts: literalBytes(/\.(?:string = |key = \{ )"((?:[^"\\]|\\.)*)"/g),
    keys: defined("mxKeysCount") * KEY_BYTES,
  };
  const nameOf = (id: string): string => new RegExp(`\\.ID = ${id}, .*XS_KEY_X_KIND.*?"(.*?)"`).exec(source)?.[1] ?? id;
  const creation = /gxScripts,\s+\d+,\s+\{([^}]*)\}/.exec(source)![1].split(",").map(Number);
  const [chunkBytes, , slotCount, , stackCount] = creation;
  const [staticBytes, nativeStack] = creation.slice(11);
  const stack = stackCount * SLOT_BYTES;
  return {
    preloaded: all(/\.module = \{ NULL, (\d+) \}/g).map(nameOf),
    stripped: all(/\{ fxDeadStrip, /g).length,
    flash: { ...flash, total: sum(Object.values(flash)) },
    ram: {
      heap: staticBytes ? staticBytes - stack : chunkBytes + slotCount * SLOT_BYTES,
      stack,
      nativeStack,
      aliases: defined("mxAliasCount") * POINTER_BYTES,
    },
  };
}
