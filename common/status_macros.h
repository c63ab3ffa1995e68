// Early returns for absl::Status and absl::StatusOr. Public headers never
// include this file, so the short names cannot clash with a user's own.

#ifndef GLINFER_COMMON_STATUS_MACROS_H_
#define GLINFER_COMMON_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status status_ = (expression); !status_.ok()) { \
      return status_;                                         \
    }                                                         \
  } while (false)

// ASSIGN_OR_RETURN(const int n, Count()) declares or assigns its first
// argument, or returns the error.
#define ASSIGN_OR_RETURN(target, expression) \
  GLINFER_ASSIGN_OR_RETURN(GLINFER_JOIN(result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define GLINFER_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define GLINFER_JOIN(a, b) GLINFER_JOIN_EXPANDED(a, b)
#define GLINFER_JOIN_EXPANDED(a, b) a##b

#endif  // GLINFER_COMMON_STATUS_MACROS_H_
