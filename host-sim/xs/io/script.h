// What the natives share in dealing with JavaScript.
#ifndef MCP_XS_SCRIPT_H
#define MCP_XS_SCRIPT_H

#include "loop.h"

enum { kNoArgument = -1 };

/** Puts an option of the first argument in xsResult, and returns whether it is given. Interns no name. */
bool getOption(xsMachine* the, const char* name);
/** Keeps an object from the collector until release(). Anything else leaves `root` undefined. */
void hold(xsMachine* the, xsSlot* root, xsSlot* value);
void holdOption(xsMachine* the, xsSlot* root, const char* name);
void release(xsMachine* the, xsSlot* root);
/** Calls a held callback, if there is one. What it throws aborts the machine, as on a board. */
void callBack(xsMachine* the, xsSlot* callback, xsSlot* self, int count);
/** Ties a record to `object`; its destructor is the mark by which xsmcGetHostDataValidate knows the class. */
void attach(xsMachine* the, xsSlot* object, void* record, xsDestructor destructor);

#endif
