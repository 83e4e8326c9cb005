// The choices here depend on the call and never on the GPU, and so does the order of additions.
#include "cuda/nest_stage.h"

#include <bit>
#include <cstring>

#include "core/copy.h"
#include "cuda/launch.h"

namespace opweave::cuda {
namespace {

constexpr int64_t kThreadsToFillDevice = 1 << 18;
constexpr int kLargestTeam = 512;  // A larger block would leave a thread too few registers.
constexpr int kFewestTermsOfThread = 4;
// A thread with so little to do takes several positions, which share the work of finding them.
constexpr int64_t kMostCostOfSeveral = 256;
constexpr int kSeveral = 4;
constexpr int kFewestNeighbours = kSectorBytes / sizeof(float);
constexpr int kWordsOfRoomStep = 64;  // A smaller parameter is launched sooner.

int64_t pieces_of(const NestJob& job, const NestPart& part) {
  const int64_t length = job.extent(part.length);
  return part.kind == NestPart::target ? std::max<int64_t>(length, 1) : length;
}

// Any other, such as a step's number, may change with every call.
bool is_of_shape(const NestJob& job, int attribute) {
  return attribute >= job.own_attributes ||
         std::ranges::any_of(job.kernel.nest->lengths, [&](const NestLength& length) {
           return length.kind == NestLength::Kind::attribute && length.value == attribute;
         });
}

}  // namespace

StageLaunch::StageLaunch(const NestJob& job, const NestTensorsOnDevice& tensors, int number)
    : job_(job),
      tensors_(tensors),
      stage_(job.kernel.nest->cuda->stages[number]),
      form_{.stage = number,
            .first_part = stage_.first_part,
            .parts = stage_.part_count,
            .lists = stage_.lists != NestStage::none,
            .attributes = static_cast<int>(job.attributes.size()),
            .tensors = static_cast<int>(tensors.all.size()),
            .may_fail = job.may_fail},
      groups_(stage_.writes_gradient ? job.groups : job.elements) {
  for (const NestPart& part : parts_of(job.kernel.nest->cuda->stages[number + form_.lists])) {
    if (part.kind == NestPart::target) rows_ = checked_size({rows_, pieces_of(job, part)}, 1);
  }
  describe_tensors();
  share_work();
}

std::span<const NestPart> StageLaunch::parts_of(const NestStage& stage) const {
  return {job_.kernel.nest->cuda->parts.data + stage.first_part, size_t(stage.part_count)};
}

void StageLaunch::describe_tensors() {
  for (int i = 0; i < form_.tensors; ++i) {
    const NestArgument& each = tensors_.all[i];
    form_.rank = std::max<int>(form_.rank, each.strides.size());
    const bool is_argument = each.tensor && i < std::ssize(job_.arguments);
    if (!is_argument || each.tensor->dtype() == job_.described(i).dtype) continue;
    form_.halves |= uint64_t{1} << i;
    form_.half = each.tensor->dtype();
  }
}

void StageLaunch::share_work() {
  const std::span<const NestPart> parts = parts_of(stage_);
  teams_ = form_.lists ? job_.elements : groups_;
  for (int i = 0; i < form_.parts; ++i) {
    form_.listed += parts[i].kind == NestPart::listed;
    if (parts[i].kind == NestPart::target) form_.targets |= uint64_t{1} << i;
    teams_ = checked_size({teams_, pieces_of(job_, parts[i])}, 1);
  }
  if (!is_large()) return;
  form_.team = team_size();

  const bool is_plain = !parts.empty() && form_.team == 1 && !form_.lists && form_.targets == 0;
  const int64_t length = is_plain ? pieces_of(job_, parts.back()) : 0;
  const bool is_light = stage_.cost <= kMostCostOfSeveral && teams_ >= 16 * large_call;
  if (is_light && length >= kSeveral * kFewestNeighbours) {
    form_.each = kSeveral;
    teams_ = teams_ / length * divide_up(length, kSeveral);
  }
}

int StageLaunch::team_size() const {
  int64_t longest = 0;
  for (const int32_t length : stage_.shared_totals)
    longest = std::max(longest, job_.extent(length));
  const int most = std::bit_floor<uint64_t>(
      std::clamp<int64_t>(longest / kFewestTermsOfThread, 1, kLargestTeam));
  int size = stage_.reads_along_rows ? std::min(most, kWarpThreads) : 1;
  while (size < most && teams_ < kThreadsToFillDevice / size) size *= 2;
  return size;
}

bool StageLaunch::is_large() const {
  double turns = job_.elements;
  for (const int32_t length : stage_.turns) turns *= job_.extent(length);
  return std::max<double>(turns, teams_) >= large_call;
}

std::vector<int64_t> StageLaunch::words(bool only_of_shape) const {
  const int inner_axes = job_.batch.size() - 1;
  std::vector<int64_t> words{teams_, job_.elements, groups_, inner_axes, rows_};
  for (int i = 0; i < form_.attributes; ++i) {
    int64_t halves[2] = {kUnknownWord, kUnknownWord};
    if (!only_of_shape || is_of_shape(job_, i))
      std::memcpy(halves, &job_.attributes[i], kValueBytes);
    words.insert(words.end(), halves, halves + 2);
  }
  for (const NestPart& part : parts_of(stage_)) words.push_back(job_.extent(part.length));
  for (const NestArgument& each : tensors_.all) {
    const int64_t address = each.tensor ? address_of(each.tensor->data()) : 0;
    words.push_back(only_of_shape ? kUnknownWord : address);
    words.insert(words.end(), {each.group_stride, each.batch_strides[0]});
    words.insert(words.end(), each.strides.begin(), each.strides.end());
    words.resize(words.size() + form_.rank - each.strides.size());
  }
  for (int axis = inner_axes; axis > 0; --axis) {
    words.push_back(job_.batch[axis]);
    for (const NestArgument& each : tensors_.all) words.push_back(each.batch_strides[axis]);
  }
  return words;
}

void StageLaunch::run(const UpdateList& list, Items<const Tensor*> list_memory) const {
  if (teams_ == 0) return;
  std::vector<const Tensor*> used(list_memory.begin(), list_memory.end());
  for (const NestArgument& each : tensors_.all) used.push_back(each.tensor);
  NestArguments<kMostNestWords> arguments{nullptr, nullptr, list, {}};
  if (tensors_.fault) {
    arguments.fault = reinterpret_cast<unsigned long long*>(tensors_.fault->data());
    used.push_back(&*tensors_.fault);
  }

  StageForm form = form_;
  const std::vector<int64_t> given = words(false);
  std::optional<Tensor> far_words;
  if (given.size() <= kMostNestWords) {
    form.room = divide_up(given.size(), kWordsOfRoomStep) * kWordsOfRoomStep;
    std::ranges::copy(given, arguments.words);
  } else {
    const Tensor on_host({std::ssize(given)}, DType::int64);
    std::memcpy(on_host.data(), given.data(), given.size() * sizeof(int64_t));
    used.push_back(&far_words.emplace(to_device(on_host, job_.device)));
    arguments.far_words = reinterpret_cast<const int64_t*>(far_words->data());
  }
  std::erase(used, nullptr);

  const int threads = block_threads(form.team);
  launch(function_for(job_, form, is_large() ? words(true) : std::vector<int64_t>()),
         divide_up(teams_, threads / form.team), &arguments, used, threads);
}

}  // namespace opweave::cuda
