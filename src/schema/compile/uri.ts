// RFC 3986 reference resolution, as far as `$id` and `$ref` need it. XS has no URL class.

/** The absolute form of a reference that has no fragment. */
export function resolveUri(base: string, reference: string): string {
  if (reference === "") return base;
  const colon = reference.indexOf(":");
  if (colon > 0 && colon < indexOfAny(reference, "/?", 0)) return reference;
  const scheme = base.slice(0, base.indexOf(":") + 1);
  if (reference.startsWith("//")) return scheme + reference;

  const pathStart = base.startsWith("//", scheme.length) ? indexOfAny(base, "/?", scheme.length + 2) : scheme.length;
  const origin = base.slice(0, pathStart);
  const basePath = base.slice(pathStart, indexOfAny(base, "?", pathStart));
  const path = reference.slice(0, indexOfAny(reference, "?", 0));
  const query = reference.slice(path.length);
  if (path === "") return origin + basePath + query;
  const folder = basePath === "" ? "/" : basePath.slice(0, basePath.lastIndexOf("/") + 1);
  return origin + withoutDots(path.startsWith("/") ? path : folder + path) + query;
}

/** A reference's address and its fragment. */
export function splitFragment(reference: string): { address: string; fragment: string } {
  const hash = indexOfAny(reference, "#", 0);
  return { address: reference.slice(0, hash), fragment: reference.slice(hash + 1) };
}

function indexOfAny(text: string, characters: string, from: number): number {
  let at = from;
  while (at < text.length && !characters.includes(text[at])) at++;
  return at;
}

function withoutDots(path: string): string {
  const kept: string[] = [];
  const segments = path.split("/");
  segments.forEach((segment, at) => {
    if (segment === ".." && kept.length > 1) kept.pop();
    if (segment !== "." && segment !== "..") kept.push(segment);
    else if (at === segments.length - 1) kept.push("");
  });
  return kept.join("/");
}
