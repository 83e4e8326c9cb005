#include "ops/parameters.h"

#include <algorithm>

#include "core/copy.h"

namespace opweave {

int64_t check_choice(const char* parameter, std::string_view given,
                     std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  std::string listed;
  for (std::string_view choice : choices) {
    listed.append(listed.empty() ? "'" : " or '").append(choice).append("'");
  }
  fail(Error::Kind::value, parameter, " must be ", listed, ", not '", given, "'");
}

template <class Operands>
static Tensor on_shared_device(Tensor result, const Operands& operands) {
  std::optional<Device> device;
  for (const auto& given : operands) {
    const std::optional<Operand> operand = given;
    if (!operand || !operand->tensor()) continue;
    if (device && operand->device() != device) return result;  // The next call refuses the mix.
    device = operand->device();
  }
  return device ? to_device(result, *device) : result;
}

Tensor beside(Tensor result, std::initializer_list<std::optional<Operand>> operands) {
  return on_shared_device(std::move(result), operands);
}

Tensor tensor_among(const Operand& operand, std::initializer_list<Operand> operands) {
  if (operand.tensor()) return *operand.tensor();
  return on_shared_device(operand.to_tensor(result_type(operands)), operands);
}

std::optional<Tensor> tensor_among(const std::optional<Operand>& operand,
                                   std::initializer_list<Operand> operands) {
  if (!operand) return std::nullopt;
  return tensor_among(*operand, operands);
}

}  // namespace opweave
