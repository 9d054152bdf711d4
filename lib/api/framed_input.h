#pragma once

// How the plugin gives a command its standard input. Kata closes an exec's output when its input ends, so the end of
// the input is sent as data, over a stream that stays open. Each frame is a length of four bytes, high byte first, and
// then that many bytes. An empty frame is the end.
namespace proofbox {

// Copies `plain` to `framed`, and returns only once nobody reads `framed` any more. The caller must not die of SIGPIPE.
void SendFramedInput(int plain, int framed);

// Copies the frames' content to `plain`, up to the empty frame or the first error.
void ReceiveFramedInput(int framed, int plain);

}  // namespace proofbox
