#include "cpu/selection/masks.h"

#include <bit>
#include <numeric>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/iteration.h"
#include "cpu/threads.h"

namespace opweave::cpu {
namespace {

constexpr int64_t kWordBits = 64;
constexpr int64_t kBlockWords = 256;

uint64_t pack_bytes(const char* bytes, int64_t count) {
  uint64_t word = 0;
#ifdef __SSE2__
  if (count == kWordBits) {
    for (int i = 0; i < kWordBits; i += 16) {
      const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + i));
      const uint64_t zeros = _mm_movemask_epi8(_mm_cmpeq_epi8(some, _mm_setzero_si128()));
      word |= zeros << i;
    }
    return ~word;
  }
#endif
  for (int i = 0; i < count; ++i) word |= uint64_t{bytes[i] != 0} << i;
  return word;
}

// The baseline has no instruction for std::popcount, but vectorises this.
int64_t count_bits(const uint64_t* words, int64_t count) {
  int64_t total = 0;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t sums = words[i] - (words[i] >> 1 & 0x5555555555555555);
    sums = (sums & 0x3333333333333333) + (sums >> 2 & 0x3333333333333333);
    sums = (sums + (sums >> 4)) & 0x0f0f0f0f0f0f0f0f;
    for (int shift = 8; shift < kWordBits; shift *= 2) sums += sums >> shift;
    total += sums & 0xff;
  }
  return total;
}

}  // namespace

PackedMask::PackedMask(const Tensor& mask)
    : words_({divide_up(mask.size(), kWordBits)}, DType::uint64),
      starts_(divide_up(words_.size(), kBlockWords) + 1) {
  const BlockingScope blocking(is_long(mask.size()));
  parallel_for(block_count(), threads_for(mask.size()), [&](int64_t begin, int64_t end) {
    uint64_t* words = reinterpret_cast<uint64_t*>(words_.data());
    const char* bytes = mask.data();
    const int64_t size = mask.size();
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = block * kBlockWords;
      const int64_t last = std::min(first + kBlockWords, words_.size());
      for (int64_t i = first; i < last; ++i)
        words[i] = pack_bytes(bytes + i * kWordBits, std::min(kWordBits, size - i * kWordBits));
      starts_[block + 1] = count_bits(words + first, last - first);
    }
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

// Both functions get an element's rank among the true ones, and its position.
template <class One, class Word>
void PackedMask::for_each_true(int64_t itemsize, const One& one, const Word& whole_word) const {
  const double bytes = kWordBits * words_.size() + (2.0 * itemsize + 8) * count();
  const BlockingScope blocking(is_long(bytes));
  parallel_for(block_count(), threads_for(bytes), [&](int64_t begin, int64_t end) {
    const One visit = one;  // A store of bytes cannot change a local, so it stays in registers.
    const uint64_t* words = reinterpret_cast<const uint64_t*>(words_.data());
    const int64_t last = std::min(end * kBlockWords, words_.size());
    int64_t rank = starts_[begin];
    for (int64_t i = begin * kBlockWords; i < last; ++i) {
      uint64_t word = words[i];
      if (~word == 0) {
        whole_word(rank, i * kWordBits);
        rank += kWordBits;
      } else {
        for (; word != 0; word &= word - 1) visit(rank++, i * kWordBits + std::countr_zero(word));
      }
    }
  });
}

void PackedMask::list_positions(const Tensor& positions) const {
  int64_t* listed = reinterpret_cast<int64_t*>(positions.data());
  for_each_true(
      sizeof(int64_t), [=](int64_t rank, int64_t position) { listed[rank] = position; },
      [=](int64_t rank, int64_t position) {
        std::iota(listed + rank, listed + rank + kWordBits, position);
      });
}

void PackedMask::compress(Cursor listed, Cursor spread, int64_t itemsize) const {
  with_element_run(itemsize, [&](auto run) {
    for_each_true(
        itemsize, [=](int64_t rank, int64_t position) { run.copy(listed[rank], spread[position]); },
        [=](int64_t rank, int64_t position) {
          copy_runs(run, listed.from(rank), spread.from(position), kWordBits);
        });
  });
}

void PackedMask::expand(Cursor spread, Cursor listed, int64_t itemsize) const {
  with_element_run(itemsize, [&](auto run) {
    for_each_true(
        itemsize, [=](int64_t rank, int64_t position) { run.copy(spread[position], listed[rank]); },
        [=](int64_t rank, int64_t position) {
          copy_runs(run, spread.from(position), listed.from(rank), kWordBits);
        });
  });
}

}  // namespace opweave::cpu
