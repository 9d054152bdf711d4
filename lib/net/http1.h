#pragma once

#include "lib/net/http_parser.h"
#include "lib/net/http_stream.h"

// HTTP/1 as an HttpStream. Each message is written anew from what was parsed, so the two sides of a proxy cannot
// disagree on where one ends.
namespace proofbox::net {

// The server's end. `request` has read the head, which the stream does not give again.
HttpStreamPtr AnswerOverHttp1(io::StreamPtr client, HttpParser request);

// The client's end.
HttpStreamPtr RequestOverHttp1(io::StreamPtr server);

}  // namespace proofbox::net
