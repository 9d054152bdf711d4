#pragma once

#include <string>
#include <string_view>

#include "lib/base/result.h"

// What has to be done in the workload's own image, with its own rights, before it starts.
namespace proofbox::guard {

// Has Chromium trust the sandbox's authorities. With a `users_file`, it also writes there what is to be /etc/passwd.
// With a `home_copy`, that folder is to be mounted over HOME, and gets what the image has there.
Result<> Prepare(const std::string& users_file, const std::string& home_copy);

// The image's users, and one for this ID unless the image has it.
std::string WithUser(std::string passwd, unsigned user_id, unsigned group_id, std::string_view home);

}  // namespace proofbox::guard
