import type { Board } from "../../boards/catalog/index";
import type { Linked } from "./link";

const bytes = (count: number): string => count.toLocaleString("en");

/** A link's flash and RAM, beside what the board has if that is known. */
export function describeLink({ image, warnings }: Linked, { memory, heapBytes }: Board): string {
  const { flash, ram, preloaded, stripped } = image;
  const of = (used: number, whole?: number): string =>
    whole ? `${bytes(used)} of ${bytes(whole)} bytes (${((100 * used) / whole).toFixed(1)}%)` : `${bytes(used)} bytes`;
  return `  Flash: ${of(flash.total, memory?.flashBytes)} for JavaScript. The C of XS and the platform comes on top.
    ${bytes(flash.code)} byte code, ${bytes(flash.slots)} objects, ${bytes(flash.texts + flash.keys)} names and texts
  RAM:   ${of(heapBytes, ram.heap)} of the XS heap is the most that serving takes.
    ${bytes(ram.stack + ram.nativeStack)} of stacks and ${bytes(ram.aliases)} of aliases lie beside the heap
  ${preloaded.length} modules preloaded, ${stripped} built-in functions stripped, ${warnings.length} linker warnings`;
}

/** The linker's warnings, and what to do about them. */
export function describeWarnings(warnings: string[]): string {
  const remedy = "Each works, but costs RAM. Where you can, declare the variable with const, or freeze the object.";
  return `the linker warns:\n${warnings.map((warning) => `  ${warning}\n`).join("")}${remedy}`;
}
