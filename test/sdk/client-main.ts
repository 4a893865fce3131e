// The program on which `npm run sdk:test` runs the client's tests.
import { drive } from "../fixtures/host/client";

export default function main(settings: { heapBytes: number }) {
  drive(settings);
}
