#include "cuda/stage_kernels.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <sstream>

#include "cuda/kernels/nest_arguments.h"

namespace opweave::cuda {
namespace {

// Each costs a compilation.
constexpr size_t kMostWholeShapes = 4, kMostSmallShapes = 8;
constexpr int64_t kLargestSmallWord = 16;  // Such as a window's size, over which loops unroll.

using Words = std::vector<int64_t>;
using StageKey = std::tuple<const char*, const char*, int>;

bool admit(std::set<Words>& admitted, const Words& words, size_t most) {
  if (admitted.size() < most) admitted.insert(words);
  return admitted.contains(words);
}

// The words that the kernel is to know. A shape that has been admitted always gets the same.
Words known_words(const StageKey& stage, Words words) {
  struct Shapes {
    std::set<Words> whole, small;
  };
  static std::mutex mutex;
  static auto& all_shapes = *new std::map<StageKey, Shapes>();  // Threads may run during exit.
  if (words.empty()) return words;
  for (int64_t& word : words) word = std::max(word, kUnknownWord);  // Not all have a literal.
  const std::lock_guard lock(mutex);
  Shapes& shapes = all_shapes[stage];
  if (admit(shapes.whole, words, kMostWholeShapes)) return words;
  const auto is_large = [](int64_t word) { return word > kLargestSmallWord; };
  std::ranges::replace_if(words, is_large, kUnknownWord);
  return admit(shapes.small, words, kMostSmallShapes) ? words : Words();
}

std::string expression_for(const char* loops, const StageForm& form, const Words& known) {
  std::ostringstream text;
  text << "opweave::cuda::nest_kernel<opweave::kernels::" << loops << ", opweave::cuda::NestForm<";
  const auto list = [&](const auto&... values) { ((text << values << ", "), ...); };
  list(form.stage, form.first_part, form.parts, form.listed, form.targets, form.lists,
       form.attributes, form.tensors, form.rank, form.room, form.may_fail, form.team, form.each);
  text << form.halves << "u, " << type_name(form.half) << '>';
  for (const int64_t word : known) text << ", " << word;
  text << '>';
  return text.str();
}

}  // namespace

CUfunc_st* function_for(const NestJob& job, const StageForm& form, Words shape_words) {
  const StageKey stage{job.op.cuda_source, job.kernel.name, form.stage};
  const Words known = known_words(stage, std::move(shape_words));
  return loaded_once(std::tuple(stage, job.device.index(), form, known), [&] {
    return compile_and_load(job.device, job.op.cuda_source,
                            expression_for(job.kernel.name, form, known));
  });
}

}  // namespace opweave::cuda
