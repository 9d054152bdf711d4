#pragma once

#include "lib/base/system.h"

// Gives a name to a user that the image's /etc/passwd lacks, without which ssh, for one, does not run. Only root could
// change that file, and a mount over it would hide the image's own users. But glibc and musl also ask nscd, so this
// answers in its place.
namespace proofbox::guard {

// Not open if the image knows the user.
Descriptor ListenForUserNames();

// Accepts one request, and answers it.
void AnswerForUserNames(const Descriptor& listener);

// The reply to a request of nscd's protocol, by the text of /etc/passwd and /etc/group.
std::string ReplyOfNscd(std::string_view request, const std::string& passwd, const std::string& groups);

}  // namespace proofbox::guard
