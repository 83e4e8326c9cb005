// Turns the generated loops and tables of an indexed formula into a kernel.
#pragma once

#include "core/nest.h"
#include "cpu/kernels/jamming.h"
#include "cpu/kernels/loops.h"
#include "cpu/kernels/streams.h"
#include "cpu/kernels/strips.h"
#include "cpu/kernels/whole_vectors.h"

namespace opweave::nests {
namespace {

using enum NestLength::Kind;

template <int32_t... numbers>
constexpr List<int32_t> lengths{cpu::kNumbers<numbers...>.data(), sizeof...(numbers)};

template <class T, size_t count>
constexpr List<T> list_of(const std::array<T, count>& items) {
  return {items.data(), count};
}

template <class Loops>
Admission admit(const Value* attributes) {
  return static_cast<Admission>(cpu::with_attributes<Loops>(attributes)(Admit()).number);
}

template <class Loops, int stage = 0>
OPWEAVE_INLINE Fault run_stages(const Loops& loops, const NestPiece& piece, const Work& work) {
  if constexpr (stage == Loops::kCpuStages.size()) {
    return {};
  } else {
    if (piece.first_stage <= stage && stage < piece.end_stage) {
      if (const Fault fault = loops(Stage<stage>(), work); fault.number) return fault;
    }
    return run_stages<Loops, stage + 1>(loops, piece, work);
  }
}

template <class Loops>
#if !defined(__clang__) && __GNUC__ >= 12
// A call to memset or memcpy would take longer than a strip. Registers are allocated for each loop,
// or a vector loop spills to keep the constants of its tails. Older versions drop the other flags.
[[gnu::optimize("no-tree-loop-distribute-patterns", "ira-region=all")]]
#endif
Fault run(const NestPiece& given) {
  constexpr int count = Loops::kOutputs.size() + Loops::kInputs.size() + Loops::kCpuLocals.size();
  // Copies, which no store can change.
  const NestPiece piece = given;
  const Loops loops = cpu::with_attributes<Loops>(piece.attributes);
  Place tensors[count];
  for (int64_t element = 0; element < piece.elements; ++element) {
#pragma GCC unroll 256
    for (int i = 0; i < count; ++i) {
      tensors[i] = {piece.tensors[i].data + element * piece.steps[i], piece.tensors[i].strides};
    }
    const Fault fault = run_stages(loops, piece, {tensors, piece.parts, piece.streamed});
    if (fault.number) return fault;
  }
  return {};
}

template <class Loops>
constexpr NestPlan kCpuPlan{.locals = list_of(Loops::kCpuLocals),
                            .parts = list_of(Loops::kCpuParts),
                            .stages = list_of(Loops::kCpuStages)};
template <class Loops>
constexpr NestPlan kCudaPlan{.locals = list_of(Loops::kCudaLocals),
                             .parts = list_of(Loops::kCudaParts),
                             .stages = list_of(Loops::kCudaStages)};

template <class Loops>
constexpr Nest kNest{.lengths = list_of(Loops::kLengths),
                     .outputs = list_of(Loops::kOutputs),
                     .inputs = list_of(Loops::kInputs),
                     .cpu = &kCpuPlan<Loops>,
                     .cuda = &kCudaPlan<Loops>,
                     .faults = Loops::kFaults.data(),
                     .admit = admit<Loops>,
                     .run = run<Loops>};

template <class Loops>
constexpr auto kLoads = [] {
  std::array<DType, Loops::kInputs.size()> loads{};
  for (size_t i = 0; i < loads.size(); ++i) loads[i] = Loops::kInputs[i].dtype;
  return loads;
}();

template <class Loops, DType... results>
constexpr auto kResults = [] {
  std::array<Output, sizeof...(results)> outputs{Output{.result = results}...};
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].stores = Loops::kOutputs[i].dtype;
  return outputs;
}();

}  // namespace
}  // namespace opweave::nests

namespace opweave::cpu {

// As `map_kernel`.
template <class Loops, DType... results>
consteval Kernel nest_kernel(const char* name, DType dtype, Extras extras = {}) {
  return extras.added_to({.dtype = dtype,
                          .name = name,
                          .input_count = Loops::kInputs.size(),
                          .output_count = sizeof...(results),
                          .loads = nests::kLoads<Loops>.data(),
                          .outputs = nests::kResults<Loops, results...>.data(),
                          .nest = &nests::kNest<Loops>});
}

}  // namespace opweave::cpu
