#pragma once

#include "base/files.h"

namespace tidemark {

// Tells a signal sent to our whole process group from one sent to us alone.
//
// The command stays in our group, so that terminals, pipelines and job control treat it as their
// own. A signal for the group has then reached it already, and passing that on would deliver it
// twice. Nothing in a signal says how it was addressed, so an idle child in the group is asked
// whether it got one too. The kernel signals a group's newest member first, so by then it has.
class GroupWitness {
 public:
  // If the child cannot be started, also_got() is always false.
  GroupWitness();
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness();

  // Whether the child got that signal too. Asking consumes the child's copy of the signal.
  bool also_got(int signal);
  // Tells the child to exit, without waiting, so that the destructor need not wait long.
  void dismiss() { channel_ = {}; }

 private:
  pid_t pid_ = -1;
  Fd channel_;
};

}  // namespace tidemark
