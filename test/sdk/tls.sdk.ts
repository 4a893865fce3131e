// A board's TLS, in a preloaded program with the SDK's TLS socket, against Node's servers. `npm run sdk:test` runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { sign, X509Certificate } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { bundle } from "../../cli/bundle";
import { buildProgram } from "../../scripts/sdk/program";
import { listen, startAedes } from "../support/broker";
import { AUTHORITY, certificateMaker, LOCALHOST, type Issued, type Profile } from "../support/certificates";
import { scratch } from "../support/cli";
import { modern, serveHttp, startClient, type Driver } from "../support/client";
import { runProgram } from "../support/host";
import { root as repository } from "../support/sim";

const said = (text: string) => ({ content: [{ type: "text", text }] });
const record = (type: number, body: Uint8Array | number[]) =>
  Buffer.from([type, 3, 3, body.length >> 8, body.length & 0xff, ...body]);
const vector = (size: number, body: Uint8Array | number[]) =>
  Buffer.from([...[0, body.length >> 8, body.length & 0xff].slice(3 - size), ...body]);
const message = (type: number, body: Uint8Array | number[]) => Buffer.from([type, ...vector(3, body)]);
const flipped = (bytes: Buffer, at = bytes.length - 1) =>
  Buffer.from(bytes.map((byte, i) => (i === at ? byte ^ 1 : byte)));
const keyIdOf = ({ pem }: Issued) =>
  `${execFileSync("openssl", ["x509", "-noout", "-ext", "subjectKeyIdentifier"], { input: pem })}`.split("\n")[1];

/** The certificate signed again and again, until `r` is a byte short, as one in 512 is. */
function withShortR(issued: Issued, issuer: Issued): Issued {
  const signed = issued.der.subarray(4, issued.der[5] === 0x81 ? 7 + issued.der[6] : 8 + issued.der.readUInt16BE(6));
  const algorithm = issued.der.subarray(4 + signed.length, 16 + signed.length);
  for (let tries = 0; tries < 20_000; tries++) {
    const signature = sign("sha256", signed, issuer.key);
    if (signature[3] > 31) continue;
    const der = [0x30, 0x82, ...vector(2, [...signed, ...algorithm, 3, ...vector(1, [0, ...signature])])];
    return { ...issued, pem: new X509Certificate(Buffer.from(der)).toString() };
  }
  assert.fail("no signature was short");
}

