// Every target of the fuzzer. To add a parser, export a function from device/parsers.ts and give it a row here.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { type Limits, TRANSPORT_BYTES } from "../../src/limits";
import { limitsWith } from "../support/loads";
import { JSON_WORDS, mutate, Random, wordsOf } from "../support/mutate";
import { randomObjects } from "../support/random-json";
import { root } from "../support/sim";
import { bytes, chunks, head, post, times } from "../support/wire";
import { DATAGRAMS, NEIGHBOUR, PARSE, RESULT } from "./device/tape";
import { compareWithNode } from "./node-http";
import { type Case, play, type Setting } from "./play";
import { damagedReplies } from "./replies";
import { crowd, damagedTraffic, send, wait } from "./traffic";
import { HTTP_WORDS, TOKEN, WIRES } from "./wires";

export interface Target {
  /** The cases in one run. Each takes under a second. */
  count: number;
  /** The errors that it may throw or report. */
  own?: RegExp;
  setting?(seed: number): Partial<Setting>;
  make(random: Random, limits: Limits, setting: Setting): Case;
}

interface Parser extends Pick<Target, "count" | "own"> {
  seed(random: Random): Buffer;
  words?: Buffer[];
  /** `result` is undefined if it threw or wants more. */
  check?(input: Buffer, result: any, error: string | undefined, isSound: boolean): void;
}

function parser({ seed, words, check, ...rest }: Parser): Target {
  function make(random: Random, { maxBodyBytes, readBytes }: Limits): Case {
    const sound = seed(random);
    const input = (random.chance(0.1) ? sound : mutate(random, sound, words)).subarray(0, Math.max(maxBodyBytes, 1600));
    const pieceBytes = random.chance(0.5) ? readBytes : Math.max(random.size(readBytes), input.length >> 6);
    return {
      steps: [{ what: PARSE, line: pieceBytes, bytes: input }],
      check({ written, errors }) {
        const result = written(RESULT).length && !errors.length ? JSON.parse(`${written(RESULT)}`) : undefined;
        check?.(input, result, errors[0], input.equals(sound));
      },
    };
  }
  return { ...rest, make };
}

const transport = (name: string, count: number, own?: RegExp): Target => ({
  count,
  own,
  setting: (seed) => ({ name: "server", transports: [name], token: seed & 2 ? TOKEN : undefined }),
  make: (random, limits) => damagedTraffic(WIRES[name], random, limits),
});

const LOST = "the connection was lost|it cannot be reached|it does not answer|it sent something that is not";
const MQTT_ERRORS = RegExp(`^(${LOST}|it hung up|it refused the connection|it does not let the device subscribe)`);
const ZENOH_ERRORS = RegExp(`^(${LOST}|it closed the session|it needs an extension|it speaks another version)`);

export const EVERY_TRANSPORT = ["http", "stdio", "serial", "mqtt", "coap", "zenoh"];

/** The worst case for these transports together. */
export const crowded = (transports: string[], serverBytes: number, count: number): Target => ({
  count,
  own: /^(the connection was lost|it does not answer)/,
  setting: () => ({ name: "server", transports, serverBytes }),
  make: (random, limits, { transports }) => crowd(transports!, random, limits),
});

/** The same for any of them, in the least heap in which they start or in a board's. */
const anyCrowd: Target = {
  ...crowded([], 0, 16),
  setting(seed) {
    const random = new Random(-seed);
    const transports = random.shuffled(EVERY_TRANSPORT).slice(random.below(EVERY_TRANSPORT.length));
    const least = 16 * 1024 + Math.max(0, transports.length - 2) * TRANSPORT_BYTES;
    return { name: "server", transports, serverBytes: seed & 1 ? least : random.pick([32, 64]) * 1024 };
  },
};

let objects: string[] | undefined;

const json = parser({
  count: 1500,
  // The engine's decoders and parser throw their own.
  own: /^(Error: Invalid request|SyntaxError|\w+: .*(utf-?8|invalid string))/i,
  words: JSON_WORDS,
  seed: (random) => bytes(random.pick((objects ??= randomObjects(300, 1)))),
  check(input, result, error) {
    let expected;
    try {
      // XS drops any number of byte order marks.
      expected = JSON.parse(
        JSON.stringify(JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(input).replace(/^\ufeff+/, ""))),
      );
    } catch {
      return assert.ok(error, "JSON.parse refuses it");
    }
    // XS also refuses a number of over 255 characters.
    const isPastLimit = /maxDepth|maxValues/.test(`${error}`) || (error && /[\d.e+-]{256}/i.test(`${input}`));
    if (!isPastLimit) assert.deepEqual(result ?? error, expected ?? undefined);
  },
});

