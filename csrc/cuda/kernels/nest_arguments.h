// The parameters of an indexed formula's kernels. The launcher and NVRTC both compile this.
#pragma once

#include "cuda/kernels/arguments.h"

namespace opweave::cuda {

// A stage is told its call in words. These come first, and then in turn:
// - each attribute, in two;
// - the length of each of the stage's parts;
// - for each tensor, TensorWord's, and the strides of as many subscripts as any tensor has;
// - for each axis of the batch but the outermost, from the innermost: its length, and each tensor's
//   stride along it.
// Only the strides of subscripts are in elements.
enum NestWord : int {
  kTeamCount,  // A team has one thread, unless it shares totals.
  kElementCount,
  kGroupCount,  // A team goes through the elements of one group, in order.
  kInnerAxisCount,
  kRowCount,  // Of a scatter's target, in one group.
  kFirstAttribute,
};
enum TensorWord : int { kAddress, kGroupStride, kOuterStride, kFirstStride };

// A team of more than a warp has a block to itself.
constexpr OPWEAVE_INLINE int block_threads(int team) {
  return team > kWarpThreads ? team : kBlockThreads;
}

// A kernel can be compiled for the values of some words. This stands for any of the others.
inline constexpr int64_t kUnknownWord = -1;

// A scatter's updates. A turn is the element of the batch, and then each listed counter.
struct UpdateList {
  char* bins =
      nullptr;  // The group and row of each update, as one number. Null while they are counted.
  int64_t* turns = nullptr;
  // While updates are listed, where each thread's start, or null if it has one place. Once they
  // are sorted, where each bin's begin and end.
  int64_t* starts = nullptr;
  int64_t bin_bytes = 0;
};

inline constexpr int kStageAfterFault = 3;  // This word is 0 until there is one.

// With no room for words, they are in the device's memory.
template <int room>
struct NestArguments {
  unsigned long long* fault;  // A Fault, and then kStageAfterFault. Null if no check can fail.
  const int64_t* far_words;
  UpdateList list;
  int64_t words[room + 1];
};

inline constexpr int kMostNestWords = 448;
static_assert(sizeof(NestArguments<kMostNestWords>) <= kParameterBytes);

struct BinArguments {
  UpdateList unsorted;
  UpdateList sorted;
  const int64_t* order;
  int64_t count;
  int64_t bin_count;  // A place that holds no update has this for its bin.
  int64_t turn_words;
};

}  // namespace opweave::cuda
