// The instruction sets that kernels are built for, and the choice among them.
#pragma once

#include <string_view>
#include <vector>

#include "core/kernel.h"

// OPWEAVE_EACH_ISA(F, x) is F(isa, x) for each. flags.cfg has their compiler flags.
#ifdef __x86_64__
#define OPWEAVE_EACH_ISA(F, x) F(baseline, x) F(avx2, x) F(avx512, x)
#else
#define OPWEAVE_EACH_ISA(F, x) F(baseline, x)
#endif

#define OPWEAVE_DECLARE_TABLE(isa, op) \
  namespace kernels::isa {             \
  extern const Kernel op[];            \
  }
#define OPWEAVE_NAME_TABLE(isa, op) kernels::isa::op,
#define OPWEAVE_DECLARE_KERNELS(op) OPWEAVE_EACH_ISA(OPWEAVE_DECLARE_TABLE, op)
#define OPWEAVE_KERNEL_TABLES(op) {OPWEAVE_EACH_ISA(OPWEAVE_NAME_TABLE, op)}

namespace opweave::cpu {

enum class Isa { baseline, avx2, avx512 };
inline constexpr int kIsaCount = 3;

// The best that this processor has, unless OPWEAVE_ISA or select_isa names another.
Isa current_isa();
void select_isa(std::string_view name);

std::vector<Isa> available_isas();
const char* name_of(Isa isa);

}  // namespace opweave::cpu
