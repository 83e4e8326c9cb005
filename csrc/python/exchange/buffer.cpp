#include "python/exchange/buffer.h"

#include "python/calls/errors.h"
#include "python/tensor/tensor_object.h"

namespace opweave::python {
namespace {

static_assert(sizeof(Py_ssize_t) == sizeof(int64_t) && sizeof(long) == sizeof(int64_t));

// In the order of DType. The struct module has no code for bfloat16.
constexpr const char* kFormats[kDTypeCount] = {"?", "b", "h",     "i", "l", "B",  "H", "I",
                                               "L", "e", nullptr, "f", "d", "Zf", "Zd"};

bool asks_for(int flags, int request) { return (flags & request) == request; }

// The order in which the consumer needs the elements to be contiguous, or 0 for none.
char required_order(int flags) {
  if (asks_for(flags, PyBUF_F_CONTIGUOUS)) return 'F';
  if (asks_for(flags, PyBUF_ANY_CONTIGUOUS)) return 'A';
  return asks_for(flags, PyBUF_C_CONTIGUOUS) || !asks_for(flags, PyBUF_STRIDES) ? 'C' : 0;
}

Py_ssize_t* borrow(const Shape& values) {
  return values.empty() ? nullptr
                        : reinterpret_cast<Py_ssize_t*>(const_cast<int64_t*>(values.begin()));
}

}  // namespace

int get_buffer(PyObject* object, Py_buffer* view, int flags) {
  *view = {};
  return guarded(nullptr, [&] {
    const Tensor& tensor = unwrap(object);
    const char* format = kFormats[static_cast<int>(tensor.dtype())];
    if (tensor.device().is_cuda()) fail(Error::Kind::buffer, "the tensor is on ", tensor.device());
    if (format == nullptr) {
      fail(Error::Kind::buffer, "the buffer protocol has no ", tensor.dtype(),
           "; use numpy.asarray or DLPack");
    }
    // torch.asarray asks in this way, and would read the bytes of any dtype as float32.
    if (!asks_for(flags, PyBUF_FORMAT)) {
      fail(Error::Kind::buffer, "a tensor is not raw bytes; for those, pass memoryview(tensor)");
    }
    if (asks_for(flags, PyBUF_WRITABLE) && !tensor.is_writable()) {
      fail(Error::Kind::buffer, "the tensor is read-only");
    }
    view->buf = tensor.data();
    view->itemsize = itemsize(tensor.dtype());
    view->len = tensor.size() * view->itemsize;
    view->readonly = !tensor.is_writable();
    view->ndim = tensor.ndim();
    view->shape = borrow(tensor.shape());
    view->strides = borrow(tensor.strides());
    const char order = required_order(flags);
    if (order != 0 && !PyBuffer_IsContiguous(view, order)) {
      fail(Error::Kind::buffer, "the tensor is not contiguous");
    }

    view->format = const_cast<char*>(format);
    if (!asks_for(flags, PyBUF_STRIDES)) view->strides = nullptr;
    if (!asks_for(flags, PyBUF_ND)) {
      view->shape = nullptr;
      view->ndim = 1;
    }
    view->obj = Py_NewRef(object);
    return 0;
  });
}

}  // namespace opweave::python
