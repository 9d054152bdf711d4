#pragma once

#include "lib/base/system.h"
#include "lib/io/listener.h"

// Unix sockets in the abstract namespace, which a pod's containers share. A name has at most 24 bytes, so that a
// Stream can keep its address.
namespace proofbox::io {

Result<ListenerPtr> ListenLocally(Loop& loop, const std::string& name, std::function<void(StreamPtr)> on_stream);

// For a process with no loop. These block, and close on exec. A name that starts with a slash is a path.
Result<Descriptor> OpenLocalListener(const std::string& name);
Result<Descriptor> ConnectLocally(const std::string& name);
// For a child of that process.
ListenerPtr AcceptFrom(Loop& loop, Descriptor listener, std::function<void(StreamPtr)> on_stream);

// It never waits: a listener that is too busy is an error too.
Result<StreamPtr> DialLocally(Loop& loop, const std::string& name);

// A connection whose other end is for a child process.
Result<std::pair<StreamPtr, Descriptor>> OpenSocketPair(Loop& loop);

}  // namespace proofbox::io