const BODY = bytes('{"a":"é\r\n0\r\n\r\n"}');
const CHUNKED = { "Transfer-Encoding": "chunked" };
const framedBodies = (line: string, headers: object) => [
  post(BODY, { ...headers }, line),
  post("", { ...headers }, line),
  post(BODY, { ...headers }, line.replace("1.1", "1.0")),
  bytes(head({ ...CHUNKED, ...headers }, line), chunks(BODY, 11)),
  bytes(head({ ...headers, ...CHUNKED }, line), '02;a=b;c="d\\"e"\r\nhi\r\nA\r\n0123456789\r\n0;z\r\nSum: 1\r\n\r\n'),
];
const REQUESTS = [{}, { authorization: "Bearer x", "MCP-NAME": "echo", "Mcp-Param-A": "1" }].flatMap((headers) =>
  framedBodies("POST /mcp HTTP/1.1", headers).map((request) => bytes(request, "GET / HTTP/1.1\r\n\r\n")),
);
const RESPONSES = [
  ...framedBodies("HTTP/1.1 200 OK", { Host: undefined }),
  bytes("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 404 Not Found\r\n\r\nuntil the close"),
  bytes("HTTP/1.1 204 No Content\r\n\r\n"),
];

const http = (type: "REQUEST" | "RESPONSE", seeds: Buffer[]) =>
  parser({
    count: 2500,
    own: /^(Error: (Invalid request|This device|The only|it is over|its answer is no HTTP)|RangeError: the body is over)/,
    words: HTTP_WORDS,
    seed: (random) => random.pick(seeds),
    check(input, result, error, isSound) {
      if (isSound || result) compareWithNode(type, input, result ?? assert.fail(error));
    },
  });

/** The data of each message, by the rules of the HTML standard. Line feeds before it do not matter to JSON. */
function eventsIn(input: Buffer): string[] {
  const found: string[] = [];
  let [data, type] = ["", ""];
  for (const line of input
    .toString("latin1")
    .replace(/^[\x80-\xff]+/, "")
    .split(/\r\n|\r|\n/)
    .slice(0, -1)) {
    const [, name, value] = /^([^:]*):? ?(.*)/s.exec(line)!;
    if (name === "data") data += `${value}\n`;
    if (name === "event") type = value;
    if (line !== "") continue;
    if (type === "" || type === "message") found.push(data.slice(0, -1).replace(/^\n+/, ""));
    data = type = "";
  }
  return found.filter((text) => text !== "").map(btoa);
}

const events = parser({
  count: 1500,
  own: /^Error: Invalid request: the message is over/,
  words: wordsOf(..."\r\n: \0", "\r\n", "\n\n", "data", "data:", "event", "event:", "message", "\xef\xbb\xbf"),
  seed: (random) =>
    bytes(
      random.pick([
        '\ufeffid: 1\r\ndata: \r\n\r\n: ping\r\n\r\nevent: message\r\ndata: {"a":"é"}\r\n\r\n',
        "data:a\ndata\ndata:  b\n\nevent: other\ndata: no\n\nretry: 5\rdata: c:d\r\rdata: cut",
      ]),
    ),
  check: (input, result, error) => error ?? assert.equal(result, eventsIn(input).join()),
});

const CLIENT_ERRORS = RegExp(
  "^(refused$|The server (did not finish|speaks|asks for|cancelled)|The client is busy|The list does not fit|" +
    'No connection to the server: (its?|the) |The server\'s reply cannot be used: (it|its|the|an?|over|JSON|invalid|lines|there|[Tt]his|HTTP/1.0|The only|\\w+-\\w+|"\\w+") )',
);

/** It needs 32 KB. */
const client = (name: string): Target => ({
  count: 150,
  own: CLIENT_ERRORS,
  setting: (seed) => ({ name: "client", transports: [name], serverBytes: (seed & 1 ? 32 : 64) * 1024 }),
  make: damagedReplies,
});

const uriTemplate = parser({
  count: 1500,
  own: /^Error: (template:|it is not UTF-8)/,
  words: wordsOf(..."{}%/?&=#+.,", "%00", "%C0%80", "%ED%A0%80", "%2F", "%F0%9F%98%80", "{id}"),
  seed: (random) =>
    bytes(
      random.pick([
        "a://{id}/{name}\ta://1/caf%C3%A9",
        "f:///{id}/{+path}/x{.name}\tf:///é/a/b%20c/x.txt",
        "q:{/id}{?name,size}\tq:/7?size=%31&other&name=a=b",
      ]),
    ),
  check(input, result, _, isSound) {
    assert.ok(result || !isSound);
    // The values, put back into the template, spell the URI.
    const [template, uri = ""] = `${input}`.replace(/^\ufeff+/, "").split("\t");
    if (!result || template.includes("%") || template.includes("{?")) return;
    const filled = template.replace(/\{\+?([./]?)(\w+)\}/g, (_, operator, name) => operator + result[name]);
    assert.equal(filled, decodeURIComponent(uri));
  },
});

const golden = (file: string) => readFileSync(`${root}test/fixtures/plugins/format-1/${file}`, "latin1");
const [MANIFEST, SIGNATURE] = golden("golden.plugin").split("\n");

