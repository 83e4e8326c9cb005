#include "cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include "core/error.h"

namespace opweave::cuda {
namespace {

bool inherited_by_fork = false;

std::string describe(const Driver& driver, Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver.error_name(result, &name);
  driver.error_text(result, &text);
  return name && text ? std::string(name) + " (" + text + ")" : "error " + std::to_string(result);
}

template <class Function>
void resolve(Function*& function, void* library, const char* symbol) {
  function = reinterpret_cast<Function*>(dlsym(library, symbol));
  if (function == nullptr)
    fail(Error::Kind::runtime, "the NVIDIA driver lacks ", symbol, "; update it");
}

Driver open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    fail(Error::Kind::runtime, "CUDA needs NVIDIA's driver; install it, or use device='cpu' (",
         dlerror(), ")");
  }
  Driver driver;
#define OPWEAVE_RESOLVE(member, symbol, ...) resolve(driver.member, library, #symbol);
  OPWEAVE_DRIVER_FUNCTIONS(OPWEAVE_RESOLVE)
#undef OPWEAVE_RESOLVE
  if (const Result result = driver.init(0); result != kSuccess) {
    fail(Error::Kind::runtime, "the NVIDIA driver did not start: ", describe(driver, result),
         "; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use device='cpu'");
  }
  pthread_atfork(nullptr, nullptr, [] { inherited_by_fork = true; });
  return driver;
}

}  // namespace

const Driver& driver() {
  static const Driver opened = open_driver();
  if (inherited_by_fork) {
    fail(Error::Kind::runtime,
         "CUDA does not survive a fork; start the process with multiprocessing's 'spawn' method");
  }
  return opened;
}

void report_failure(Result result, const char* doing) {
  fail(result == kOutOfMemory ? Error::Kind::memory : Error::Kind::runtime, "CUDA failed while ",
       doing, ": ", describe(driver(), result));
}

}  // namespace opweave::cuda
