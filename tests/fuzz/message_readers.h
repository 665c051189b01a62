#pragma once

#include "core/base/byte_source.h"

// Readers of what is no part of a dump: what a user writes, and what comes over a socket.
namespace dumplens::fuzz {

Status ReadSlice(ByteView input);
Status ReadWatchFile(ByteView input);
// The file of `compare --mapping`.
Status ReadNameMapping(ByteView input);
// A batch of frames from the relay.
Status ReadFrames(ByteView input);
// An HTTP request's target, Host, Origin and Authorization, a line each, and then its JSON body.
Status ReadRequest(ByteView input);

}  // namespace dumplens::fuzz
