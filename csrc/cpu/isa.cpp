#include "cpu/isa.h"

#include <atomic>
#include <cstdlib>

#include "core/error.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace opweave::cpu {
namespace {

Isa best_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  unsigned eax, ebx, ecx, edx;
  const bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c) {
    const bool has_avx512 =
        __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    return has_avx512 ? Isa::avx512 : Isa::avx2;
  }
#endif
  return Isa::baseline;
}

Isa isa_named(std::string_view name) {
  std::string choices;
  for (Isa isa : available_isas()) {
    if (name == name_of(isa)) return isa;
    choices.append(choices.empty() ? "" : ", ").append(name_of(isa));
  }
  fail(Error::Kind::value, "OPWEAVE_ISA is '", name, "', but this processor has only: ", choices);
}

std::atomic<Isa>& selection() {
  static std::atomic<Isa> isa = [] {
    const char* setting = std::getenv("OPWEAVE_ISA");
    return setting && *setting ? isa_named(setting) : best_isa();
  }();
  return isa;
}

}  // namespace

Isa current_isa() { return selection().load(std::memory_order_relaxed); }

void select_isa(std::string_view name) { selection() = isa_named(name); }

std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
  for (int i = 0; i <= static_cast<int>(best_isa()); ++i) isas.push_back(static_cast<Isa>(i));
  return isas;
}

const char* name_of(Isa isa) {
  constexpr const char* names[kIsaCount] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(isa)];
}

}  // namespace opweave::cpu
