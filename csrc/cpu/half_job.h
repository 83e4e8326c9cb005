// An elementwise job on half tensors, restated for a kernel's loop that converts them itself.
#pragma once

#include <cstring>

#include "cpu/staging.h"

namespace opweave::cpu {

class HalfJob {
 public:
  explicit HalfJob(const Job& job) : given_(job), kernel_(job.kernel) {
    kernel_.map = kernel_.map_halves;
    for (size_t i = 0; i < job.inputs.size(); ++i) narrow_input(i);
    for (size_t i = 0; i < job.outputs.size(); ++i) {
      DType& stores = kernel_.outputs[i].stores;
      if (stores != DType::float32) continue;
      stores = kernel_.dtype;
      is_lossless_ &= job.outputs[i].dtype() == stores;
    }
  }

  // False if something that the kernel has as float32 is not a half of its dtype.
  bool is_lossless() const { return is_lossless_; }

  Job job() const {
    return {given_.op,         kernel_,      {inputs_, given_.inputs.size()},
            given_.attributes, given_.shape, given_.outputs};
  }

 private:
  void narrow_input(size_t index) {
    const auto& [tensor, constant] = given_.inputs[index];
    inputs_[index] = given_.inputs[index];
    if (kernel_.loads[index] != DType::float32) return;
    const DType half = kernel_.loads[index] = kernel_.dtype;
    if (tensor) {
      is_lossless_ &= tensor->dtype() == half;
      return;
    }
    float widened;
    convert_run(movers().conversion(DType::float32, half), &inputs_[index].constant, &constant, 1);
    convert_run(movers().conversion(half, DType::float32), &widened, &inputs_[index].constant, 1);
    is_lossless_ &= std::memcmp(&widened, &constant, sizeof widened) == 0;
  }

  const Job& given_;
  Kernel kernel_;
  Input inputs_[kMaxOperands];
  bool is_lossless_ = true;
};

}  // namespace opweave::cpu
