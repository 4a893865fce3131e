// Certificates for the tests, good and bad, made by openssl.
import { execFileSync } from "node:child_process";
import { generateKeyPairSync, X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface Issued {
  /** The stem of its files. */
  stem: string;
  key: string;
  pem: string;
  der: Buffer;
}

export interface Profile {
  /** Without one it signs itself. */
  by?: Issued;
  /** A curve, a size for RSA, or a key in PEM. */
  key?: string | number;
  name?: string;
  hash?: string;
  /** From today. */
  days?: [number, number];
  /** As in openssl's configuration. None at all makes version 1. */
  extensions?: string[];
}

export const AUTHORITY = ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"];
export const LOCALHOST = ["subjectAltName=DNS:localhost"];

const CONFIGURATION = `[ca]
default_ca = test
[test]
database = index
new_certs_dir = .
rand_serial = yes
unique_subject = no
policy = policy
[policy]
commonName = supplied
`;

function keyFor(kind: string | number): string {
  if (typeof kind === "string" && kind.startsWith("-----")) return kind;
  const { privateKey } =
    typeof kind === "number"
      ? generateKeyPairSync("rsa", { modulusLength: kind })
      : generateKeyPairSync("ec", { namedCurve: kind });
  return privateKey.export({ type: "pkcs8", format: "pem" }) as string;
}

const dateIn = (days: number) => new Date(Date.now() + days * 864e5).toISOString().replace(/[-:T]|\.\d+/g, "");

/** Gives a function that makes certificates in `folder`. */
export function certificateMaker(folder: string) {
  const write = (name: string, text: string) => writeFileSync(join(folder, name), text);
  const openssl = (args: string) => execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "pipe" });
  let count = 0;
  write("ca.conf", CONFIGURATION);
  write("index", "");
  return ({ by, key: kind = "P-256", name, hash = "sha256", days = [-1, 2], extensions = LOCALHOST }: Profile) => {
    const stem = `made${++count}`;
    const key = keyFor(kind);
    write(`${stem}.key`, key);
    write("extensions", extensions.join("\n"));
    openssl(`req -new -key ${stem}.key -subj /CN=${name ?? stem} -out request`);
    const signer = by ? `-cert ${by.stem}.pem -keyfile ${by.stem}.key` : `-selfsign -keyfile ${stem}.key`;
    const dates = `-startdate ${dateIn(days[0])} -enddate ${dateIn(days[1])}`;
    const more = extensions.length > 0 ? " -extfile extensions" : "";
    openssl(`ca -batch -notext -config ca.conf -in request -out ${stem}.pem -md ${hash} ${signer} ${dates}${more}`);
    const pem = readFileSync(join(folder, `${stem}.pem`), "utf8");
    return { stem, key, pem, der: new X509Certificate(pem).raw } satisfies Issued;
  };
}
