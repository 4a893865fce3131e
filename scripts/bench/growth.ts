// Cost against size: `echo` over HTTP on XS, with texts up to what the default heap takes.
import { echoOfSize } from "./cases";
import { instructionMeter, keptAlive } from "./instructions";
import { ALPHABETS } from "./workload";

export const SIZES = [20, 250, 500, 1000, 2000, 3000, 4000, 5000, 6000, 7000];

/** By kind of text, the instructions of a call at each of `SIZES`. */
export type Growth = Map<string, number[]>;

export async function measureGrowth(): Promise<Growth> {
  const meter = await instructionMeter(keptAlive, { env: { MCP_XS_PRELOADED: "" } });
  const growth: Growth = new Map();
  try {
    for (const [title, alphabet] of Object.entries(ALPHABETS)) {
      const counts: number[] = [];
      for (const bytes of SIZES) {
        counts.push(await meter.measure((call, id) => call(echoOfSize(bytes, alphabet)(id)), [2, 0, 5]));
      }
      growth.set(title, counts);
    }
  } finally {
    await meter.stop();
  }
  return growth;
}

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [560, 300, 50, 460, 30, 260];
const COLOURS = ["#0072b2", "#d55e00", "#009e73"];
const MILLION = 1e6;

/** The points as an SVG, a line for each kind of text. */
export function plotOf(growth: Growth): string {
  const millions = Math.ceil(Math.max(...[...growth.values()].flat()) / MILLION);
  const x = (bytes: number): number => Math.round(LEFT + ((RIGHT - LEFT) * bytes) / SIZES.at(-1)!);
  const y = (count: number): number => Math.round(BOTTOM - ((BOTTOM - TOP) * count) / (millions * MILLION));
  const label = (left: number, top: number, text: string | number, anchor: string, colour = "#333"): string =>
    `<text x="${left}" y="${top}" text-anchor="${anchor}" fill="${colour}">${text}</text>`;
  const grid = Array.from({ length: millions + 1 }, (_, at) => [
    `<path d="M${LEFT} ${y(at * MILLION)}H${RIGHT}" stroke="#ddd"/>`,
    label(LEFT - 8, y(at * MILLION) + 4, at, "end"),
  ]);
  const lines = [...growth].map(([title, counts], series) => {
    const colour = COLOURS[series];
    const points = counts.map((count, at) => [x(SIZES[at]), y(count)]);
    return [
      `<polyline points="${points.join(" ")}" fill="none" stroke="${colour}" stroke-width="2"/>`,
      ...points.map(([left, top]) => `<circle cx="${left}" cy="${top}" r="3" fill="${colour}"/>`),
      label(RIGHT + 12, TOP + 16 * series + 4, title, "start", colour),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${HEIGHT}" font-family="sans-serif" font-size="12">`,
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    label(LEFT, TOP - 12, "Millions of instructions a call", "start"),
    label((LEFT + RIGHT) / 2, HEIGHT - 6, "Bytes of text", "middle"),
    ...SIZES.filter((bytes) => bytes % 1000 === 0).map((bytes) => label(x(bytes), BOTTOM + 16, bytes, "middle")),
    ...grid.flat(),
    ...lines.flat(),
    "</svg>\n",
  ].join("\n");
}
