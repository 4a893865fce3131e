/** A failure that the user can mend. The command prints its message, without a stack. */
export class UserError extends Error {}