const pluginPackage: Target = {
  count: 200,
  own: /^Error: (it is no plugin|its format|its manifest|a plugin's|it is not signed|it is not UTF-8)/,
  make(random, { maxBodyBytes }) {
    const sound = bytes(`${MANIFEST}\n${SIGNATURE}\n`);
    const damaged = mutate(random, sound, wordsOf(..." \n.-_0F", "1e3", "0x"));
    // A head comes within one message.
    const head = random.chance(0.05) ? sound : damaged.subarray(0, maxBodyBytes);
    return {
      steps: [{ what: PARSE, bytes: bytes(golden("publisher.txt").trim(), "\t", head) }],
      check({ errors }) {
        const [manifest, signature = "", end] = `${head}`.split("\t")[0].split(/(?<=\n)/);
        const isSigned = manifest === `${MANIFEST}\n` && signature.toLowerCase() === `${SIGNATURE}\n` && !end;
        assert.equal(errors.length === 0, isSigned);
      },
    };
  },
};

function indexOf(sequence: number, name: string): Buffer {
  const text = bytes(JSON.stringify([1, sequence, [[name, "1.0.0", 1, "enabled", 1, 2, 600, 4000]]]));
  return bytes("MXPI\0\0\0", Buffer.of(text.length), createHash("sha256").update(text).digest(), text);
}

const INDEXES = [indexOf(2, "aaa"), indexOf(3, "bbb")];

const pluginStore = parser({
  count: 500,
  seed: () => bytes(...INDEXES),
  check(input, result) {
    const halves = [input, input.subarray(input.length >> 1)];
    const room = [input.length >> 1, Infinity];
    const [older, newer] = INDEXES.map((index, at) => halves[at].indexOf(index) === 0 && index.length <= room[at]);
    const swapped = halves[1].indexOf(INDEXES[0]) === 0;
    assert.deepEqual(result, newer ? ["bbb 2", "new 4"] : older || swapped ? ["aaa 2", "new 4"] : ["new 2"]);
  },
});

const hex = (text: string) => Buffer.from(text, "hex");
const HOST = bytes("\x04pump\x05local\0");
const QUESTION = bytes(hex("004d00000001000000000000"), HOST, hex("00010001"));
/** Two questions, a known answer and a claim, with pointers between them. */
const RECORDS = bytes(
  ...[hex("0002000100010000"), HOST, hex("00ff0001"), bytes("\x04pump\x04_mcp\x04_tcp\x05local\0"), hex("00ff0001")],
  hex("c021000c0001000011940002c01cc01c002100010000007800080000000000ffc00c"),
);

const mdns: Target = {
  count: 300,
  make(random) {
    const packets = times(random.size(12), () => {
      const sound = random.pick([QUESTION, bytes(hex("00000000"), RECORDS), bytes(hex("00008400"), RECORDS)]);
      const packet = mutate(random, sound, wordsOf("\xc0\x0c", "\xc0\x1c", "\x3f", "\0\x21")).subarray(0, 1472);
      return [...send(random.pick([NEIGHBOUR, DATAGRAMS + 1]), [packet]), wait(random.size(1500))];
    });
    return {
      steps: [...packets.flat(), wait(12_000), ...send(DATAGRAMS, [QUESTION])],
      check: ({ written }) => assert.ok(written(DATAGRAMS).includes(hex("00047f000001")), "it no longer answers"),
    };
  },
};

export const TARGETS: Record<string, Target> = {
  json,
  httpRequest: http("REQUEST", REQUESTS),
  httpResponse: http("RESPONSE", RESPONSES),
  events,
  uriTemplate,
  pluginPackage,
  pluginStore,
  mdns,
  http: transport("http", 120),
  stdio: transport("stdio", 80),
  serial: transport("serial", 80),
  mqtt: transport("mqtt", 120, MQTT_ERRORS),
  emqx: transport("emqx", 120, MQTT_ERRORS),
  coap: transport("coap", 120),
  zenoh: transport("zenoh", 200, ZENOH_ERRORS),
  crowd: anyCrowd,
  clientHttp: client("http"),
  clientStream: client("stream"),
  clientMqtt: client("mqtt"),
};

/** One run, which its seed decides. An odd one has a heap of 16 KB, and an even one of 64 KB. */
export async function fuzz(name: string, seed: number, target = TARGETS[name]): Promise<number> {
  const setting = { name, serverBytes: (seed & 1 ? 16 : 64) * 1024, ...target.setting?.(seed) };
  const [random, limits] = [new Random(seed), limitsWith(setting.transports?.length ?? 1, setting.serverBytes)];
  const cases = times(target.count, (): Case => {
    const { steps, check } = target.make(random, limits, setting);
    return {
      steps,
      check(outcome) {
        for (const error of outcome.errors) assert.match(error, target.own ?? /^$/);
        check?.(outcome);
      },
    };
  });
  return play(setting, cases);
}
