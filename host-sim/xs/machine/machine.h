// The simulator's own machine: what the Moddable SDK's linker and start-up code do for a board.
#ifndef MCP_XS_MACHINE_H
#define MCP_XS_MACHINE_H

#include "xsAll.h"

/** Defines the global `mcpXsHost`, which holds the native classes. */
void defineNatives(txMachine* the);

/** Runs a module to its end, and returns its default export. Throws what the module throws. */
txSlot* loadProgram(txMachine* the, const char* source);

/** Closes the ways out of a compartment, and makes the globals that compartments share, as the SDK's linker does. */
void prepareCompartments(txMachine* the);

/** Makes all that `loader` holds read-only, as flash is, and returns a board-sized machine on top of it. */
txMachine* bootFromPreloaded(txMachine* loader, txSize heapBytes);

/** Sets the room for slots and chunks in `creation` such that heapLimit() is always met first. */
void heapReserve(txCreation* creation, txSize bytes);
/** From now on, aborts when more than `bytes` are live beyond what is live now, or a board's native stack is used up. */
void heapLimit(txMachine* the, txSize bytes, bool exactPeak);
/** For the last words of a machine that has aborted. */
void heapLiftStackLimit(txMachine* the);
/** Collects, and prints one line of figures on standard error. */
void heapReport(txMachine* the);

/** Prints the pending exception after `context`, with its stack if asked to. */
void printException(txMachine* the, const char* context, bool withStack);
/** Ends the process with "XS abort" and a reason. */
void abortWith(txMachine* the, const char* format, ...) __attribute__((noreturn, format(printf, 2, 3)));

#endif
