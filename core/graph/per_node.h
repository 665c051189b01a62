#pragma once

// Marks the body of a loop over all nodes. V8 optimises a function for its later calls only, so a
// body that is inlined into a loop that runs once stays two to three times slower.
#define DL_PER_NODE __attribute__((used, noinline))
