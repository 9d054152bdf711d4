#include "guard/confine/privileges.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "guard/system/calls.h"

namespace proofbox::guard {

void ForbidNewPrivileges() { CheckedFeature(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "PR_SET_NO_NEW_PRIVS"); }

void DropCapabilities() {
  ForbidNewPrivileges();
  // This ends after the last capability, or at once without the right to shrink the bounding set.
  for (int number = 0; prctl(PR_CAPBSET_DROP, number, 0, 0, 0) == 0;) ++number;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  Checked(syscall(SYS_capset, &header, none.data()), "capset");
}

}  // namespace proofbox::guard
