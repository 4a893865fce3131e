// The rest of the natives that the SDK's flash module names. The simulated chip has one partition, and no list of them.
#include "xsAll.h"

void xs_flashstorage_destructor(void* data) {}

void xs_flashIterator_destructor(void* data) {}

void xs_flashIterator_(txMachine* the) {
  mxUnknownError("partitions cannot be listed here");
}

void xs_flashIterator_next(txMachine* the) {}

void xs_flashIterator_return(txMachine* the) {}