describe("a board's TLS", () => {
  const space = scratch();
  let folder: string;
  let make: (profile: Profile) => Issued;
  let root: Issued, rsaRoot: Issued, leaf: Issued, rsaLeaf: Issued, stored: Issued, unstored: Issued;
  let env: Record<string, string>;
  let client: Driver;
  const authority = (profile: Profile = {}) => make({ extensions: AUTHORITY, ...profile });
  const under = (issuer: Issued, profile: Profile = {}) => [make({ by: issuer, ...profile }), issuer];

  before(async () => {
    folder = mkdtempSync(join(tmpdir(), "mcp-xs-tls-"));
    make = certificateMaker(folder);
    [root, rsaRoot, stored, unstored] = [authority(), authority({ key: 2048 }), authority(), authority()];
    [leaf, rsaLeaf] = [make({ by: root }), make({ by: rsaRoot, key: 2048 })];
    // The platform's store lists two authorities, and has the first.
    const resources = ["ca.ski", "ca0.der"].map((name) => join(folder, name));
    writeFileSync(resources[0], [stored, unstored].map(keyIdOf).join("").replace(/\W/g, ""), "hex");
    writeFileSync(resources[1], stored.der);
    const program = await buildProgram(undefined, 32, { main: `${repository}test/sdk/tls-main.ts`, resources });
    env = { MCP_XS_HOST_WRAPPER: program };
    client = startClient("xs", { env });
  });
  after(async () => {
    await client?.stop();
    rmSync(folder, { recursive: true });
  });

  /** It answers each call with the text that it was sent, `times` over. */
  async function serve(chain: Issued[], options: object = {}) {
    const cert = chain.map(({ pem }) => pem).join("");
    const server = createServer({ key: chain[0].key, cert, ciphers: "DEFAULT:@SECLEVEL=0", ...options });
    const echo = modern((_, __, { params }) => said(params.arguments.text.repeat(params.arguments.times ?? 1)));
    return space.keep(await serveHttp(echo, server));
  }

  /** With `trusted` null, the platform's store counts. */
  async function call(port: number, trusted: Issued | null = root, { host = "localhost", by = client } = {}) {
    await by.use({ url: `https://${host}:${port}/mcp`, token: "s3cret", certificate: trusted?.der.toString("base64") });
    return by.text("echo", { text: "secure" });
  }

  type Case = () => [chain: Issued[], trusted?: Issued | null, host?: string];

  const GOOD: Record<string, Case> = {
    "ECDSA, in a chain of one": () => [[leaf]],
    "RSA, in a chain of one": () => [[rsaLeaf], rsaRoot],
    "a chain with its root": () => [[leaf, root]],
    "an intermediate": () => [under(authority({ by: root, extensions: ["basicConstraints=CA:TRUE,pathlen:0"] }))],
    "RSA 4096 over P-384 over P-256, with SHA-512 and SHA-384"() {
      const top = authority({ key: 4096 });
      return [under(authority({ by: top, key: "P-384", hash: "sha512" }), { hash: "sha384" }), top];
    },
    "a hash that is longer than the curve": () => [[make({ by: root, hash: "sha512" })]],
    "a chain out of order, with an expired stranger in it"() {
      const upper = authority({ by: root });
      const [server, lower] = under(authority({ by: upper }));
      return [[server, upper, authority({ days: [-2, -1] }), lower]];
    },
    "the very certificate that was given"() {
      const own = make({});
      return [[own], own];
    },
    "a root of version 1"() {
      const old = make({ extensions: [] });
      return [[make({ by: old })], old];
    },
    "an address": () => [[make({ by: root, extensions: ["subjectAltName=IP:127.0.0.1"] })], root, "127.0.0.1"],
    "a certificate that spans records"() {
      const names = Array.from({ length: 200 }, (_, at) => `DNS:host${at}.example.com`);
      return [[make({ by: root, extensions: [`subjectAltName=${names},DNS:LocalHost`] })]];
    },
    "an authority of the platform's": () => [under(authority({ by: stored })), null],
  };

  for (const [name, given] of Object.entries(GOOD)) {
    it(`accepts ${name}`, async () => {
      const [chain, trusted, host] = given();
      assert.equal(await call((await serve(chain)).port, trusted, { host }), "secure");
    });
  }

  const having = (...extensions: string[]) => make({ by: root, extensions });
  const forged = (issued: Issued) => ({ ...issued, pem: new X509Certificate(flipped(issued.der)).toString() });
  const BAD: Record<string, [RegExp, Case]> = {
    "another name": [/does not match localhost/, () => [[having("subjectAltName=DNS:other")]]],
    "a name for an address": [/does not match/, () => [[having("subjectAltName=DNS:127.0.0.1")], root, "127.0.0.1"]],
    "a bare wildcard": [/does not match/, () => [[having("subjectAltName=DNS:*")]]],
    "a name that only an issuer has": [
      /does not match/,
      () => [[...under(having(...AUTHORITY, ...LOCALHOST), { extensions: ["subjectAltName=DNS:other"] }), root]],
    ],
    "another authority": [/not from the given authority/, () => [under(authority())]],
    "a stranger in front of a good chain": [/not from the given authority/, () => [[make({}), leaf, root]]],
    "the platform's authority when another was given": [/not from the given/, () => [under(stored)]],
    "an unknown authority": [/authority is unknown: give it as `certificate`$/, () => [[leaf, root], null]],
    "an authority that the firmware lacks": [/add the SDK's ca1\.der/, () => [under(unstored), null]],
    "a bad ECDSA signature": [/signature is not its issuer's/, () => [[forged(leaf), root]]],
    "a bad RSA signature": [/signature is not its issuer's/, () => [[forged(rsaLeaf), rsaRoot], rsaRoot]],
    "a bad signature on an intermediate": [/signature is not/, () => [under(forged(authority({ by: root })))]],
    "an expired certificate": [/server's certificate has expired/, () => [under(root, { days: [-2, -1] })]],
    "a future certificate": [/not valid yet/, () => [under(root, { days: [1, 2] })]],
    "an expired intermediate": [/issuer's .* expired/, () => [under(authority({ by: root, days: [-2, -1] }))]],
    "an expired root": [/issuer's certificate has expired/, (old = authority({ days: [-2, -1] })) => [under(old), old]],
    "a server as an issuer": [/is not an authority's/, () => [under(leaf)]],
    "an issuer with CA:FALSE": [/is not an authority's/, () => [under(having("basicConstraints=CA:FALSE"))]],
    "an intermediate of version 1": [/is not an authority's/, () => [under(having())]],
    "an issuer that may not sign certificates": [
      /is not an authority's/,
      () => [under(having("basicConstraints=CA:TRUE", "keyUsage=digitalSignature"))],
    ],
    "a path that is too long": [
      /allows no chain this long/,
      (upper = having("basicConstraints=CA:TRUE,pathlen:0")) => [[...under(authority({ by: upper })), upper]],
    ],
    "name constraints": [/name constraints/, () => [under(having(...AUTHORITY, "nameConstraints=permitted;DNS:a.b"))]],
    "an unknown critical extension": [/critical/, () => [[having(...LOCALHOST, "1.2.3.4=critical,DER:0500")]]],
    "a client's certificate": [/not for TLS servers/, () => [[having(...LOCALHOST, "extendedKeyUsage=clientAuth")]]],
    "SHA-1": [/not signed by .* SHA-256/, () => [[make({ by: root, hash: "sha1" })]]],
    MD5: [/not signed by .* SHA-256/, () => [[make({ by: rsaRoot, hash: "md5" })], rsaRoot]],
    "RSA 1024": [/key is not RSA of 2048/, () => [[make({ by: root, key: 1024 })]]],
  };

  for (const [name, [reason, given]] of Object.entries(BAD)) {
    it(`refuses ${name}`, async () => {
      const [chain, trusted, host] = given();
      const { port, requests } = await serve(chain);
      await assert.rejects(call(port, trusted, { host }), { code: 1521, message: reason });
      assert.deepEqual(requests, []);
    });
  }

  it("accepts an ECDSA signature with a short number in it", async () => {
    const { port } = await serve([withShortR(leaf, root)]);
    assert.equal(await call(port), "secure");
  });

  it("is missing from the simulator, which says so once", async () => {
    const entry = 'export { tls as default } from "mcp-xs/client-tls";';
    await assert.rejects(bundle({ entry, engine: "xs" }), ({ message }) => {
      assert.deepEqual(message.match(/\[ERROR\].*\./g), ["[ERROR] The XS simulator has no TLS. Add --engine node."]);
      return true;
    });
  });

  it("lets a wildcard stand for one whole label", async () => {
    const by = space.keep(startClient("xs", { env, settings: { host: "a.b.example.test" } }));
    const callAt = async (name: string) =>
      call((await serve([having(`subjectAltName=DNS:${name}`)])).port, root, { by });
    assert.equal(await callAt("*.b.example.test"), "secure");
    for (const name of ["*.example.test", "a*.b.example.test", "a.*.example.test", "*.a.b.example.test"]) {
      await assert.rejects(callAt(name), /does not match/, name);
    }
  });

  it("does not let one authority's session serve another's", async () => {
    const { port } = await serve([leaf]);
    assert.equal(await call(port), "secure");
    await assert.rejects(call(port, rsaRoot), /not from the given authority/);
  });

  for (const [name, options, reason] of [
    ["TLS 1.3 alone", { minVersion: "TLSv1.3" }, /alert 70.*TLS 1\.2/],
    ["TLS 1.1 at most", { minVersion: "TLSv1", maxVersion: "TLSv1.1" }, /TLS 1\.2/],
    ["no forward secrecy", { ciphers: "AES128-SHA" }, /alert 40.*ECDHE/],
    ["a need for a client certificate", { requestCert: true }, /client certificate/],
  ] as const) {
    it(`says what is wrong with a server that has ${name}`, async () => {
      await assert.rejects(call((await serve([rsaLeaf], options)).port, rsaRoot), { code: 1521, message: reason });
    });
  }

  it("works with a server that takes the client's first cipher, and would like a certificate", async () => {
    const options = { honorCipherOrder: false, requestCert: true, rejectUnauthorized: false, ca: root.pem };
    assert.equal(await call((await serve([rsaLeaf], options)).port, rsaRoot), "secure");
  });

  it("sends and receives over several records, on one connection", async () => {
    await call((await serve([leaf])).port);
    const text = "0123456789".repeat(350);
    for (let round = 0; round < 5; round++) assert.equal(await client.text("echo", { text, times: 2 }), text + text);
  });

  /** Stands before a server, and changes its records. It notes what the client sent. */
  async function meddle(port: number, change: (record: Buffer) => Buffer | Buffer[]) {
    const heard: Buffer[] = [];
    const proxy = await listen((socket) => {
      const server = connect(port, "127.0.0.1").on("error", () => {});
      let rest = Buffer.alloc(0);
      socket.on("data", (bytes) => (heard.push(bytes), server.write(bytes))).on("close", () => server.destroy());
      server.on("data", (bytes) => {
        rest = Buffer.concat([rest, bytes]);
        for (let end; rest.length >= 5 && rest.length >= (end = 5 + rest.readUInt16BE(3)); rest = rest.subarray(end)) {
          for (const piece of [change(rest.subarray(0, end))].flat()) socket.write(piece);
        }
      });
    });
    return { ...space.keep(proxy), heard };
  }

  /** Changes the body of the first handshake message of a type, into records. */
  const at = (type: number, change: (body: Buffer) => Buffer | Buffer[]) => {
    let done = false;
    return (bytes: Buffer) => (done || bytes[5] !== type ? bytes : ((done = true), change(bytes.subarray(9))));
  };
  const edit = (type: number, change: (body: Buffer) => Uint8Array | number[]) =>
    at(type, (body) => record(22, message(type, change(body))));
  const signedAs = (hash: number, kind: number, signature: number[]) =>
    edit(12, (body) => [...body.subarray(0, 69), hash, kind, ...vector(2, signature)]);
  const sealed = (change: (bytes: Buffer) => Buffer) => (bytes: Buffer) => (bytes[0] === 23 ? change(bytes) : bytes);

  const BROKEN: Record<string, [RegExp, (bytes: Buffer) => Buffer | Buffer[]]> = {
    "an old version": [/does not speak TLS 1\.2/, edit(2, (body) => [3, 2, ...body.subarray(2)])],
    "a cipher that was not offered": [/chose a cipher/, edit(2, (body) => flipped(body, 36 + body[34]))],
    "a close in place of its hello": [/refused the handshake/, at(2, () => record(21, [1, 0]))],
    "plain HTTP": [/does not speak TLS/, at(2, () => Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n"))],
    "no certificate message": [/out of order/, at(11, () => [])],
    "an empty list of certificates": [/sent no certificate/, edit(11, () => [0, 0, 0])],
    "a thousand empty certificates": [/over 6 certificates/, edit(11, () => vector(3, Buffer.alloc(3000)))],
    "a cut certificate": [/malformed/, edit(11, (body) => vector(3, vector(3, body.subarray(6, 99))))],
    "a message of 16 MB": [/over 16 KB/, at(11, () => record(22, [11, 255, 255, 255]))],
    "no key exchange": [/out of order/, at(12, () => [])],
    "another key share": [/key exchange is not signed/, edit(12, (body) => flipped(body, 10))],
    "an unsigned key exchange": [/key exchange is not signed/, signedAs(0, 0, [])],
    "a signature of zeros": [/malformed/, signedAs(4, 3, [0x30, 6, 2, 1, 0, 2, 1, 0])],
    "an early change of cipher": [/out of turn/, at(14, () => record(20, [1]))],
    "an early Finished": [/out of order/, at(14, () => record(22, message(20, Buffer.alloc(12))))],
    "data in the clear": [/out of turn/, (bytes) => (bytes[0] === 20 ? record(23, Buffer.alloc(40)) : bytes)],
    "a changed record": [/auth failed/, sealed(flipped)],
    "a record of 64 KB": [/does not speak TLS/, sealed(() => Buffer.from([23, 3, 3, 255, 255]))],
    "a second handshake": [/out of turn/, sealed((bytes) => record(22, bytes.subarray(5)))],
  };

  for (const [name, [reason, change]] of Object.entries(BROKEN)) {
    it(`refuses a server that sends ${name}, and sends nothing in the clear`, async () => {
      const { port, heard } = await meddle((await serve([leaf])).port, change);
      await assert.rejects(call(port), { code: 1521, message: reason });
      assert.doesNotMatch(Buffer.concat(heard).toString("latin1"), /s3cret|POST/);
    });
  }

  it("refuses a record of 16 KB for which there is no memory", async () => {
    const by = space.keep(startClient("xs", { env, heap: 49152 }));
    const { port } = await meddle(
      (await serve([leaf])).port,
      sealed(() => record(23, Buffer.alloc(16384))),
    );
    await assert.rejects(call(port, root, { by }), { code: 1521, message: /too little memory .* 28672 bytes/ });
    await assert.rejects(call(port), { code: 1521, message: /auth failed/ });
  });

  it("takes about as much of the heap as the docs say", async () => {
    async function heapAfterCall(url: string, trusted: Issued) {
      const own = space.keep(startClient("xs", { env: { ...env, MCP_XS_EXACT_PEAK: "1" } }));
      await own.use({ url, certificate: trusted.der.toString("base64"), keepAliveMs: 60_000 });
      await own.text("echo", { text: "" });
      return own.heap();
    }
    const plain = space.keep(await serveHttp(modern(() => said(""))));
    const top = authority({ key: 4096 });
    const long = [...under(authority({ by: top, key: 2048 }), { key: 2048 }), top];
    for (const [chain, trusted, usedKb, peakKb] of [
      [[leaf], root, 7, 9],
      [long, top, 7, 18],
    ] as const) {
      const without = await heapAfterCall(plain.url, trusted);
      const { used, peak } = await heapAfterCall(`https://localhost:${(await serve([...chain])).port}/mcp`, trusted);
      const more = [used - without.used, peak - without.peak];
      assert.ok(more[0] <= usedKb * 1024 && more[1] <= peakKb * 1024, `${more}`);
    }
  });

  it("reads a reply that ends with the connection, and reports a handshake that is cut off", async () => {
    const whole = modern((_, response, { id }) => {
      const body = JSON.stringify({ jsonrpc: "2.0", id, result: said("secure") });
      response.socket!.end(`HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n${body}`);
    });
    const { port } = space.keep(await serveHttp(whole, createServer({ key: leaf.key, cert: leaf.pem })));
    assert.equal(await call(port), "secure");
    const cut = await listen((socket) => socket.once("data", () => socket.end()));
    await assert.rejects(call(space.keep(cut).port), { code: 1521, message: /broke off the handshake/ });
  });

  it("reads a handshake that comes a byte a record", async () => {
    let clear = true;
    const split = (bytes: Buffer) => {
      clear &&= bytes[0] === 22;
      return clear ? [...bytes.subarray(5)].map((byte) => record(22, [byte])) : bytes;
    };
    assert.equal(await call((await meddle((await serve([leaf])).port, split)).port), "secure");
  });

  it("refuses a certificate with any one byte changed, and does not grow", async () => {
    let place = 0;
    const change = (bytes: Buffer) => (bytes[0] === 22 && bytes[5] === 11 ? flipped(bytes, 15 + place) : bytes);
    const { port } = await meddle((await serve([leaf])).port, change);
    await assert.rejects(call(port), { code: 1521 });
    const before = await client.heap();
    while (++place < leaf.der.length) await assert.rejects(call(port), { code: 1521 }, `byte ${place}`);
    const after = await client.heap();
    assert.ok(after.used - before.used < 512 && after.keys === before.keys, JSON.stringify([before, after]));
  });

  it("serves a device and calls it through a broker at mqtts://", async () => {
    const broker = space.keep(await startAedes());
    const front = createTlsServer({ key: leaf.key, cert: leaf.pem }, (socket) => {
      const plain = connect(broker.port, "127.0.0.1").on("error", () => {});
      socket
        .on("error", () => {})
        .on("close", () => plain.destroy())
        .pipe(plain)
        .pipe(socket);
    });
    const url = `mqtts://localhost:${space.keep(await listen(() => {}, 0, front)).port}`;
    const certificate = root.der.toString("base64");
    const device = space.keep(runProgram("xs", "client", "drive", { env, settings: { url, certificate } }));
    await device.waitFor(/^online/m);
    await client.use({ url, certificate, server: "mcp-xs-demo" });
    for (const text of ["short", "0123456789".repeat(350), "short"])
      assert.equal(await client.text("echo", { text }), text);
    await client.use({ url, certificate: rsaRoot.der.toString("base64"), server: "mcp-xs-demo" });
    await assert.rejects(client.text("echo", { text: "" }), /not from the given authority/);
  });
});
