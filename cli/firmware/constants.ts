// esbuild declares all of a bundle's top-level bindings with `var`. To XS's linker each is a warning and costs RAM.
import { type AnyNode, parse, type VariableDeclarator } from "acorn";

function* nodesOf(value: unknown): Generator<AnyNode> {
  if (typeof value !== "object" || value === null) return;
  if ("type" in value) yield value as AnyNode;
  for (const child of Object.values(value)) yield* nodesOf(child);
}

/** The variables that a pattern binds or assigns. */
function namesIn(pattern: AnyNode | null): string[] {
  switch (pattern?.type) {
    case "Identifier":
      return [pattern.name];
    case "ArrayPattern":
      return pattern.elements.flatMap(namesIn);
    case "ObjectPattern":
      return pattern.properties.flatMap((member) => namesIn(member.type === "Property" ? member.value : member));
    case "AssignmentPattern":
      return namesIn(pattern.left);
    case "RestElement":
      return namesIn(pattern.argument);
    default:
      return [];
  }
}

function assignedBy(node: AnyNode): string[] {
  if (node.type === "UpdateExpression") return namesIn(node.argument);
  const assigns =
    node.type === "AssignmentExpression" || node.type === "ForInStatement" || node.type === "ForOfStatement";
  return assigns ? namesIn(node.left) : [];
}

/** Makes `const` of each top-level `var` that gets a value once. esbuild has renamed whatever would shadow one. */
export function restoreConstants(bundle: string): string {
  const program = parse(bundle, { ecmaVersion: "latest", sourceType: "module" });
  const declarations = program.body.filter((node) => node.type === "VariableDeclaration" && node.kind === "var");
  const declaratorsOf = (node: AnyNode): VariableDeclarator[] =>
    node.type === "VariableDeclaration" ? node.declarations : [];
  const writes = [
    ...[...nodesOf(program)].flatMap(assignedBy),
    ...declarations.flatMap(declaratorsOf).flatMap(({ id }) => namesIn(id)),
  ];

  function isConstant({ id, init }: VariableDeclarator): boolean {
    // An enum reads its own variable while it is made.
    if (!init || bundle.endsWith(`(${bundle.slice(id.start, id.end)} || {})`, init.end)) return false;
    return namesIn(id).every((name) => writes.indexOf(name) === writes.lastIndexOf(name));
  }

  return declarations
    .filter((node) => declaratorsOf(node).every(isConstant))
    .reduceRight((text, { start }) => `${text.slice(0, start)}const${text.slice(start + "var".length)}`, bundle);
}
