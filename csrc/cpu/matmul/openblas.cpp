#include "cpu/matmul/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/error.h"

namespace opweave::cpu {
namespace {

// The library has a fixed number of buffers, and ends the process when they run out.
constexpr int kMostCallers = 64;

std::string library_path;

std::atomic<int> taken_callers;
std::atomic<bool> is_exiting;
thread_local bool runs_exit = false;

void wait_for_uses() {
  runs_exit = true;
  is_exiting = true;
  while (taken_callers > 0) usleep(1000);
}

int take_callers(int wanted) {
  for (int taken = taken_callers;; taken = taken_callers) {
    const int granted = std::min(wanted, kMostCallers - taken);
    if (granted == 0) {
      usleep(200);
    } else if (taken_callers.compare_exchange_weak(taken, taken + granted)) {
      return granted;
    }
  }
}

// On loading, OpenBLAS starts a thread for each further core that the loading thread may use.
// Unlike its environment variable, that can be narrowed with no race against other threads.
void* open_on_one_core(const std::string& path) {
  cpu_set_t allowed, one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  const bool is_narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                           sched_setaffinity(0, sizeof one, &one) == 0;
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (is_narrowed) sched_setaffinity(0, sizeof allowed, &allowed);
  if (!library) fail(Error::Kind::runtime, "cannot open OpenBLAS: ", dlerror());
  return library;
}

}  // namespace

void use_openblas(std::string path) { library_path = std::move(path); }

const OpenBlas* OpenBlas::get() {
  if (library_path.empty()) return nullptr;
  static const OpenBlas library(library_path);
  return &library;
}

OpenBlas::OpenBlas(const std::string& path) {
  handle_ = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  is_borrowed_ = handle_ != nullptr;
  if (!handle_) handle_ = open_on_one_core(path);
  for (int i = 0; i < 4; ++i) {
    const std::string prefix = std::string("cblas_") + "sdcz"[i];
    routines_[i] = {find(prefix + "gemm"), find(prefix + "gemv"), find(prefix + "syrk"),
                    find(prefix + (i < 2 ? "dot" : "dotu_sub"))};
  }
  get_threads_ = reinterpret_cast<int (*)()>(find("openblas_get_num_threads"));
  set_threads_ = reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"));
  std::atexit(wait_for_uses);
  pthread_atfork(nullptr, nullptr, [] { taken_callers = 0; });  // The child has none of the users.
}

void* OpenBlas::find(const std::string& name) const {
  void* function = dlsym(handle_, ("scipy_" + name + "64_").c_str());
  if (!function) fail(Error::Kind::runtime, library_path, " has no function ", name);
  return function;
}

const OpenBlas::Routines& OpenBlas::routines(DType dtype) const {
  return routines_[2 * (kind_of(dtype) == Kind::complex) + (alignment(dtype) == sizeof(double))];
}

OpenBlas::Use::Use(const OpenBlas& library, int wanted_callers) {
  const bool has_own_threads = library.get_threads_() > 1;
  callers_ = take_callers(has_own_threads && library.is_borrowed_ ? 1 : wanted_callers);
  if (is_exiting && !runs_exit) {
    taken_callers -= callers_;
    while (true) pause();
  }
  // threadpoolctl sets every BLAS that it finds.
  if (has_own_threads && !library.is_borrowed_) library.set_threads_(1);
}

OpenBlas::Use::~Use() { taken_callers -= callers_; }

}  // namespace opweave::cpu
