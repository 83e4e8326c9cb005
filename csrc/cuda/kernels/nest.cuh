// One stage of an indexed formula. Each thread gets a piece of every range that can be shared.
#pragma once

#include "cuda/kernels/halves.cuh"
#include "cuda/kernels/nest_arguments.h"

namespace opweave::cuda {

using nests::boundary;

// Takes the last digit off `number`. Most fit in 32 bits, where a device divides far faster.
OPWEAVE_INLINE int64_t take_digit(int64_t& number, int64_t base) {
  const bool is_narrow = (number | base) >> 32 == 0;
  const int64_t rest =
      is_narrow ? static_cast<uint32_t>(number) / static_cast<uint32_t>(base) : number / base;
  const int64_t digit = number - rest * base;
  number = rest;
  return digit;
}

OPWEAVE_INLINE void report(const nests::Fault& fault, unsigned long long* record) {
  if (record && atomicCAS(record, 0, fault.number) == 0) {
    record[1] = fault.position;
    record[2] = fault.length;
  }
}

template <class Loops, int stage, int first_part, int part_count, class Half = void,
          uint64_t halves = 0>
__global__ void __launch_bounds__(kBlockThreads)
    nest_kernel(const __grid_constant__ NestArguments arguments) {
  int64_t group = static_cast<int64_t>(blockIdx.x) * kBlockThreads + threadIdx.x;
  if (group >= arguments.threads) return;

  const int64_t* words = arguments.far_words ? arguments.far_words : arguments.words;
  Loops loops;
  if constexpr (sizeof(Loops) >= kValueBytes) memcpy(&loops, words, sizeof(Loops));
  const int64_t* cuts = words + 2 * arguments.attribute_count;
  const int64_t* batch = cuts + 2 * Loops::kPartCount;

  nests::Span parts[Loops::kPartCount + 1];
#pragma unroll
  for (int part = first_part + part_count - 1; part >= first_part; --part) {
    const int64_t length = cuts[2 * part], pieces = cuts[2 * part + 1];
    const int64_t piece = take_digit(group, pieces);
    parts[part] = {boundary(length, pieces, piece), boundary(length, pieces, piece + 1)};
  }

  const int64_t end = boundary(arguments.elements, arguments.groups, group + 1);
#pragma unroll 1
  for (int64_t element = boundary(arguments.elements, arguments.groups, group); element < end;
       ++element) {
    nests::Place tensors[Loops::kTensorCount];
    const auto words_of = [&](int i) {
      return batch + arguments.batch_rank + i * arguments.words_per_tensor;
    };
#pragma unroll
    for (int i = 0; i < Loops::kTensorCount; ++i) {
      char* data = reinterpret_cast<char*>(words_of(i)[0]) + group * words_of(i)[1];
      tensors[i] = {data, words_of(i) + 2 + arguments.batch_rank};
    }
    int64_t rest = element;
#pragma unroll 1
    for (int axis = arguments.batch_rank - 1; axis >= 0; --axis) {
      const int64_t position = axis > 0 ? take_digit(rest, batch[axis]) : rest;
#pragma unroll
      for (int i = 0; i < Loops::kTensorCount; ++i)
        tensors[i].data += position * words_of(i)[2 + axis];
    }
    const nests::WorkOn<Half, halves> work{{tensors, parts}};
    const nests::Fault fault = loops(nests::Stage<stage>(), work);
    if (fault.number) return report(fault, arguments.fault);
  }
}

}  // namespace opweave::cuda
