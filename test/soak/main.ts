// npm run soak -- --connections 20000 --seed 1 --seconds 120
import { parseArgs } from "node:util";
import type { Heap } from "../support/sim";
import { soakCalls } from "./calls";
import { soakMixed } from "./mixed";

const number = (value: number) => ({ type: "string", default: `${value}` }) as const;
const { values } = parseArgs({ options: { connections: number(20_000), seed: number(1), seconds: number(120) } });

function printHeap(before: Heap, after: Heap): void {
  console.log(`Heap after collection: ${before.used} bytes before, ${after.used} after, peak ${after.peak}.`);
  console.log(`Property names: ${before.keys} before, ${after.keys} after.`);
}

const plain = await soakCalls(Number(values.connections));
console.log(`${plain.calls} calls on ${plain.connections} connections in 16 KB, without an error.`);
printHeap(plain.before, plain.after);

const mixed = await soakMixed(Number(values.seed), Number(values.seconds));
console.log(`\nAll transports for ${values.seconds} s in 64 KB, with faults, and no wrong answer:`);
console.table(mixed.counts);
printHeap(mixed.before!, mixed.after);
