#include "cpu/fetching.h"

#include <atomic>

namespace opweave::cpu {
namespace {

// Up to Zen 4, AMD's cores wait for only two dozen such requests at once. On Zen 3, a kernel
// can take nearly twice as long with them.
bool gains_from_requests() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return !__builtin_cpu_is("amdfam17h") && !__builtin_cpu_is("amdfam19h");
#else
  return true;
#endif
}

std::atomic<bool> is_fetching = gains_from_requests();

}  // namespace

bool fetches_ahead() { return is_fetching.load(std::memory_order_relaxed); }

bool swap_fetches_ahead(bool fetches) { return is_fetching.exchange(fetches); }

}  // namespace opweave::cpu
