// Runs any formula op: promotes, broadcasts, checks, allocates, and hands the work to a back end.
#pragma once

#include "core/call.h"
#include "core/definition.h"
#include "core/outputs.h"

namespace opweave {

// If these throw, no `out` has been written, unless the call allows that.
void run_formula(const OpDefinition& op, const FormulaCall& call, Outputs& results);
Tensor run_formula(const OpDefinition& op, const FormulaCall& call);

template <size_t count>
std::array<Tensor, count> run_formula(const OpDefinition& op, const FormulaCall& call) {
  Outputs results;
  run_formula(op, call, results);
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return std::array{std::move(results[I])...};
  }(std::make_index_sequence<count>());
}

}  // namespace opweave
