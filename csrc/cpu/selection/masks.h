// Compaction by a bool mask.
#pragma once

#include <vector>

#include "core/tensor.h"
#include "cpu/selection/runs.h"

namespace opweave::cpu {

// A mask as bits. It is read once, so the count holds whatever then happens to its memory.
class PackedMask {
 public:
  explicit PackedMask(const Tensor& contiguous_mask);

  int64_t count() const { return starts_.back(); }

  void list_positions(const Tensor& positions) const;

  // `spread` has an element for each of the mask's, and `listed` for each that is true.
  void compress(Cursor listed, Cursor spread, int64_t itemsize) const;
  void expand(Cursor spread, Cursor listed, int64_t itemsize) const;

 private:
  int64_t block_count() const { return std::ssize(starts_) - 1; }

  template <class One, class Word>
  void for_each_true(int64_t itemsize, const One& one, const Word& whole_word) const;

  Tensor words_;
  std::vector<int64_t> starts_;  // The true elements before each block of words, and then in all.
};

}  // namespace opweave::cpu
