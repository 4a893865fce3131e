// Included ahead of each engine file that makes chunks of slots or of pointers. Those are twice as large here as on a
// 32-bit chip, and heap.c has to know when it is asked for one. The engine's source is pinned and stays unchanged, so
// the compiler reads the answer off the expression for the size.
#ifndef MCP_XS_CHUNKS_H
#define MCP_XS_CHUNKS_H

#include "xsAll.h"

/** `words` says that the content shrinks with the size of a pointer. */
void* heapNewChunk(txMachine* the, txSize size, txSize capacity, bool words);
void* heapRenewChunk(txMachine* the, void* data, txSize size, bool words);

#ifndef MCP_XS_HEAP
#define holdsWords(size) (__builtin_strstr(size, "sizeof(txSlot") || __builtin_strstr(__FILE__, "xsProperty.c"))
#define fxNewChunk(the, size) heapNewChunk(the, size, 0, holdsWords(#size))
#define fxNewGrowableChunk(the, size, capacity) heapNewChunk(the, size, capacity, holdsWords(#size))
#define fxRenewChunk(the, data, size) heapRenewChunk(the, data, size, holdsWords(#size))
#endif

#endif
