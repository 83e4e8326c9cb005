// A constant that a file defines once for each instruction set, in `opweave::cpu::OPWEAVE_ISA`.
#pragma once

#include "cpu/isa.h"

#define OPWEAVE_DECLARE_IN(isa, declaration) \
  namespace isa {                            \
  extern const declaration;                  \
  }
#define OPWEAVE_ADDRESS_IN(isa, name) &isa::name,

// Defines `const Type& function()`, which returns the current set's constant of that name.
#define OPWEAVE_PER_ISA(Type, name, function)                                             \
  OPWEAVE_EACH_ISA(OPWEAVE_DECLARE_IN, Type name)                                         \
  const Type& function() {                                                                \
    static constexpr const Type* by_isa[] = {OPWEAVE_EACH_ISA(OPWEAVE_ADDRESS_IN, name)}; \
    return *by_isa[static_cast<int>(current_isa())];                                      \
  }
