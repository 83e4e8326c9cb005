// While one of these lives, this thread's signals are the kernel's. The first touch of an
// allocation opens it, and any other signal abandons the grid with a fault.
#pragma once

#include <pthread.h>
#include <signal.h>

#include <array>

#include "driver/memory.h"

namespace standin {

// Handlers go in for each launch, since Python's faulthandler replaces them whenever it likes.
class Traps {
 public:
  explicit Traps(Access& access);
  Traps(const Traps&) = delete;
  ~Traps();

 private:
  static constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  static void handle(int signal, siginfo_t* info, void*);

  Access& access_;
  struct sigaction host_actions_[kSignals.size()];
  stack_t host_signal_stack_;
  unsigned host_float_control_;
};

}  // namespace standin
