#include "guard/confine/call_filter.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "guard/confine/privileges.h"
#include "guard/system/calls.h"

namespace proofbox::guard {
namespace {

constexpr unsigned kSocketTypeMask = 0xf;

// The kernel ignores the upper half of an int argument, so a rule must too.
scmp_arg_cmp Is(unsigned argument, int value, unsigned mask = UINT32_MAX) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, static_cast<unsigned>(value)};
}

long AsSystemCall(int result) {
  if (result < 0) errno = -result;
  return result;
}

class Rules {
 public:
  Rules() : context_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
    Set(SCMP_FLTATR_API_SYSRAWRC, 1);
    Set(SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
  }

  void Deny(int call, int error = EPERM) const { Add(call, error, nullptr); }
  void DenyIf(int call, const scmp_arg_cmp& condition) const { Add(call, EPERM, &condition); }

  void DenyUnless(int call, unsigned argument, std::initializer_list<int> allowed) const {
    const int highest = std::max(allowed);
    DenyIf(call, {argument, SCMP_CMP_GT, static_cast<scmp_datum_t>(highest)});
    for (int value = 0; value < highest; ++value) {
      if (std::ranges::count(allowed, value) == 0) DenyIf(call, {argument, SCMP_CMP_EQ, scmp_datum_t(value)});
    }
  }

  void Load() const { CheckedFeature(AsSystemCall(seccomp_load(context_.get())), "seccomp"); }

 private:
  void Set(scmp_filter_attr attribute, std::uint32_t value) const {
    Checked(AsSystemCall(seccomp_attr_set(context_.get(), attribute, value)), "seccomp_attr_set");
  }

  void Add(int call, int error, const scmp_arg_cmp* condition) const {
    const int added = seccomp_rule_add_array(context_.get(), SCMP_ACT_ERRNO(error), call, condition ? 1 : 0, condition);
    Checked(AsSystemCall(added), "seccomp_rule_add");
  }

  std::unique_ptr<void, void (*)(void*)> context_;
};

void DenyNetwork(const Rules& rules, bool allow_tcp_and_udp) {
  if (allow_tcp_and_udp) {
    rules.DenyUnless(SCMP_SYS(socket), 0, {AF_INET, AF_INET6});
    rules.DenyUnless(SCMP_SYS(socket), 2, {0, IPPROTO_TCP, IPPROTO_UDP});
    // All but SOCK_STREAM, and SOCK_DGRAM, which resolvers need.
    rules.DenyIf(SCMP_SYS(socket), Is(1, SOCK_RAW, kSocketTypeMask));
    for (const int bit : {4, 8}) rules.DenyIf(SCMP_SYS(socket), Is(1, bit, bit));
  } else {
    rules.Deny(SCMP_SYS(socket));
  }
  rules.DenyUnless(SCMP_SYS(socketpair), 0, {AF_UNIX});
  // One of a datagram pair can send to any socket that has a name.
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) rules.DenyIf(SCMP_SYS(socketpair), Is(1, type, kSocketTypeMask));
  // A ring makes calls that no filter sees. Programs fall back when it seems not to exist.
  for (const int call : {SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register)}) {
    rules.Deny(call, ENOSYS);
  }
}

void DenyNewViews(const Rules& rules) {
  for (const int call :
       {SCMP_SYS(unshare), SCMP_SYS(setns), SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(chroot),
        SCMP_SYS(open_tree), SCMP_SYS(move_mount), SCMP_SYS(fsopen), SCMP_SYS(open_by_handle_at)}) {
    rules.Deny(call);
  }
  rules.DenyIf(SCMP_SYS(clone), Is(0, CLONE_NEWUSER, CLONE_NEWUSER));
  rules.Deny(SCMP_SYS(clone3), ENOSYS);  // its flags are out of a filter's sight, and the C library falls back
}

void DenyReachingOthers(const Rules& rules) {
  for (const int call : {SCMP_SYS(ptrace),
                         SCMP_SYS(process_vm_readv),
                         SCMP_SYS(process_vm_writev),
                         SCMP_SYS(pidfd_getfd),
                         SCMP_SYS(perf_event_open),
                         SCMP_SYS(bpf),
                         SCMP_SYS(keyctl),
                         SCMP_SYS(add_key),
                         SCMP_SYS(request_key),
                         SCMP_SYS(shmget),
                         SCMP_SYS(shmat),
                         SCMP_SYS(shmctl),
                         SCMP_SYS(msgget),
                         SCMP_SYS(msgsnd),
                         SCMP_SYS(msgrcv),
                         SCMP_SYS(msgctl),
                         SCMP_SYS(semget),
                         SCMP_SYS(semop),
                         SCMP_SYS(semtimedop),
                         SCMP_SYS(semctl),
                         SCMP_SYS(mq_open)}) {
    rules.Deny(call);
  }
  for (const int request : {TIOCSTI, TIOCLINUX}) rules.DenyIf(SCMP_SYS(ioctl), Is(1, request));  // types for the caller
}

void Protect(const Rules& rules, pid_t keeper) {
  for (const int call : {SCMP_SYS(kill), SCMP_SYS(tkill), SCMP_SYS(tgkill), SCMP_SYS(rt_sigqueueinfo),
                         SCMP_SYS(rt_tgsigqueueinfo), SCMP_SYS(pidfd_open), SCMP_SYS(prlimit64)}) {
    rules.DenyIf(call, Is(0, keeper));
  }
  for (const int group : {-1, -keeper}) rules.DenyIf(SCMP_SYS(kill), Is(0, group));
  rules.DenyIf(SCMP_SYS(fcntl), Is(1, F_SETSIG));  // with F_SETOWN, it sends any signal to any process
}

}  // namespace

void LoadCallFilter(const CallFilter& filter) {
  const Rules rules;
  DenyNetwork(rules, filter.allow_tcp_and_udp);
  DenyNewViews(rules);
  DenyReachingOthers(rules);
  if (filter.deny_truncate) rules.Deny(SCMP_SYS(truncate), EACCES);
  if (filter.keeper) Protect(rules, *filter.keeper);
  ForbidNewPrivileges();
  rules.Load();
}

}  // namespace proofbox::guard
