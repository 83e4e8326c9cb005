// A convolution's windows as a view of its image, cut into slabs for memory and for threads.
#pragma once

#include <functional>

#include "core/tensor.h"

namespace opweave::native {

// Windows and the results that go with them. The first has the axes (channel, *kernel, example,
// *positions), and the second (channel, example, *positions).
struct Slab {
  Tensor windows, results;
};

struct Convolution {
  Shape weight, result, stride, dilation;
  int64_t groups;
};

// Which of its three tensors a call computes from the other two.
enum class Sought { results, image, filters };

class Slabs {
 public:
  Slabs(Convolution convolution, Sought sought, Device device);

  // Whether `cpu::add_product` is to use the windows where they lie. If not, `matmul` gets copies.
  bool are_in_place() const { return are_in_place_; }

  // Each part of the results has a thread of its own. With one part, threads share each op instead.
  int parts() const { return parts_; }

  void for_each(const Tensor& image, const Tensor& results,
                const std::function<void(const Slab& slab, int part)>& function) const;

 private:
  Tensor windows_of(const Tensor& image) const;

  Convolution convolution_;
  bool are_in_place_ = false;
  int parts_ = 1, shared_axis_ = 1;
  int64_t slab_size_;
};

}  // namespace opweave::native
