import { UserError } from "./errors";
import { program } from "./program";

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`mcp-xs: ${error.message}`);
  process.exit(1);
}
