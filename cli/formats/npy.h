// NumPy's file format.

#ifndef GLINFER_CLI_FORMATS_NPY_H_
#define GLINFER_CLI_FORMATS_NPY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/types.h"

namespace glinfer::cli {

struct Array {
  Shape shape;
  bool is_float = true;        // Whether the values were stored as floats.
  std::vector<double> values;  // Row-major.
};

// Reads bool, integer and float arrays, in either byte order and axis order.
absl::StatusOr<Array> DecodeNpy(absl::string_view file);

// `type` is NumPy's name for it, such as "float32".
std::string EncodeNpy(absl::string_view type, const Shape& shape,
                      absl::string_view data);

}  // namespace glinfer::cli

#endif  // GLINFER_CLI_FORMATS_NPY_H_
